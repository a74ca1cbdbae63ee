"""Training of the default mention detector. Start at `procedure`."""
