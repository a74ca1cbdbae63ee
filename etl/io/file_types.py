"""Tell a file's format, so that one which a reader does not take is refused by name."""

import re
from collections.abc import Container
from pathlib import Path

from etl.errors import InputError
from etl.io.files import encoding_of, open_bytes, plain_name

# A format is known by what a message calls it. These are the ones that some reader takes.
XLSX = "an Excel workbook"
PARQUET = "Parquet"
TURTLE = "RDF in Turtle"
N_TRIPLES = "RDF in N-Triples"
N_QUADS = "RDF in N-Quads"
TRIG = "RDF in TriG"
RDF_XML = "RDF/XML (such as OWL or SKOS)"
JSON_LD = "JSON-LD"
OBO = "an OBO ontology"
JSON = "JSON"
OPENING_BYTES = 4096
"""Enough to get past the comments at the top of a text file."""
PDF_SIGNATURE = "%PDF-"
"""How a PDF begins. Its first line is ASCII, so it can pass for text."""

_ZIP_SIGNATURE = b"PK\x03\x04"
_SIGNATURES = {
    PDF_SIGNATURE.encode(): "a PDF",
    b"PAR1\x15": PARQUET,
    b"ARROW1": "Arrow (Feather)",
    b"SQLite format 3": "an SQLite database",
    b"\x93NUMPY": "a NumPy array",
    b"{\\rtf": "a Rich Text document",
    b"\x89PNG": "an image",
    b"\xff\xd8\xff": "an image",
    b"\xff\xfe\0\0": "UTF-32 text",
    b"\0\0\xfe\xff": "UTF-32 text",
    b"\xd0\xcf\x11\xe0": "an old Office file (.xls or .doc), or one with a password",
}
"""The first bytes of each binary format."""
_ZIP_SUFFIXES = {
    ".xlsx": XLSX,
    ".xlsm": XLSX,
    ".xlsb": "a binary Excel workbook (.xlsb)",
    ".ods": "an OpenDocument spreadsheet (.ods)",
    ".numbers": "a Numbers spreadsheet",
    ".docx": "a Word document (.docx)",
    ".odt": "an OpenDocument text (.odt)",
    ".pptx": "a PowerPoint file (.pptx)",
}
"""The formats that are zips inside, and so share one signature."""
_SUFFIXES = {
    ".parquet": PARQUET,
    ".nt": N_TRIPLES,
    ".nq": N_QUADS,
    ".ttl": TURTLE,
    ".n3": TURTLE,
    ".trig": TRIG,
    ".jsonld": JSON_LD,
    ".obo": OBO,
    ".rrf": "UMLS's RRF",
    ".yaml": "YAML",
    ".yml": "YAML",
    ".toml": "TOML",
    ".sql": "SQL",
    ".gml": "a GML graph",
    ".dot": "a Graphviz graph",
    ".pkl": "a Python pickle",
}
"""The formats that are told by a file's name."""
_UTF16_WITHOUT_BOM = r"(?s)\n\0|\0\n|\0.?\0.?\0"
"""Read as UTF-8, UTF-16 has a NUL beside each line break and each ASCII letter."""
_COMMENTS = r"(?:\s*+[#!].*+)*+\s*+"
_RDF_NODE = r"(?:<[^\s<>]*+>|_:\S++)"
_OPENINGS = {
    OBO: r"format-version:|(?:[\w-]++:.*+\s++)*+\[(?:Term|Typedef)\]",
    TURTLE: r"@prefix\s|@base\s|(?i:prefix\s++[\w.-]*+:\s*+<|base\s++<\w++:)",
    N_TRIPLES: rf"{_RDF_NODE}\s*+<[^\s<>]*+>\s*+[<_\"].*\.[ \t]*+(?:#.*+)?(?:[\r\n]|$)",
    "an OWL ontology": r"(?:Prefix|Ontology)(?:\(|: ++[\w:]*+ *+<)",
    RDF_XML: r"(?=<)(?s:.*)<rdf:RDF\b",
    "HTML": r"(?i:<!doctype html|<(?:html|table)\b)",
    "XML": r"<\?xml|<!DOCTYPE|<!--|<[\w:]++\s++[\w:]++=|<(\w++)>(?s:.*)</\w++>",
    JSON_LD: r'(?=[\[{])(?s:.*)"@(?:context|graph|id)"\s*+:(?s:.*)skos(?:/core#|:)',
    JSON: r'(?:```\w*+\s++)?(?:\[\s*+)?\{\s*+"',
    "a JSON array of strings or of arrays": r'\[\s*+\[?\s*+"[^"\n]*+"\s*+[,\]]',
}
"""How each text format begins, after any comments. The first that matches counts."""


def format_of(path: Path) -> str | None:
    """Return the name of a file's format, or None for other text, such as a table or a list."""
    with open_bytes(path) as stream:
        opening = stream.read(OPENING_BYTES)
    suffix = Path(plain_name(path)).suffix
    if opening.startswith(_ZIP_SIGNATURE):
        return _ZIP_SUFFIXES.get(suffix, "a zip archive")
    for signature, name in _SIGNATURES.items():
        if opening.startswith(signature):
            return name
    if suffix in _SUFFIXES:
        return _SUFFIXES[suffix]
    return _text_format(opening)


def _text_format(opening: bytes) -> str | None:
    """Return the name of the text format that begins with these bytes, if it has one."""
    text = opening.decode(encoding_of(opening), "replace")
    if re.search(_UTF16_WITHOUT_BOM, text):
        return "UTF-16 text with no byte order mark (BOM), or binary data"
    for name, pattern in _OPENINGS.items():
        if re.match(f"{_COMMENTS}(?:{pattern})", text):
            return name
    return None


def require_format(path: Path, accepted: Container[str | None], expected: str) -> str | None:
    """Return `format_of(path)`, or refuse a named format that is not among the `accepted`.

    `expected` tells the user what to give in its place.
    """
    file_format = format_of(path)
    if file_format is not None and file_format not in accepted:
        raise InputError(f"{path} is {file_format}, which kgel does not read here. Give {expected}")
    return file_format
