"""Step 1: read the project's own files."""
