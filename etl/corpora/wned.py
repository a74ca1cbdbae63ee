"""WNED's XML, with the texts in a RawText folder beside it."""

from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from lxml import etree

from etl.corpora.documents import Document, Mention
from etl.errors import InputError
from etl.io.archives import unpack
from etl.io.files import COMPRESSED, lines, open_bytes, plain_name
from etl.io.read_log import ReadLog

DRIFT = 20
"""A mention this many characters or fewer from its offset is moved to where it is."""


def read(path: Path, read_log: ReadLog, member: str | None = None) -> Iterator[Document]:
    """`path` is a folder, a tar or a zip. If it holds several sets, `member` is one's folder."""
    if path.is_dir():
        yield from _read_folder(path / (member or ""), path / (member or ""), read_log)
        return
    with TemporaryDirectory() as folder:
        unpack(path, Path(folder))
        yield from _read_folder(Path(folder) / (member or ""), path / (member or ""), read_log)


def _read_folder(folder: Path, shown: Path, read_log: ReadLog) -> Iterator[Document]:
    found = sorted(
        file
        for texts in folder.rglob("RawText/")
        for file in texts.parent.iterdir()
        if plain_name(file).endswith(".xml") and not file.name.startswith(".")
    )
    if len(found) != 1:
        sets = ", ".join(str(file.parent.relative_to(folder)) for file in found)
        raise InputError(
            f"{shown} has several sets: set `member` to one of {sets}"
            if found
            else f"{shown} has no XML file with a RawText folder beside it"
        )
    xml, name = found[0], shown / found[0].relative_to(folder)
    texts = {file.name: file for file in (xml.parent / "RawText").iterdir()}
    texts = {file.stem: file for file in texts.values() if file.suffix in COMPRESSED} | texts
    try:
        with open_bytes(xml) as stream:
            root = etree.parse(stream, etree.XMLParser(resolve_entities=False)).getroot()
    except etree.XMLSyntaxError as error:
        raise InputError(f"{name}, line {error.lineno}: not XML: {error.msg}") from None

    documents: dict[str, Document] = {}  # One text may be listed twice.
    for element in root.iter("document"):
        doc_id = element.get("docName", "")
        if doc_id not in texts:
            raise InputError(f"{name}, line {element.sourceline}: RawText has no file {doc_id!r}")
        text = "".join(lines(texts[doc_id], newline=""))
        document = documents.setdefault(doc_id, Document(doc_id, text, element.sourceline))
        for annotation in element.iter("annotation"):
            read_log.count(name)
            try:
                _add_mention(document, annotation, read_log)
            except ValueError as error:
                read_log.reject(name, annotation.sourceline, str(error))
    yield from documents.values()


def _add_mention(document: Document, annotation: Any, read_log: ReadLog) -> None:
    mention, gold = annotation.findtext("mention", ""), annotation.findtext("wikiName", "").strip()
    offset = annotation.findtext("offset", "").strip()
    entity = None if gold in ("", "NIL") else gold
    if not mention or not offset.isdecimal():
        raise ValueError("an annotation needs a mention and a whole number as its offset")
    for drift in sorted(range(-min(DRIFT, int(offset)), DRIFT + 1), key=abs):
        start = int(offset) + drift
        for spelling in (mention, mention.replace("&", "&amp;")):
            if document.text.startswith(spelling, start):
                read_log.notes["offsets_moved"] += bool(drift and entity)
                document.mentions.append(Mention(start, start + len(spelling), entity))
                return
    raise ValueError(f"{mention!r} is not at or near offset {offset} of {document.id!r}")
