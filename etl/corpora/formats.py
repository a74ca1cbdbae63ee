"""The registry of corpus formats.

To add a format:

1. Write a module in this folder that defines `FORMAT = CorpusFormat(...)`. `protocol.py` explains
   the fields, and `conll.py` is a short one to copy.
2. Add a line for it to `FORMATS`.

The format is then detected wherever a corpus is read, messages offer it, and
`tests/etl/test_corpus_formats.py` tests it on its own `example`.
"""

from importlib import import_module

from etl.corpora.protocol import CorpusFormat, CorpusSource
from etl.errors import InputError
from etl.io.file_types import require_format
from etl.io.files import first_filled_line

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


def load_format(entry: str) -> CorpusFormat:
    """Return the format that an entry of `FORMATS` names."""
    module, name = entry.split(":")
    return getattr(import_module(module), name)


def detect_format(source: CorpusSource) -> CorpusFormat:
    """Return the format of a corpus, or raise an `InputError` that lists those that kgel takes."""
    formats = [load_format(entry) for entry in FORMATS]
    for corpus_format in formats:
        if source.file_type in corpus_format.file_types and corpus_format.recognises(source):
            return corpus_format
    expected = _describe(formats)
    file_types = {file_type for corpus_format in formats for file_type in corpus_format.file_types}
    require_format(source.path, file_types, expected)
    number, _ = first_filled_line(source.path)
    raise InputError(f"{source.path}, line {number}: expected {expected}")


def _describe(formats: list[CorpusFormat]) -> str:
    """Return the formats as a message offers them."""
    names = sorted({corpus_format.name for corpus_format in formats if not corpus_format.hint})
    hints = [corpus_format.hint for corpus_format in formats if corpus_format.hint]
    return ". ".join([f"{', '.join(names[:-1])} or {names[-1]}, in UTF-8", *hints])
