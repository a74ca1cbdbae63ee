"""Reading graphs in OpenKE's layout and as tables, and filtering them to a knowledge base."""

import gzip
import shutil
from unittest.mock import patch

import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from etl.errors import InputError
from etl.io.read_log import ReadLog
from etl.triples.filter import filter_triples
from etl.triples.layouts import read_graph
from warehouse.schema import interim
from warehouse.schema import tables as t
from warehouse.sql import scratch

TRIPLES = [("Q1", "P2", "Q2"), ("Q2", "P1", "Q3")]
OPENKE = {
    "entity2id.txt": "3\r\nQ3\t2\r\nQ1\t0\r\nQ2\t1\r\n",
    "relation2id.txt": "2\nP1\t0\nP2\t1\n",
    "triple2id.txt": "2\n0\t1\t1\n1\t2\t0\n",
}


def named(path):
    """Return a graph's triples by name."""
    read_log = ReadLog()
    graph = read_graph(path, read_log)
    nodes = graph.nodes["name"].to_pylist()
    relations = graph.relations["name"].to_pylist()
    rows = [row for part in graph.splits.values() for batch in part for row in batch.to_pylist()]
    read_log.check()
    return [(nodes[r["head"]], relations[r["relation"]], nodes[r["tail"]]) for r in rows]


def openke(write, **changes):
    """Write OPENKE, with some files changed, deep in a folder as its release has it."""
    files = OPENKE | {f"{stem}2id.txt": text for stem, text in changes.items()}
    for name, text in files.items():
        path = write(f"release/Wikidata/knowledge graphs/{name}", text)
    return path.parents[2]


def test_openke_as_a_folder_a_zip_and_with_loose_spacing(write, tmp_path):
    folder = openke(write)
    assert named(folder) == TRIPLES
    assert named(tmp_path / shutil.make_archive(tmp_path / "Wikidata", "zip", folder)) == TRIPLES
    assert named(openke(write, triple="\ufeff2\n0  1 1 \n\n1\t2 0")) == TRIPLES


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"triple": "3\n0 1 1\n1 2 0\n"}, "promises 3 rows, and there are 2"),
        ({"triple": "2\n0 1 1\n1 0 2\n"}, "line 3: an id is not in the id maps"),
        ({"triple": "2\n0 1 1\n1 x 0\n"}, "line 3: expected head, tail, relation"),
        ({"triple": "0 1 1\n"}, "line 1: expected the number of rows"),
        ({"entity": "2\nQ1\t0\nQ2\t2\n"}, "line 2: an id is not in the id maps"),
        ({"entity": "3\nQ1\t0\nQ2\t1\nQ3\t1\n"}, "the id 1 is given to two names"),
    ],
)
def test_damaged_openke(write, changes, cause):
    with pytest.raises(InputError, match=cause):
        named(openke(write, **changes))


@pytest.mark.parametrize(
    "text",
    [
        "Q1\tP2\tQ2\nQ2\tP1\tQ3\n",
        "Q1 P2 Q2\nq2  p1  q3\n",
        "Object,Subject,Predicate\nQ2,Q1,P2\nQ3,Q2,P1\n",
        "wd:Q1;wdt:P2;wd:Q2\nhttp://www.wikidata.org/entity/Q2;P1;Q3\n",
    ],
)
def test_plain_files(write, text):
    assert named(write("triples.gz", gzip.compress(text.encode()))) == TRIPLES


@pytest.mark.parametrize("text", ["Q1\tQ2\tP2\nQ2\tQ3\tP1\n", OPENKE["triple2id.txt"]])
def test_head_tail_relation_is_not_taken_for_head_relation_tail(write, text):
    with pytest.raises(InputError, match=r"tail's column|OpenKE's"):
        named(write("triples.txt", text))


def ring(names, relations, order):
    """Return a table in which each node is linked to three neighbours."""
    rows = [
        {"h": name, "r": relations[(at + step) % len(relations)], "t": names[at - step]}
        for at, name in enumerate(names)
        for step in (1, 2, 3)
    ]
    return "".join("\t".join(str(row[part]) for part in order) + "\n" for row in rows)


@pytest.mark.parametrize(
    ("names", "relations"), [("ABCDEF", ["near", "in"]), (range(1000), range(237))]
)
def test_the_order_shows_in_any_names_and_a_header_settles_it(write, names, relations):
    right = named(write("right.txt", ring(names, relations, "hrt")))
    assert len(right) == 3 * len(names)
    swapped = ring(names, relations, "htr")
    with pytest.raises(InputError, match=r"swapped\.txt: the relations seem to be in the tail's"):
        named(write("swapped.txt", swapped))
    assert named(write("headed.txt", "head\ttail\trelation\n" + swapped)) == right
    assert len(named(write("meant.txt", "head\trelation\ttail\n" + swapped))) == len(right)


