"""WNED's XML, with the texts in a RawText folder beside it."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from lxml import etree

from etl.corpora.documents import Document, Mention
from etl.corpora.protocol import FOLDER, CorpusFormat, CorpusSource
from etl.errors import InputError
from etl.io.files import COMPRESSED, lines, open_bytes, plain_name
from etl.io.read_log import ReadLog

MAX_SHIFT = 20
"""A mention this many characters or fewer from its offset is moved to where it is."""


def recognises(source: CorpusSource) -> bool:
    """Return whether a folder holds a RawText folder, at any depth."""
    return any(source.folder.rglob("RawText/"))


def read(source: CorpusSource, read_log: ReadLog) -> Iterator[Document]:
    """Yield the documents of the one set in a folder."""
    xml_file = _find_xml(source.folder, source.name_of(source.folder))
    xml_name = source.name_of(xml_file)
    text_files = _text_files(xml_file.parent / "RawText")
    try:
        with open_bytes(xml_file) as stream:
            root = etree.parse(stream, etree.XMLParser(resolve_entities=False)).getroot()
    except etree.XMLSyntaxError as error:
        raise InputError(f"{xml_name}, line {error.lineno}: not XML: {error.msg}") from None

    documents: dict[str, Document] = {}  # One text may be listed twice.
    for element in root.iter("document"):
        doc_id = element.get("docName", "")
        if doc_id not in text_files:
            raise InputError(
                f"{xml_name}, line {element.sourceline}: RawText has no file {doc_id!r}"
            )
        text = "".join(lines(text_files[doc_id], newline=""))
        document = documents.setdefault(doc_id, Document(doc_id, text, element.sourceline))
        for annotation in element.iter("annotation"):
            read_log.count(xml_name)
            try:
                document.mentions.append(_parse_mention(annotation, document, read_log))
            except ValueError as error:
                read_log.reject(xml_name, annotation.sourceline, str(error))
    yield from documents.values()


def _find_xml(folder: Path, user_path: Path) -> Path:
    """Return the only XML file under `folder` that has a RawText folder beside it."""
    xml_files = sorted(
        file
        for texts in folder.rglob("RawText/")
        for file in texts.parent.iterdir()
        if plain_name(file).endswith(".xml") and not file.name.startswith(".")
    )
    if not xml_files:
        raise InputError(f"{user_path} has no XML file with a RawText folder beside it")
    if len(xml_files) > 1:
        sets = ", ".join(str(file.parent.relative_to(folder)) for file in xml_files)
        raise InputError(f"{user_path} has several sets: set `member` to one of {sets}")
    return xml_files[0]


def _text_files(folder: Path) -> dict[str, Path]:
    """Return a folder's files by name. A compressed one is also found without its suffix."""
    files = list(folder.iterdir())
    compressed = {file.stem: file for file in files if file.suffix in COMPRESSED}
    return compressed | {file.name: file for file in files}


def _parse_mention(annotation: Any, document: Document, read_log: ReadLog) -> Mention:
    """Return an annotation's mention, at the nearest place to its offset where the text has it."""
    mention = annotation.findtext("mention", "")
    title = annotation.findtext("wikiName", "").strip()
    offset = annotation.findtext("offset", "").strip()
    gold = None if title in ("", "NIL") else title
    if not mention or not offset.isdecimal():
        raise ValueError("an annotation needs a mention and a whole number as its offset")
    shifts = range(-min(MAX_SHIFT, int(offset)), MAX_SHIFT + 1)
    for shift in sorted(shifts, key=abs):
        start = int(offset) + shift
        for spelling in (mention, mention.replace("&", "&amp;")):
            if document.text.startswith(spelling, start):
                read_log.notes["offsets_moved"] += 1 if shift and gold else 0
                return Mention(start, start + len(spelling), gold)
    raise ValueError(f"{mention!r} is not at or near offset {offset} of {document.id!r}")


FORMAT = CorpusFormat(
    name="WNED's XML",
    file_types=(FOLDER,),
    recognises=recognises,
    read=read,
    example={
        "set.xml": (
            '<set><document docName="1"><annotation><mention>Cork</mention>'
            "<wikiName>Cork_(city)</wikiName><offset>3</offset></annotation></document></set>"
        ),
        "RawText/1": "In Cork.",
    },
    hint="For WNED's XML, name the folder that holds it and RawText",
)
