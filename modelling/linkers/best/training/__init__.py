"""Training of the `best` linker."""
