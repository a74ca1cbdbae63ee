"""Read the statements of an RDF file."""

from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from pyoxigraph import Quad, RdfFormat, parse

from etl.errors import InputError
from etl.io import file_types as formats
from etl.io.files import lines
from etl.io.read_log import ReadLog

SYNTAXES = {
    formats.N_TRIPLES: RdfFormat.N_QUADS,
    formats.N_QUADS: RdfFormat.N_QUADS,
    formats.TURTLE: RdfFormat.TRIG,
    formats.TRIG: RdfFormat.TRIG,
    formats.RDF_XML: RdfFormat.RDF_XML,
    formats.JSON_LD: RdfFormat.JSON_LD,
}
"""N-Quads and TriG take in N-Triples and Turtle, and add named graphs, which are merged."""
BATCH_SIZE = 1 << 16
"""How many statements are held as Python objects at a time."""


def is_by_line(syntax: str) -> bool:
    """Return whether each line of a syntax is a statement of its own."""
    return SYNTAXES[syntax] == RdfFormat.N_QUADS


def read_statements(path: Path, syntax: str, read_log: ReadLog) -> Iterator[Quad]:
    """Yield the statements of a file in one of the `SYNTAXES`."""
    return _by_line(path, read_log) if is_by_line(syntax) else _whole(path, syntax, read_log)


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
