"""Read RDF as triples between nodes. A statement whose object is a literal is left out."""

from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

import pyarrow as pa
from pyoxigraph import BlankNode, NamedNode, Quad, RdfFormat, parse

from etl.errors import InputError
from etl.io import file_types as formats
from etl.io.files import lines, plain_name
from etl.io.read_log import ReadLog
from etl.knowledge.titles import wikidata_ids
from etl.triples.graph import PARTS

SYNTAXES = {
    formats.N_TRIPLES: RdfFormat.N_QUADS,
    formats.N_QUADS: RdfFormat.N_QUADS,
    formats.TURTLE: RdfFormat.TRIG,
    formats.TRIG: RdfFormat.TRIG,
    formats.RDF_XML: RdfFormat.RDF_XML,
}
"""N-Quads and TriG take in N-Triples and Turtle, and add named graphs, which are merged."""
BATCH_SIZE = 1 << 16
"""How many statements are held as Python objects at a time."""


def read(path: Path, syntax: str, read_log: ReadLog) -> Iterator[pa.Table]:
    """Yield batches of head, relation and tail. A node's name is its IRI, or its Wikidata id."""
    by_line = SYNTAXES[syntax] == RdfFormat.N_QUADS
    statements = _by_line(path, read_log) if by_line else _whole(path, syntax, read_log)
    blanks: dict[str, str] = {}

    def name(node: Any) -> str:
        if isinstance(node, NamedNode):
            return node.value
        if by_line:
            return str(node)
        # The parser gives `[ ]` a random label, and the same file must give the same names.
        return blanks.setdefault(node.value, f"_:{plain_name(path)}-{len(blanks)}")

    while batch := list(islice(statements, BATCH_SIZE)):
        triples = [
            (name(quad.subject), quad.predicate.value, name(quad.object))
            for quad in batch
            if isinstance(quad.object, NamedNode | BlankNode)
        ]
        if literals := len(batch) - len(triples):
            read_log.notes["triples_with_a_literal"] += literals
        if triples:
            columns = [wikidata_ids(pa.array(column)) for column in zip(*triples, strict=True)]
            yield pa.table(columns, PARTS)


def _by_line(path: Path, read_log: ReadLog) -> Iterator[Quad]:
    """Yield the statements of N-Triples or N-Quads, where a bad line spoils no other."""
    source = lines(path)
    lines_before = 0
    while batch := list(islice(source, BATCH_SIZE)):
        read_log.count(path, len(batch))
        try:
            yield from list(parse("".join(batch), RdfFormat.N_QUADS, lenient=True))
        except SyntaxError:
            for number, line in enumerate(batch, lines_before + 1):
                try:
                    yield from list(parse(line, RdfFormat.N_QUADS, lenient=True))
                except SyntaxError as error:
                    read_log.reject(path, number, f"not N-Triples: {_cause(error)}")
        lines_before += len(batch)


def _whole(path: Path, syntax: str, read_log: ReadLog) -> Iterator[Quad]:
    """Yield the statements of a syntax in which they span lines, so that an error ends the file."""
    try:
        for quad in parse("".join(lines(path)), SYNTAXES[syntax], lenient=True):
            read_log.count(path)
            yield quad
    except SyntaxError as error:
        place = f"{path}, line {error.lineno}" if error.lineno else str(path)
        raise InputError(f"{place}: not valid {syntax}: {_cause(error)}") from None


def _cause(error: SyntaxError) -> str:
    """Return the parser's message, without the place that it begins with."""
    message = str(error.msg)
    return message.partition(": ")[2] if message.startswith("Parser error") else message
