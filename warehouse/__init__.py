"""The workspace: artifacts, run records, and the DuckDB catalog over them."""
