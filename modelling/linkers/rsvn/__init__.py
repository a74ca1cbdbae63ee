"""RSVN: a cross-encoder with a normalising flow, for short texts, with types for NIL."""
