"""The one place that names the corpus formats."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import islice
from pathlib import Path

from etl.corpora import ccks, conll, deep_ed, jsonl, wned
from etl.corpora.documents import Document
from etl.errors import InputError
from etl.io.file_types import JSON, require_format
from etl.io.files import filled, first_line, plain_name
from etl.io.json_objects import is_json
from etl.io.read_log import ReadLog

A_CORPUS = (
    "CoNLL (-DOCSTART-), JSON lines, a JSON array or deep-ed's CSV, in UTF-8. "
    "For WNED's XML, name the folder that holds it and RawText"
)
FIRST_OBJECT_WITHIN = 20
"""Lines. In an indented JSON array, CCKS's `mention_data` is among the first object's few keys."""


def _reader(path: Path, member: str | None) -> Callable[[Path, ReadLog], Iterator[Document]]:
    """Each format shows itself in its first line."""
    if path.is_dir() or plain_name(path).endswith((".tar", ".tgz", ".zip")):
        return partial(wned.read, member=member)
    require_format(path, (JSON,), A_CORPUS)
    number, line = first_line(path)
    if line.startswith("-DOCSTART-"):
        return conll.read
    if "\tCANDIDATES\t" in line:
        return deep_ed.read
    if not line or is_json(line, path):
        opening = islice(filled(path), FIRST_OBJECT_WITHIN if line.lstrip()[:1] == "[" else 1)
        return ccks.read if any('"mention_data"' in text for _, text in opening) else jsonl.read
    raise InputError(f"{path}, line {number}: expected {A_CORPUS}")
