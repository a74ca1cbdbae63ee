"""Training of the `best` linker. It is the only part that needs torch. Start at `procedure`."""
