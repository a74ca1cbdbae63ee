"""Workbooks, UTF-16 and JSON arrays are read. Other formats are refused by name."""

import io
import json
import os

import pyarrow as pa
import pytest

from etl.corpora.reader import read_corpus
from etl.errors import InputError
from etl.io.files import decoded
from etl.io.json_objects import array_items
from etl.io.read_log import ReadLog
from etl.io.tables.options import TableOptions
from etl.knowledge.aliases import read_aliases
from etl.knowledge.records import read_records
from tests.etl.readers import CCKS, DOCUMENT, zipped
from tests.etl.workbooks import Padded, workbook


def records(path, **options):
    """Return each entity's name by its title, as read with these table options."""
    read_log = ReadLog()
    table = pa.concat_tables(read_records(path, read_log, TableOptions(**options)))
    read_log.check()
    return dict(zip(table["title"].to_pylist(), table["name"].to_pylist(), strict=True))


def test_a_workbook_keeps_its_ids(write):
    rows = [
        [],
        [None, "Our terms"],
        [None, "ID", "Name"],
        [None, "0002", "Text"],
        [None, Padded(3), "Padded"],
        [],
        [None, 123456789012345, 1984],
        [None, 1.5, "Köln"],
    ]
    assert records(write("a.xlsx", workbook({"Terms": rows, "Empty": []}))) == {
        "0002": "Text",
        "0003": "Padded",
        "123456789012345": "1984",
        "1.5": "Köln",
    }


def test_a_reject_in_a_workbook_has_its_row(write):
    rows = [[], ["alias", "id", "prior"], ["a", "A", 0.25], [], ["a", "B", 7.5]]
    with pytest.raises(InputError, match=r"a\.xlsx, line 5: the prior '7\.5'"):
        read_aliases(write("a.xlsx", workbook({"Aliases": rows})), ReadLog())


def test_one_of_several_sheets_must_be_named(write):
    sheets = {"Old": [["id"], ["A"]], "New": [["id"], ["B"]]}
    path = write("a.xlsx", workbook(sheets))
    with pytest.raises(InputError, match=r"'Old', 'New': name one in .*entities\.sheet"):
        records(path)
    with pytest.raises(InputError, match="no sheet 'Newer', but 'Old', 'New'"):
        records(path, sheet="Newer")
    assert list(records(path, sheet="New")) == ["B"]
    assert list(records(write("b.xlsx", workbook(sheets, hidden=["Old"])))) == ["B"]


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be"])
@pytest.mark.parametrize(
    "text", ['id\tname\r\n0002\t"Köln, 北"\r\n', '{"id": "0002", "name": "Köln, 北"}\r\n']
)
def test_utf16_with_its_bom(write, encoding, text):
    assert records(write("a.txt", f"\ufeff{text}".encode(encoding))) == {"0002": "Köln, 北"}


def test_a_pipe_gives_each_line_as_it_comes():
    reading, writing = os.pipe()
    with os.fdopen(reading, "rb") as stream, os.fdopen(writing, "wb", buffering=0) as sink:
        sink.write("é\n".encode("utf-16"))
        assert next(decoded(stream, "a pipe")) == "é\n"


def test_bytes_that_are_not_text_are_refused_by_line_or_replaced():
    assert list(decoded(io.BytesIO(b"a\n\xff\n"), "a", errors="replace")) == ["a\n", "\ufffd\n"]
    with pytest.raises(InputError, match="a, line 3: not UTF-16"):
        list(decoded(io.BytesIO("\u0a0a\nb\n".encode("utf-16") + b"\0\xdc"), "a"))


@pytest.mark.parametrize("indent", [None, 2])
def test_a_json_array_stands_for_json_lines(write, indent):
    entities = [{"id": "0002", "name": "Heron"}, {"id": 3}]
    assert records(write("kb", json.dumps(entities, indent=indent))) == {"0002": "Heron", "3": None}
    for line, id_key in ((DOCUMENT, "id"), (CCKS, "text_id")):
        document = json.loads(line) | {id_key: None}
        as_lines = write("lines", f"{json.dumps(document)}\n" * 2)
        as_array = write("array", json.dumps([document] * 2, indent=indent))
        expected = [(d.id, d.text, d.mentions) for d in read_corpus(as_lines, ReadLog())]
        assert len(expected) == 2
        assert [(d.id, d.text, d.mentions) for d in read_corpus(as_array, ReadLog())] == expected


def test_the_items_of_an_array_have_their_lines():
    text = '\n[ 1, {"a":\n[2]},\n\n"],"\n]\n'
    assert list(array_items(text, "a")) == [(2, 1), (2, {"a": [2]}), (5, "],")]
    assert list(array_items(" [ ] ", "a")) == []


@pytest.mark.parametrize("text", ["[1,\n2", "[1,\n]", "[1\n2]", "[1]\n[2]", "[1,\n{a}]"])
def test_a_broken_array_is_refused_by_line(text):
    with pytest.raises(InputError, match="a, line 2: not JSON"):
        list(array_items(text, "a"))


@pytest.mark.parametrize(
    ("name", "content", "named"),
    [
        ("a.obo", "[Term]\nid: GO:1\n", "OBO"),
        ("a.txt", "format-version: 1.2\n\n[Term]\nid: GO:1\n", "OBO"),
        ("a", "! A comment\nontology: go\n\n[Term]\nid: GO:1\n", "OBO"),
        ("a", "# Terms\n@prefix skos: <http://a.example/> .\n", "Turtle"),
        ("a", "<a:b> <a:c> <a:d> .\n", "N-Triples"),
        ("a.owl", '<?xml version="1.0"?>\n<rdf:RDF xmlns:rdf="a:">\n', "RDF/XML"),
        ("a.owl", "Prefix(:=<a:b>)\nOntology(<a:b>)\n", "OWL"),
        ("a", "<terms>\n<term>Heron</term>\n</terms>\n", "XML"),
        ("a.xls", "<html><table>", "HTML"),
        ("a.yaml", "- id: A\n", "YAML"),
        ("a", '["Heron", "Maple"]', "a JSON array of strings"),
        ("a.csv", b"%PDF-1.7\n", "PDF"),
        ("a.docx", zipped({"word/document.xml": b""}), "Word"),
        ("a.ods", zipped({"content.xml": b""}), "OpenDocument"),
        ("a.xls", b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1", r"\.xls"),
        ("a.csv", "id,name\n1,a\n".encode("utf-16-le"), "UTF-16 text with no byte order mark"),
        ("a.jsonl", '{"id": 1}\n'.encode("utf-16-be"), "UTF-16 text with no byte order mark"),
    ],
    ids=lambda value: value[:12] if isinstance(value, str) else "bytes",
)
def test_other_formats_are_refused_by_name(write, name, content, named):
    readers = [read_aliases, read_corpus]
    if named not in ("OBO", "Turtle", "N-Triples", "RDF/XML"):
        readers.append(lambda path, _: records(path))
    for read in readers:
        with pytest.raises(InputError, match=f"{name} is .*{named}.* kgel does not read here"):
            read(write(name, content), ReadLog())
