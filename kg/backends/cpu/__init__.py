"""Compiled CPU kernels for the formulas in `kg.formula`."""
