"""The `prior` linker, which is the baseline."""
