"""Graphs as other tools leave them: with id maps, extra columns, labels, or as RDF."""

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from etl.errors import InputError
from etl.io.read_log import ReadLog
from etl.io.tables.options import TableOptions
from etl.triples.layouts import read_graph

TRIPLES = [("ash", "near", "elm"), ("elm", "near", "oak"), ("oak", "above", "ash")]


def read(path, **options):
    """Return the nodes in the order of their ids, and the triples by name."""
    read_log = ReadLog()
    graph = read_graph(path, read_log, TableOptions(**options))
    assert graph.nodes["id"].to_pylist() == list(range(len(graph.nodes)))
    nodes = graph.nodes["name"].to_pylist()
    relations = graph.relations["name"].to_pylist()
    rows = [row for part in graph.splits.values() for batch in part for row in batch.to_pylist()]
    read_log.check()
    return nodes, [(nodes[r["head"]], relations[r["relation"]], nodes[r["tail"]]) for r in rows]


def table(row, header=""):
    """Return TRIPLES as text. In `row`, {n} is the row's number."""
    rows = (row.format(*triple, n=n) for n, triple in enumerate(TRIPLES))
    return "\n".join([header, *rows]).lstrip("\n") + "\n"


@pytest.mark.parametrize("row", ["{}\t{}", '{},"{}"', "{}|{}", "{} {}", "{1}\t{0}"])
@pytest.mark.parametrize("ids", [(0, 1, 2, 3), (1, 2, 3, 4), (5, 10, 20, 100)])
@pytest.mark.parametrize("by_name", [False, True])
def test_id_maps_name_the_nodes_and_keep_their_order(write, row, ids, by_name):
    nodes = dict(zip(["oak", "unused", "ash", "elm"], ids, strict=True))
    relations = dict(zip(["above", "near"], ids, strict=False))
    for name, numbers in (("entities.dict", nodes), ("relations.tsv", relations)):
        write(name, "\n".join(row.format(n, name) for name, n in reversed(numbers.items())))
    rows = TRIPLES if by_name else [(nodes[h], relations[r], nodes[t]) for h, r, t in TRIPLES]
    train = write("train.tsv", "".join("{},{},{}\n".format(*triple) for triple in rows))
    assert read(train.parent) == (list(nodes), TRIPLES)


@pytest.mark.parametrize(
    ("entities", "cause"),
    [
        ("0\ta\n1\tb\n", "lacks 1 of the 3 ids or names in the triples, such as '2'"),
        ("0\ta\n1\tb\n1\tc\n", "line 3: the id 1 is given to two names"),
        ("0\t1\n1\t2\n2\t0\n", "may hold its ids or its names"),
        ("0 an ash\n1 an elm\n2 an oak\n", "expected an id and a name"),
    ],
)
def test_an_id_map_that_does_not_fit_is_refused(write, entities, cause):
    write("entities.tsv", entities)
    with pytest.raises(InputError, match=f"entities.tsv.*{cause}"):
        read(write("train.tsv", "1\t0\t2\n2\t0\t0\n").parent)


def test_a_list_of_entities_beside_triples_of_names_is_no_id_map(write, caplog):
    write("entities.txt", "oak\nash\nelm\n")
    assert read(write("train.txt", table("{} {} {}")).parent)[1] == TRIPLES
    assert "entities.txt is not used as an id map" in caplog.text


@pytest.mark.parametrize("ids", [(1, 2, 3), (7, 30, 500)])
def test_openke_ids_may_start_at_one_and_have_gaps(write, ids):
    nodes = dict(zip(["oak", "ash", "elm"], ids, strict=True))
    relations = dict(zip(["above", "near"], ids, strict=False))
    for kind, numbers in (("entity", nodes), ("relation", relations)):
        rows = [f"{name}\t{number}" for name, number in reversed(numbers.items())]
        write(f"{kind}2id.txt", "\n".join([str(len(rows)), *rows]))
    rows = [f"{nodes[h]} {nodes[t]} {relations[r]}" for h, r, t in TRIPLES]
    assert read(write("train2id.txt", "\n".join(["3", *rows])).parent) == (list(nodes), TRIPLES)


