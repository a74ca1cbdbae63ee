"""PubTator: a line for a title and one for its abstract, and then a line for each annotation."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from bioc.pubtator.decoder import loads_ann

from etl.corpora.documents import Document, Mention
from etl.corpora.protocol import CorpusFormat, CorpusSource
from etl.io.files import filled_lines
from etl.io.read_log import ReadLog
from etl.knowledge.titles import without_mesh_prefix

NIL_IDS = ("", "-", "-1", "none")
"""What stands for the id of a mention that has no entity, in lower case."""
ANNOTATION_CELLS = 6
"""The document, start, end, text, type and id. Further cells give the parts of a composite."""
MAX_SHIFT = 100
"""How many characters from its offsets a mention's text is looked for."""
_PASSAGE = re.compile(r"(?P<id>[^|\t]+)\|(?P<kind>[ta])\|(?P<text>.*)")
_BETWEEN_IDS = re.compile("[|+;,]")
_SIGNS = re.compile(r"\W")


@dataclass
class _Entry:
    """The lines of one document."""

    id: str
    line: int
    passages: list[str] = field(default_factory=list)
    annotations: list[tuple[int, str]] = field(default_factory=list)


def recognises(source: CorpusSource) -> bool:
    """Return whether a file begins with a title or an abstract."""
    line = source.first_line.lstrip()
    return bool(_PASSAGE.match(line)) and not line.startswith(("{", "["))


def read(source: CorpusSource, read_log: ReadLog) -> Iterator[Document]:
    """Yield each document. One that repeats an earlier one's id and text is left out."""
    seen: set[tuple[str, str]] = set()
    for entry in _entries(source.path, read_log):
        document = Document(entry.id, "\n".join(entry.passages).rstrip("\n"), entry.line)
        if (document.id, document.text) in seen:
            read_log.notes["repeated_documents"] += 1
            continue
        seen.add((document.id, document.text))
        for number, line in entry.annotations:
            try:
                document.mentions.append(_parse_mention(line, document, read_log))
            except ValueError as error:
                read_log.reject(source.path, number, str(error))
        yield document


def _entries(path: Path, read_log: ReadLog) -> Iterator[_Entry]:
    """Group a file's lines by document, leaving out relations.

    bioc's own loop is not used: it drops a bad line without saying so to its caller, and trims
    titles, which shifts the offsets.
    """
    entry = None
    for number, line in filled_lines(path):
        read_log.count(path)
        if passage := _PASSAGE.match(line):
            doc_id = passage["id"].strip()
            if entry is None or passage["kind"] == "t" or doc_id != entry.id:
                if entry:
                    yield entry
                entry = _Entry(doc_id, number)
            entry.passages.append(passage["text"])
        elif entry and not _is_relation(line):
            entry.annotations.append((number, line))
    if entry:
        yield entry


def _is_relation(line: str) -> bool:
    """Return whether a line relates two ids. It has a type where an annotation has its offsets."""
    cells = line.rstrip().split("\t")
    return len(cells) in (4, 5) and not cells[1].strip().lstrip("-").isdigit()


def _parse_mention(line: str, document: Document, read_log: ReadLog) -> Mention:
    """Return an annotation as a mention. Of several ids, the first is its label."""
    cells = line.split("\t")[:ANNOTATION_CELLS]
    if len(cells) == ANNOTATION_CELLS - 1:
        cells.append("")
    try:
        annotation = loads_ann(cells)
    except ValueError:
        raise ValueError(
            "expected a document's id, start, end, text, type and entity, with tabs between"
        ) from None
    if annotation.pmid.strip() != document.id:
        raise ValueError(f"an annotation of {annotation.pmid!r} in the document {document.id!r}")
    start, end = _span_of(annotation.text, annotation.start, annotation.end, document.text)
    if (start, end) != (annotation.start, annotation.end):
        read_log.notes["mended_offsets"] += 1
    ids = [without_mesh_prefix(part.strip()) for part in _BETWEEN_IDS.split(annotation.id)]
    return Mention(start, end, next((name for name in ids if name.lower() not in NIL_IDS), None))


def _span_of(spelling: str, start: int, end: int, text: str) -> tuple[int, int]:
    """Return where a mention is: at its offsets, or else at the nearest place that has its text.

    Corpora drop quotation marks from a mention's text, so at its offsets only the words must agree.
    """
    spelling = spelling.strip()
    is_span = 0 <= start < end <= len(text)
    if is_span and text[start:end] == spelling:
        return start, end
    nearby = re.compile(re.escape(spelling)).finditer(
        text, max(0, start - MAX_SHIFT), start + len(spelling) + MAX_SHIFT
    )
    spans = [match.span() for match in nearby if spelling]
    has_its_words = is_span and _SIGNS.sub("", text[start:end]) == _SIGNS.sub("", spelling)
    if has_its_words:
        overlapping = (span for span in spans if span[0] < end and start < span[1])
        return next(overlapping, (start, end))
    if not spans:
        raise ValueError(f"offsets {start} to {end} hold {text[start:end]!r}, not {spelling!r}")
    return min(spans, key=lambda span: abs(span[0] - start))


FORMAT = CorpusFormat(
    name="PubTator",
    recognises=recognises,
    read=read,
    example={"corpus.pubtator": "1|t|In Cork.\n1|a|\n1\t3\t7\tCork\tPlace\tCork_(city)\n"},
)
