"""The one place that names the corpus formats."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from fnmatch import fnmatchcase
from functools import partial
from itertools import islice
from pathlib import Path

from etl.corpora import ccks, conll, deep_ed, jsonl, wned
from etl.corpora.documents import LONGEST_TEXT, Document
from etl.errors import InputError
from etl.io.file_types import JSON, require_format
from etl.io.files import filled, first_line, is_json, plain_name
from etl.io.read_log import ReadLog

A_CORPUS = (
    "CoNLL (-DOCSTART-), JSON lines, a JSON array or deep-ed's CSV, in UTF-8. "
    "For WNED's XML, name the folder that holds it and RawText"
)
FIRST_OBJECT_WITHIN = 20
"""Lines. In an indented JSON array, CCKS's `mention_data` is among the first object's few keys."""


def read_corpus(
    path: Path,
    read_log: ReadLog,
    candidates: Path | None = None,
    select: str = "*",
    member: str | None = None,
    keep_nil: bool | None = None,
) -> list[Document]:
    """The documents whose ids match the pattern `select`, with the lists in `candidates`.

    Unless `keep_nil` says otherwise, NIL mentions are kept in CCKS's format and left out of others.
    """
    read = _reader(path, member)
    keep_nil = read is ccks.read if keep_nil is None else keep_nil
    documents: dict[str, Document] = {}
    for document in read(path, read_log):
        if len(document.text) > LONGEST_TEXT:
            raise InputError(f"{path}: {document.id!r} is over {LONGEST_TEXT:,} characters long")
        if (first := documents.setdefault(document.id, document)) is not document:
            reason = f"the document id {document.id!r} was used on line {first.line}"
            read_log.reject(path, document.line, reason)
    chosen = [document for name, document in documents.items() if fnmatchcase(name, select)]
    for document in chosen:
        linked = [mention for mention in document.mentions if mention.gold is not None]
        read_log.notes["nil_mentions"] += len(document.mentions) - len(linked)
        if not keep_nil:
            document.mentions = linked
    if candidates:
        linked_only = [replace(d, mentions=[m for m in d.mentions if m.gold]) for d in chosen]
        deep_ed.attach(linked_only, candidates, set(documents), read_log)
    read_log.check()
    if not any(document.mentions for document in chosen):
        which = "" if select == "*" else f" in documents whose ids match {select!r}"
        hint = "" if read_log.notes["nil_mentions"] else '; plain text takes role = "unlabelled"'
        raise InputError(f"{path} has no linked mentions{which}{hint}")
    return chosen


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
