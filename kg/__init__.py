"""TransE: training, ranking and pair scores, on arrays."""
