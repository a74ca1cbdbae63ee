"""TransE on a CUDA GPU, as Triton kernels that compute what `kg.backends.plain` does."""
