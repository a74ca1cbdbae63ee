"""What several packages need: errors, array types, devices, checkpoints and kernel tools."""
