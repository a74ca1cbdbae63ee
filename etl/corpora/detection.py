"""Tell which of the registered formats a corpus is in."""

from importlib import import_module

from etl.corpora.formats import FORMATS
from etl.corpora.protocol import FOLDER, CorpusFormat, CorpusSource
from etl.errors import InputError
from etl.io.file_types import require_format
from etl.io.files import first_filled_line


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
    if source.file_type == FOLDER:
        raise InputError(f"{source.name_of(source.folder)} holds no corpus: expected {expected}")
    file_types = {file_type for corpus_format in formats for file_type in corpus_format.file_types}
    require_format(source.path, file_types, expected)
    number, _ = first_filled_line(source.path)
    raise InputError(f"{source.path}, line {number}: expected {expected}")


def _describe(formats: list[CorpusFormat]) -> str:
    """Return the formats as a message offers them."""
    names = sorted({corpus_format.name for corpus_format in formats if not corpus_format.hint})
    hints = [corpus_format.hint for corpus_format in formats if corpus_format.hint]
    return ". ".join([f"{', '.join(names[:-1])} or {names[-1]}, in UTF-8", *hints])
