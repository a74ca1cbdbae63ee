"""Word and entity vectors for projects that bring none."""
