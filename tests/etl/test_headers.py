"""A header that kgel does not know is never a row, and a setting maps it."""

import re

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from etl.errors import InputError
from etl.io.read_log import ReadLog
from etl.io.tables.options import TableOptions
from etl.knowledge.aliases import read_aliases
from etl.knowledge.records import read_people, read_records, read_type_names
from etl.triples.layouts import read_graph
from etl.wikimedia.mapping_file import read_known

ENTITIES = "knowledge_base.tables.entities"
ALIASES = "knowledge_base.tables.aliases"
PEOPLE = "knowledge_base.tables.people"
TYPE_NAMES = "knowledge_base.tables.type_names"
MAPPING = "mapping.table"
TRIPLES = "table"
READERS = {
    ENTITIES: lambda path: list(read_records(path, ReadLog())),
    ALIASES: lambda path: read_aliases(path, ReadLog()),
    PEOPLE: lambda path: read_people(path, ReadLog()),
    TYPE_NAMES: lambda path: read_type_names(path, ReadLog()),
    MAPPING: lambda path: read_known(path, "en", ReadLog()),
    TRIPLES: lambda path: read_graph(path, ReadLog()),
}
"""Each reader of a table, by the key of its settings."""


def records(path, **options):
    """Return each entity's title and name, as read with these table options."""
    table = pa.concat_tables(read_records(path, ReadLog(), TableOptions(**options)))
    return [tuple(row.values()) for row in table.select(["title", "name"]).to_pylist()]


@pytest.mark.parametrize("above", ["", "Exported in 2026\n\n"])
@pytest.mark.parametrize(
    ("setting", "header", "rows"),
    [
        (ENTITIES, "code,term", "C1,Heron\nC2,Maple"),
        (ENTITIES, "code,term,category,definition", "C1,Heron,bird,It wades.\nC2,Maple,tree,"),
        (ENTITIES, "Begriff;Bedeutung", "Reiher;Ein Vogel\nAhorn;Ein Baum"),
        (ENTITIES, "编号\t名称", "甲\t鹭\n乙\t枫"),
        (ENTITIES, "code,name", "C1,Heron\nC2,Maple"),
        (ENTITIES, "ICD10,term", "A01,Typhoid\nB02,Zoster"),
        (ENTITIES, "col1,col2", "C1,Heron\nC2,Maple"),
        (ENTITIES, "0,1", "7,Heron\n8,Maple"),
        (ENTITIES, "word,gloss", "word,A unit\ngloss,A note"),
        (ENTITIES, "code,term", "C1,Title\nC2,Maple"),
        (ENTITIES, "code,term,class", "heron,Heron,bird\ncode,term,class\nmaple,Maple,tree"),
        (ALIASES, "code,synonym", "C1,Egret\nC1,Crane"),
        (ALIASES, "synonym,id", "Egret,C1\nCrane,C1"),
        (ALIASES, "Wort,Ziel,Anzahl", "Egret,Heron,3\nCrane,Heron,1"),
        (TYPE_NAMES, "Klasse,Wort", "Person,Mensch\nWork,Werk"),
        (MAPPING, "Artikel,Kennung", "Cork,Q1\nCobh,Q2"),
        (TRIPLES, "drug,effect,disease", "aspirin,is_a,drug\nulcer,is_a,disease"),
        (TRIPLES, "e1,r,e2", "e15,r3,e22\ne22,r3,e7"),
        (TRIPLES, "0,1,2", "5,0,6\n6,1,2"),
    ],
)
def test_an_unknown_header_is_shown_with_its_setting(write, above, setting, header, rows):
    with pytest.raises(InputError) as caught:
        READERS[setting](write("a.csv", f"{above}{header}\n{rows}\n"))
    message = str(caught.value)
    header_line = above.count("\n") + 1
    second_heading = re.split("[,;\t]", header)[1]
    assert f"a.csv, line {header_line}" in message
    assert repr(second_heading) in message
    assert f"{setting}.columns" in message
    assert f"{setting}.header = false" in message


@pytest.mark.parametrize("setting", [ENTITIES, PEOPLE])
@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.csv", "Begriff\nReiher\nAhorn\n"),
        ("a.txt", "term\nHeron\nMaple\n"),
        ("a.txt", "Code\nC1\nC2\n"),
        ("a.txt", "Begriff,Art\nReiher,Vogel\nAhorn,Baum\n"),
    ],
)
def test_an_unknown_header_above_one_column_is_refused(write, setting, name, text):
    with pytest.raises(InputError, match=f"{setting}.columns"):
        READERS[setting](write(name, text))


