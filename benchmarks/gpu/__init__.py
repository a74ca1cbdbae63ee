"""Checks each CUDA path against the CPU, and times both. It needs a GPU, and no network.

    python -m benchmarks.gpu [PATH ...] [--size SIZE]

A path is a function in `__main__.PATHS`. It takes a size, which is 1 in full and smaller in tests,
and yields rows. Of the project, only `kg`, `kgel_common` and `modelling` are imported.
"""
