"""Entity records with old ids, parents and popularity, from tables, JSON, OBO and SKOS."""

import gzip
import json

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pyoxigraph import RdfFormat, parse, serialize

from etl.errors import InputError
from etl.io.read_log import ReadLog
from etl.knowledge.records import read_records
from tests.etl.workbooks import workbook


def read(path, *columns, languages=()):
    """Return some columns of each record, by its id."""
    read_log = ReadLog()
    rows = pa.concat_tables(read_records(path, read_log, languages=languages)).to_pylist()
    read_log.check()
    return {row["title"]: tuple(row[column] for column in columns) for row in rows}


def test_every_format_gives_old_ids_parents_and_popularity(write, tmp_path):
    record = {"id": 1, "name": "Ash", "altIds": [8, 9], "parent": 2, "popularity": 1500}
    pq.write_table(pa.Table.from_pylist([record]), tmp_path / "a.parquet")
    headings = ["ID", "Name", "Old IDs", "Parent ID", "Population"]
    for path in (
        tmp_path / "a.parquet",
        write("a.jsonl", json.dumps(record)),
        write("a.csv", 'id,name,alt_ids,parents,popularity\n1,Ash,"8, 9",2,1.5e3\n'),
        write("b.csv", "id,name,alt_id,broader,frequency\n1,Ash,\"['8', '9']\",[2],1 500\n"),
        write("a.xlsx", workbook({"Trees": [headings, [1, "Ash", "8|9", 2, 1500]]})),
    ):
        assert read(path, "alt_ids", "parents", "popularity") == {"1": (["8", "9"], ["2"], 1500)}


def test_a_title_keeps_its_comma_as_a_parent(write):
    path = write("a.tsv", "title\tparents\nEiffel Tower\tParis, Texas\n")
    assert read(path, "parents") == {"Eiffel_Tower": (["Paris, Texas"],)}


@pytest.mark.parametrize(
    ("other", "expected"),
    [
        ("0.25", [1.5, 0.25]),
        ("2,5", [1500, 2.5]),
        ("1.000.000", [1500, 1e6]),
        ("1,000.5", [1.5, 1000.5]),
    ],
)
def test_other_popularities_show_what_a_point_means(write, other, expected):
    path = write("a.tsv", f"id\tpopularity\nA1\t1.500\nA2\t{other}\n")
    assert [value for (value,) in read(path, "popularity").values()] == expected


@pytest.mark.parametrize("value", ["high", "-1", "inf", "1,500", "1.500"])
def test_a_popularity_that_is_no_clear_number_is_refused(write, value):
    with pytest.raises(InputError, match=f"line 2: the popularity '{value}'"):
        read(write("a.tsv", f"id\tpopularity\nA1\t{value}\n"))


OBO = r"""format-version: 1.2
home-made: header

[Term]
id: T:1
name: tree ! a comment
xref: not a valid reference
creation_date: long ago

[Term]
name: 2-{ash}\, white {source="x"}
id: T:2
def: "A \"pale\" tree." [Smith 1990, http://a.example/b]
synonym: "Fraxinus" EXACT LATIN []
synonym: "Tree" BROAD []
synonym: "ash wood" []
exact_synonym: "Esche" []
alt_id: T:20
is_a: T:1 {source="x"} ! tree

[Term]
id: T:3
alt_id: T:30
is_obsolete: true
replaced_by: T:4

[Term]
id: T:4
is_obsolete: true
replaced_by: T:3
replaced_by: T:2

[Term]
id: T:5
name: gone
is_obsolete: true

[Typedef]
id: part_of
name: part of
"""


def test_obo(write):
    path = write("a.gz", gzip.compress(OBO.encode()))
    assert read(path, "name", "description", "aliases", "alt_ids", "parents") == {
        "T:1": ("tree", None, [], [], []),
        "T:2": (
            "2-{ash}, white",
            'A "pale" tree.',
            ["Fraxinus", "Esche", "ash wood"],
            ["T:20", "T:3", "T:30", "T:4"],
            ["T:1"],
        ),
    }


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("id: T:1\n", "", "line 4: the term has no id"),
        ('"Fraxinus"', '"Fraxinus', "line 14: not valid OBO: 'synonym: Fraxinus"),
    ],
)
def test_a_flaw_in_obo_has_its_line(write, old, new, cause):
    with pytest.raises(InputError, match=f"a.obo, {cause}"):
        read(write("a.obo", OBO.replace(old, new, 1)))


SKOS = """
@prefix : <http://t.example/wiki/Trees#> .
@prefix s: <http://www.w3.org/2004/02/skos/core#> .
@prefix xl: <http://www.w3.org/2008/05/skos-xl#> .
:all a s:ConceptScheme; s:prefLabel "Trees"@en .
:tree a s:Concept; s:prefLabel "Baum"@de, "tree"@en; s:narrower :ash; s:scopeNote "Woody."@en .
:ash xl:prefLabel [ xl:literalForm "ash"@en ]; s:altLabel "Esche"@de-AT; s:hiddenLabel "asch";
    s:notation "T2"; s:definition "Pale."@en; s:scopeNote "Not the dust."@en .
:elm s:prefLabel "elm"@en; s:broader :tree .
:old s:prefLabel "rowan"@en; <http://purl.org/dc/terms/isReplacedBy> :ash .
:gone s:prefLabel "gone"@en; <http://www.w3.org/2002/07/owl#deprecated> true .
"""
TREE, ASH, ELM, OLD = (
    f"http://t.example/wiki/Trees#{name}" for name in ("tree", "ash", "elm", "old")
)


@pytest.mark.parametrize(
    "syntax", [RdfFormat.TURTLE, RdfFormat.RDF_XML, RdfFormat.N_TRIPLES, RdfFormat.JSON_LD], ids=str
)
def test_skos_in_each_syntax(write, syntax):
    content = serialize(parse(SKOS, RdfFormat.TURTLE), format=syntax)
    name = "a.ttl.gz" if syntax == RdfFormat.TURTLE else "a.gz"
    path = write(name, gzip.compress(content))
    assert read(path, "name", "description", "aliases", "alt_ids", "parents") == {
        TREE: ("tree", "Woody.", ["Baum"], [], []),
        ASH: ("ash", "Pale.", ["Esche", "asch"], ["T2", OLD], [TREE]),
        ELM: ("elm", None, [], [], [TREE]),
    }


def test_skos_in_chosen_languages(write):
    path = write("a.ttl", SKOS)
    assert read(path, "name", "aliases", languages=["de"]) == {
        TREE: ("Baum", []),
        ASH: ("Esche", ["asch"]),
        ELM: ("elm", []),
    }
    with pytest.raises(InputError, match=r"no label in .*, fr; it has en, de"):
        read(path, languages=["fr"])


@pytest.mark.parametrize(
    ("content", "cause"),
    [("<a:b> <a:c> <a:d> .", "with no skos:Concept"), (SKOS + ":a :b", r"line 12: not valid")],
    ids=["no concepts", "cut off"],
)
def test_rdf_that_is_not_skos_is_refused(write, content, cause):
    with pytest.raises(InputError, match=rf"a\.ttl.* {cause}"):
        read(write("a.ttl", content))
