"""Metrics of a linker's predictions, and explanations of them."""