@pytest.mark.parametrize(
    "text",
    [
        table("{n}\t{}\t{}\t{}"),
        table("edge{n},{},{},{}"),
        table("{n},{},{},{},0.5"),
        table("{},{},{},2026-01-0{n}"),
        table("{},{},{},"),
        table("{} {} {} ."),
        table("{n},{},{},{}", ",head,relation,tail"),
        table('"{n}" "{}" "{}" "{}"', '"head" "relation" "tail"'),
        table("{},{},{},a book", "head,relation,tail,origin"),
        table("{}\t{}\t{}\t1") + "ash\tnear\tfir\t-1\n",
        table("{n},{},{},{},True") + "3,ash,near,fir,False\n",
        table("1.0,{},{},{}", "Label,head,relation,tail") + "0.0,ash,near,fir\n",
    ],
)
def test_extra_columns_and_false_triples_are_left_out(write, text):
    assert read(write("a.txt", text)) == (["ash", "elm", "oak"], TRIPLES)


def test_false_triples_in_parquet(tmp_path):
    columns = [*zip(*TRIPLES, ("ash", "near", "fir"), strict=True), [True, True, True, False]]
    path = tmp_path / "a.parquet"
    pq.write_table(pa.table(columns, ["head", "relation", "tail", "holds"]), path)
    with pytest.raises(InputError, match="'holds' may say which triples are false"):
        read(path)
    assert read(path, columns={"label": "holds"})[1] == TRIPLES
    assert len(read(path, columns={"label": ""})[1]) == 4


@pytest.mark.parametrize(
    ("text", "first"), [(table("book,{},{},{}"), 2), (table("{},{},{},book"), 1)]
)
def test_a_fourth_column_of_names_must_be_placed(write, text, first):
    path = write("a.csv", text)
    with pytest.raises(InputError, match=r"a\.csv: there are 4 columns.*table\.columns"):
        read(path)
    columns = {"head": first, "relation": first + 1, "tail": first + 2}
    assert read(path, columns=columns)[1] == TRIPLES


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("e1,in,e3,book\ne2,in,e4,film\ne3,in,e4,book\n", "there are 4 columns"),
        (table("x:{} x:{} x:{}."), "seems to be RDF"),
        (table('{{"head": "{}", "relation": "{}", "tail": "{}"}}'), "is JSON"),
    ],
)
def test_what_only_splits_like_triples_is_refused(write, text, cause):
    with pytest.raises(InputError, match=cause):
        read(write("a.txt", text))


def test_one_file_says_that_the_id_maps_beside_it_are_not_read(write, caplog):
    write("relations.tsv", "0\tnear\n")
    assert read(write("train.tsv", "1,0,2\n2,0,1\n"))[0] == ["1", "2"]
    assert "without the id maps beside it" in caplog.text


def test_a_data_frame_with_unnamed_columns_is_refused(write):
    with pytest.raises(InputError, match=r"table\.columns"):
        read(write("a.csv", table("{n},{},{},{}", ",0,1,2")))


RDF = {
    "a.nt": table("<t:{}> <t:{}> <t:{}>.") + '<t:ash> <t:name> "An ash, tall"@en .\n',
    "tabs.txt": "\ufeff# Trees\n" + table("<t:{}>\t<t:{}>\t<t:{}>\t."),
    "a.nq": table("<t:{}> <t:{}> <t:{}> <t:wood> ."),
    "a.ttl": "@prefix : <t:> .\n:ash :near :elm ; :height 30 .\n"
    ":elm :near :oak . :oak :above :ash .",
    "turtle": "PREFIX x: <t:>\n" + table("x:{} x:{} x:{} ."),
    "a.rdf": '<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#" xmlns="t:">'
    + table('<rdf:Description rdf:about="t:{}"><{} rdf:resource="t:{}"/></rdf:Description>')
    + "</rdf:RDF>",
}


@pytest.mark.parametrize("name", RDF)
def test_rdf_is_parsed_and_its_literals_are_no_nodes(write, name):
    nodes, triples = read(write(name, RDF[name]))
    assert nodes == ["t:ash", "t:elm", "t:oak"]
    assert triples == [tuple(f"t:{part}" for part in triple) for triple in TRIPLES]


def test_blank_nodes_get_the_same_names_each_time(write):
    path = write("a.ttl", "<t:a> <t:r> [ <t:r> <t:b> ], [] .")
    assert len(read(path)[0]) == 4
    assert read(path) == read(path)


@pytest.mark.parametrize("name", ["a.nt", "a.ttl"])
def test_bad_rdf_is_named_by_line(write, name):
    with pytest.raises(InputError, match=f"{name}, line 2: not "):
        read(write(name, "<t:a> <t:r> <t:b> .\n<t:a> <t:r> .\n"))
