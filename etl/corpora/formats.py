"""The registry of corpus formats. The plan reads it, so it imports nothing.

To add a format:

1. Write a module in this folder that defines `FORMAT = CorpusFormat(...)`. `protocol.py` explains
   the fields, and `conll.py` is a short one to copy.
2. Add a line for it to `FORMATS`.

The format is then detected wherever a corpus is read, messages offer it, and
`tests/etl/test_corpus_formats.py` tests it on its own `example`.
"""

FORMATS = [
    "etl.corpora.wned:FORMAT",
    "etl.corpora.conll:FORMAT",
    "etl.corpora.deep_ed:FORMAT",
    "etl.corpora.ccks:FORMAT",
    "etl.corpora.jsonl:FORMAT",
]
"""A source is read by the first of these that recognises it.

WNED takes any folder and `jsonl` any JSON, so another format of either kind goes above them.
"""
