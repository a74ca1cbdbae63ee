"""Tools for writing numba kernels: the decorators that compile them, and a SIMD vector."""
