"""The registry of corpus formats. The plan reads it, so it imports nothing.

docs/extending.md says how to add one.
"""

FORMATS = [
    "etl.corpora.wned:FORMAT",
    "etl.corpora.conll:FORMAT",
    "etl.corpora.pubtator:FORMAT",
    "etl.corpora.deep_ed:FORMAT",
    "etl.corpora.ccks:FORMAT",
    "etl.corpora.jsonl:FORMAT",  # It takes any JSON, so another format of JSON goes above it.
]
"""A source is read by the first of these that recognises it."""
