"""The torch backend, and Triton kernels for the formulas in `kg.formula`."""
