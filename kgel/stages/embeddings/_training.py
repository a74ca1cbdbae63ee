"""The name under which `kgel embed` imports TransE's training."""

from kg.training import train_and_rank as train_and_rank
