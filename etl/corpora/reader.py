"""Read a labelled corpus."""

from dataclasses import replace
from fnmatch import fnmatchcase
from pathlib import Path

from etl.corpora import ccks, deep_ed
from etl.corpora.documents import LONGEST_TEXT, Document
from etl.corpora.formats import _reader
from etl.errors import InputError
from etl.io.read_log import ReadLog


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
