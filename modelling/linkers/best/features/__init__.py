"""The features of the `best` linker."""
