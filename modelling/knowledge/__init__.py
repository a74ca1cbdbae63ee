"""The knowledge store: batched lookups of entities, names, edges and vectors."""
