"""Read outside formats and sources into Arrow tables."""
