"""Outside formats in, Arrow tables out."""
