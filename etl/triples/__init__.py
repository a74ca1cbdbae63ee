"""Read graphs, and filter them to a knowledge base."""
