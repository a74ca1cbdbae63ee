"""Word and entity vectors, the linkers and their metrics, on arrays and Arrow tables."""