def test_more_relations_than_nodes_are_no_sign_of_the_wrong_order(write):
    assert len(named(write("nations.txt", ring(range(14), range(55), "hrt") * 3))) == 126


def test_openke_in_the_order_head_relation_tail_is_refused(write):
    entities = "6\n" + "".join(f"Q{n + 1}\t{n}\n" for n in range(6))
    with pytest.raises(InputError, match=r"triple2id\.txt, line 2: .* head, tail, relation"):
        named(openke(write, entity=entities, triple="18\n" + ring(range(6), range(2), "hrt")))


def test_a_backup_is_not_taken_for_the_split(write):
    write("g/train.txt.bak", "Q7\tP7\tQ7\n")
    assert named(write("g/train.txt", "Q1\tP2\tQ2\nQ2\tP1\tQ3\n").parent) == TRIPLES


def filtered(tmp_path, nodes, edges, entities, keep, redirects=()):
    """Return the head and tail of each kept edge. `entities` are pairs of a title and a QID."""
    tables = {
        "nodes": pa.table({"id": range(len(nodes)), "name": nodes}),
        "relations": pa.table({"id": [0], "name": ["r"]}),
        "edges": interim.EDGES.of([{"head": h, "relation": 0, "tail": tail} for h, tail in edges]),
        "entities": t.ENTITIES.of([{"entity": e, "qid": q, "node": q or e} for e, q in entities]),
        "redirects": interim.REDIRECTS.of(
            [{"title": title, "entity": e} for title, e in redirects]
        ),
    }
    with scratch(tmp_path) as db:
        for name, table in tables.items():
            db.register(name, table)
        kept, _ = filter_triples(db, keep)
    return sorted((row["head"], row["tail"]) for row in kept.to_pylist())


ids = st.integers(0, 5)


@given(
    st.lists(st.tuples(ids, ids)), st.sets(ids), st.sampled_from([("both", all), ("either", any)])
)
def test_the_filter_agrees_with_a_set_loop(tmp_path_factory, edges, inside, rule):
    keep, enough = rule
    expected = {(f"Q{h}", f"Q{tail}") for h, tail in edges if enough([h in inside, tail in inside])}
    nodes = [f"Q{n}" for n in range(6)]
    entities = [(f"E{n}", f"Q{n}") for n in inside]
    kept = filtered(tmp_path_factory.getbasetemp(), nodes, edges, entities, keep)
    assert kept == sorted(expected)


def test_titles_are_resolved_and_a_title_is_not_taken_for_a_qid(tmp_path):
    entities = [("Q10", "Q500"), ("Cork", None), ("Eire", "Q27")]
    by_title = filtered(
        tmp_path,
        ["Q10", "cork", "Ireland"],
        [(0, 1), (1, 2)],
        entities,
        "both",
        [("Ireland", "Eire")],
    )
    assert by_title == [("Cork", "Q27"), ("Q500", "Cork")]
    assert filtered(tmp_path, ["Q10", "Q27"], [(0, 1)], entities, "both") == []


def test_an_exact_title_is_preferred_to_a_qid_and_to_a_loose_spelling(tmp_path):
    entities = [("Q1", "Q7"), ("Ash", "Q1"), ("Elm", "Q2"), ("Oak", "Q3"), ("oak", "Q4")]
    entities.append(("Red_oak", "Q5"))
    nodes = ["Q1", "Q2", "oak", "Red oak"]
    kept = filtered(tmp_path, nodes, [(0, 1), (2, 3)], entities, "both")
    assert kept == [("Q4", "Q5"), ("Q7", "Q2")]


@pytest.mark.parametrize("block_bytes", [1, 8, 20, 1000])
def test_openke_rejects_have_their_lines_wherever_the_blocks_end(write, block_bytes):
    lines = ["0 1 1", "", "1\t2\t0", "1 x 0", " 0  1 1 ", "1 2 0", "1 9 0", "0 1 1"]
    read_log = ReadLog()
    with patch("etl.triples.openke.BLOCK_BYTES", block_bytes):
        graph = read_graph(openke(write, triple="\n".join(["7", *lines])), read_log)
        edges = pa.concat_tables(graph.splits["train"])
    assert edges["head"].to_pylist() == [0, 1, 0, 1, 0]
    assert sorted(reject["line"] for reject in read_log.rejects) == [5, 8]