def test_a_plain_list_names_a_first_line_that_could_be_a_heading(write, caplog):
    path = write("a.txt", "Reiher\nAhorn\n")
    assert records(path, header=False) == [("Reiher", None), ("Ahorn", None)]
    assert read_people(path, ReadLog(), entities={"Reiher"}) == ["Reiher", "Ahorn"]
    assert not caplog.text
    assert records(path) == [("Reiher", None), ("Ahorn", None)]
    assert "a.txt, line 1: 'Reiher' is read as a title" in caplog.text


@pytest.mark.parametrize(
    "text",
    [
        "0001,A bird\n0002,A tree\n",
        "MESH:D01,A bird\nMESH:D02,A tree\n",
        "Heron,A bird that wades.\nMaple,A tree\n",
        "Heron,A bird,animal\nEgret,A bird,animal\n",
        "Heron,A bird,animal,Q1\nMaple,A tree,plant,Q2\n",
    ],
)
def test_a_first_row_that_is_like_a_row_needs_no_setting(write, text):
    titles = [title for title, _ in records(write("a.csv", text))]
    assert titles == [line.split(",")[0] for line in text.splitlines()]


def test_the_header_of_a_joined_file_is_no_row(write):
    path = write("a.csv", "id,name\nC1,Heron\nid,name\nid,Identity\n")
    assert records(path) == [("C1", "Heron"), ("id", "Identity")]


def test_a_first_alias_of_a_known_entity_is_a_row(write):
    path = write("a.csv", "Egret,Heron\nAcer,Maple\n")
    aliases = read_aliases(path, ReadLog(), entities={"Heron"})
    assert aliases["alias"].to_pylist() == ["Egret", "Acer"]
    with pytest.raises(InputError, match="header = false"):
        read_aliases(path, ReadLog(), entities={"Maple"})


@pytest.mark.parametrize(
    ("name", "text", "options"),
    [
        ("a.csv", "Term,Code\nHeron,C1\n", {"columns": {"entity": "code", "name": "term"}}),
        ("a.csv", "A title\nname,code\nHeron,C1\n", {"columns": {"entity": "code"}}),
        ("a.csv", "id,title\nC1,Heron\n", {"columns": {"name": "title"}}),
        ("a.csv", "#,%\nC1,Heron\n", {"columns": {"entity": "#", "name": "%"}}),
        ("a.csv", "Heron,C1\n", {"columns": {"entity": 2, "name": 1}, "header": False}),
        ("a.csv", "a,a\nHeron,C1\n", {"columns": {"entity": 2, "name": 1}, "header": True}),
        ("a.json", '{"id": 9, "code": "C1", "name": "Heron"}', {"columns": {"entity": "code"}}),
    ],
)
def test_columns_are_mapped(write, name, text, options):
    assert records(write(name, text), **options) == [("C1", "Heron")]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"columns": {"entity": "code", "name": "trem"}}, "'term' has no column named 'trem'"),
        ({"columns": {"entity": 1, "name": 2}}, "may be a header or a row"),
        ({"columns": {"entity": 3}, "header": False}, "has 2 columns"),
        ({"columns": {"name": 2}}, "must give a number to each of entity"),
        ({"columns": {"code": "entity"}}, "has no field 'code'; the keys are entity, "),
        ({"header": True}, "no column named entity"),
    ],
)
def test_settings_that_do_not_fit_the_file_are_refused(write, options, cause):
    with pytest.raises(InputError, match=cause):
        records(write("a.csv", "code,term\nC1,Heron\n"), **options)


def test_unknown_names_in_parquet_and_json_are_shown(write, tmp_path):
    pq.write_table(pa.table({"code": ["C1"], "term": ["Heron"]}), tmp_path / "a.parquet")
    for path in (tmp_path / "a.parquet", write("a.jsonl", '{"code": "C1", "term": "Heron"}')):
        with pytest.raises(InputError, match=f"'code', 'term' .*{ENTITIES}.columns"):
            records(path)
        assert records(path, columns={"entity": "code", "name": "term"}) == [("C1", "Heron")]
