"""Entity linking with knowledge graph embeddings."""
