"""From kgel.toml to validated settings."""
