"""Tell a file's format, so that one which a reader does not take is refused by name."""

import re
from collections.abc import Container
from pathlib import Path

from etl.errors import InputError
from etl.io.files import UTF16_BOMS, open_bytes, plain_name

XLSX = "an Excel workbook"
PARQUET = "Parquet"
TURTLE = "RDF in Turtle"
N_TRIPLES = "RDF in N-Triples"
N_QUADS = "RDF in N-Quads"
TRIG = "RDF in TriG"
RDF_XML = "RDF/XML (such as OWL or SKOS)"
JSON = "JSON"
OPENING_BYTES = 4096
"""Enough to get past the comments at the top of a text file."""

_ZIP = b"PK\x03\x04"
_OLD_OFFICE = b"\xd0\xcf\x11\xe0"
_SIGNATURES = {
    b"%PDF-": "a PDF",
    b"PAR1\x15": PARQUET,
    b"ARROW1": "Arrow (Feather)",
    b"SQLite format 3": "an SQLite database",
    b"\x93NUMPY": "a NumPy array",
    b"{\\rtf": "a Rich Text document",
    b"\x89PNG": "an image",
    b"\xff\xd8\xff": "an image",
    b"\xff\xfe\0\0": "UTF-32 text",
    b"\0\0\xfe\xff": "UTF-32 text",
    _OLD_OFFICE: "an old Office file (.xls or .doc), or one with a password",
}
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
_SUFFIXES = {
    ".parquet": PARQUET,
    ".nt": N_TRIPLES,
    ".nq": N_QUADS,
    ".ttl": TURTLE,
    ".n3": TURTLE,
    ".trig": TRIG,
    ".jsonld": "JSON-LD",
    ".obo": "an OBO ontology",
    ".rrf": "UMLS's RRF",
    ".yaml": "YAML",
    ".yml": "YAML",
    ".toml": "TOML",
    ".sql": "SQL",
    ".gml": "a GML graph",
    ".dot": "a Graphviz graph",
    ".pkl": "a Python pickle",
}
_COMMENTS = r"(?:\s*+[#!].*+)*+\s*+"
_RDF_NODE = r"(?:<[^\s<>]*+>|_:\S++)"
_OPENINGS = {
    "an OBO ontology": r"format-version:|(?:[\w-]++:.*+\s++)*+\[(?:Term|Typedef)\]",
    TURTLE: r"@prefix\s|@base\s|(?i:prefix\s++[\w.-]*+:\s*+<|base\s++<\w++:)",
    N_TRIPLES: rf"{_RDF_NODE}\s*+<[^\s<>]*+>\s*+[<_\"].*\.[ \t]*+(?:#.*+)?(?:[\r\n]|$)",
    "an OWL ontology": r"(?:Prefix|Ontology)(?:\(|: ++[\w:]*+ *+<)",
    RDF_XML: r"(?=<)(?s:.*)<rdf:RDF\b",
    "HTML": r"(?i:<!doctype html|<(?:html|table)\b)",
    "XML": r"<\?xml|<!DOCTYPE|<!--|<[\w:]++\s++[\w:]++=|<(\w++)>(?s:.*)</\w++>",
    JSON: r'(?:```\w*+\s++)?(?:\[\s*+)?\{\s*+"',
    "a JSON array of strings or of arrays": r'\[\s*+\[?\s*+"[^"\n]*+"\s*+[,\]]',
}
"""How each text format begins, after any comments. The first that matches counts."""


def format_of(path: Path) -> str | None:
    """Name the file's format. None stands for any other text, such as a table or a list."""
    with open_bytes(path) as stream:
        opening = stream.read(OPENING_BYTES)
    suffix = Path(plain_name(path)).suffix
    if opening.startswith(_ZIP):
        return _ZIP_SUFFIXES.get(suffix, "a zip archive")
    for signature, name in _SIGNATURES.items():
        if opening.startswith(signature):
            return name
    if suffix in _SUFFIXES:
        return _SUFFIXES[suffix]
    text = opening.decode("utf-16" if opening.startswith(UTF16_BOMS) else "utf-8-sig", "replace")
    # Read as UTF-8, UTF-16 has a NUL beside each line break and each ASCII letter.
    if re.search(r"(?s)\n\0|\0\n|\0.?\0.?\0", text):
        return "UTF-16 text with no byte order mark (BOM), or binary data"
    for name, pattern in _OPENINGS.items():
        if re.match(f"{_COMMENTS}(?:{pattern})", text):
            return name
    return None


def require_format(path: Path, accepted: Container[str], expected: str) -> str | None:
    """Return `format_of(path)`, or refuse a named format that is not among the `accepted`.

    `expected` tells the user what to give in its place.
    """
    found = format_of(path)
    if found is not None and found not in accepted:
        raise InputError(f"{path} is {found}, which kgel does not read here. Give {expected}")
    return found
