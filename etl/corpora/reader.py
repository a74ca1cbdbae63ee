"""Read a labelled corpus, in whichever format it is."""

from collections.abc import Iterable
from contextlib import closing
from dataclasses import replace
from fnmatch import fnmatchcase
from pathlib import Path

from etl.corpora.deep_ed import attach_candidates
from etl.corpora.detection import detect_format
from etl.corpora.documents import MAX_TEXT_LENGTH, Document
from etl.corpora.protocol import CorpusSource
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
    """Return the documents whose ids match the pattern `select`.

    `candidates` is deep-ed's CSV with their candidate lists. `member` is the folder of one corpus,
    where `path` holds several. With no `keep_nil`, the format says whether NIL mentions are kept.
    """
    with closing(CorpusSource(path, member)) as source:
        corpus_format = detect_format(source)
        by_id = _index_by_id(corpus_format.read(source, read_log), path, read_log)
    if keep_nil is None:
        keep_nil = corpus_format.keeps_nil
    selected = [document for doc_id, document in by_id.items() if fnmatchcase(doc_id, select)]
    for document in selected:
        linked = [mention for mention in document.mentions if mention.gold is not None]
        read_log.notes["nil_mentions"] += len(document.mentions) - len(linked)
        if not keep_nil:
            document.mentions = linked
    if candidates:
        attach_candidates(map(_without_nil, selected), candidates, set(by_id), read_log)
    read_log.check()
    if not any(document.mentions for document in selected):
        which = "" if select == "*" else f" in documents whose ids match {select!r}"
        hint = "" if read_log.notes["nil_mentions"] else '; plain text takes role = "unlabelled"'
        raise InputError(f"{path} has no linked mentions{which}{hint}")
    return selected


def _index_by_id(
    documents: Iterable[Document], path: Path, read_log: ReadLog
) -> dict[str, Document]:
    """Return documents by their ids. A second one with the same id is rejected."""
    by_id: dict[str, Document] = {}
    for document in documents:
        if len(document.text) > MAX_TEXT_LENGTH:
            raise InputError(f"{path}: {document.id!r} is over {MAX_TEXT_LENGTH:,} characters long")
        first = by_id.setdefault(document.id, document)
        if first is not document:
            reason = f"the document id {document.id!r} was used on line {first.line}"
            read_log.reject(path, document.line, reason)
    return by_id


def _without_nil(document: Document) -> Document:
    """Return a copy of a document that shares its linked mentions, and has no others."""
    return replace(document, mentions=[mention for mention in document.mentions if mention.gold])
