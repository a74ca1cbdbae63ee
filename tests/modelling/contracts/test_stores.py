"""What every knowledge store must do."""

import itertools

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

from kgel_common.errors import ModelError
from modelling.data.columns import to_matrix
from modelling.knowledge.arrow_store import ArrowStore
from modelling.knowledge.store import KnowledgeStore, NameCounts
from tests.modelling.contracts import world
from warehouse.schema import tables as t

IDS = [entity for entity, *_ in world.ENTITIES]
NONE = np.zeros(0, np.int64)


def in_memory(tables, folder):
    return ArrowStore(tables)


def in_parquet(tables, folder):
    for name, table in tables.items():
        pq.write_table(table, folder / f"{name}.parquet", row_group_size=2)
    return ArrowStore({name: folder / f"{name}.parquet" for name in tables})


MAKERS = [in_memory, in_parquet]


@pytest.fixture(params=MAKERS, scope="module")
def make(request, tmp_path_factory):
    return lambda tables: request.param(tables, tmp_path_factory.mktemp("store"))


@pytest.fixture(scope="module")
def store(make):
    return make(world.tables())


def ids_of(store, rows):
    return store.entities(rows, "entity")["entity"].to_pylist()


def test_every_implementation_is_under_contract(tmp_path):
    tested = {type(maker(world.tables(), tmp_path)) for maker in MAKERS}
    assert tested == set(KnowledgeStore.__subclasses__())


def test_entities_are_found_by_id_or_qid_and_unknown_ones_are_null(store):
    rows = store.find_entities(["São_Paulo", "Atlantis", None, "Michael_Jordan"])
    assert store.entities(rows, "name", "qid").to_pydict() == {
        "name": ["São Paulo", None, None, "Michael Jordan"],
        "qid": [None, None, None, "Q41421"],
    }
    assert store.are_people(rows).tolist() == [False, False, False, True]
    assert ids_of(store, store.find_qids(pa.array(["Q3805", "Q1"]))) == ["Amman", None]


def test_a_scan_has_each_entity_and_alias_once(store):
    scanned = pa.concat_tables(store.scan_entities("entity"))["entity"].to_pylist()
    assert sorted(scanned) == sorted(IDS)
    assert store.find_entities(scanned).tolist() == list(range(store.entity_count))
    assert sorted(itertools.chain(*store.scan_aliases())) == ["Bulls", "Jordan"]


def test_only_the_redirects_that_were_asked_for_are_returned(store):
    assert store.redirects(pa.array(["Air_Jordan", "Amman", "Air_Jordan"])).to_pylist() == [
        {"title": "Air_Jordan", "entity": "Michael_Jordan"}
    ]
    assert len(store.redirects(pa.array(["Amman"]))) == 0


def test_names_are_found_by_their_keys(store):
    jordan, mercury, unknown = store.spellings(["jordan", "mercury", "atlantis"])
    assert set(jordan) == {*world.ALIASES[:2], ("Jordan", "Jordan", None)}
    assert mercury == [("Mercury", "Mercury_(planet)", None)]
    assert unknown == []
    assert store.next_keys(["michael", "amman", "\U0010ffff"]) == ["michaeljordan", "amman", ""]
    longer, none = store.longer_names(["michael", "amman"], 1)
    assert [spelling[1] for spelling in longer] == ["Michael_Jordan"]
    assert none == []
    assert store.people_named(["jordan", "bulls"]) == [["Michael_Jordan"], []]
    assert store.name_counts(["Jordan", "jordan"]) == [NameCounts(5, 0, None), None]
    assert store.type_names(["LOC", "ORG"]) == ["place", "ORG"]


def test_an_edge_has_its_triples_in_both_directions(store):
    rows = store.find_entities(["Jordan", "Amman", "Chicago_Bulls", "Atlantis"])
    shared = store.shared_edges(rows, np.zeros(4, np.int64))
    assert sorted([*shared.first, *shared.second]) == [0, 1]
    assert shared.rarity[0] > 0  # `capital` is rarer than `links_to`.
    owner, triples = store.triples(shared.edge)
    assert owner.tolist() == [0, 0]
    assert sorted(triples["relation"].to_pylist()) == ["capital", "links_to"]
    assert store.degrees(rows).tolist() == [1, 1, 1, 0]


def test_neighbours_are_entities_of_the_chosen_sources(store):
    rows = store.find_entities(["Atlantis", "Michael_Jordan", "Amman"])
    owner, neighbour = store.neighbours(rows)
    assert owner.tolist() == [1, 2]
    assert ids_of(store, neighbour) == ["Chicago_Bulls", "Jordan"]
    assert ids_of(store, store.neighbours(rows, ["facts"])[1]) == ["Jordan"]


NODES = st.integers(0, 6)
ITEMS = st.tuples(st.integers(0, 2), st.integers(-1, 5))


@given(st.lists(st.tuples(NODES, NODES)), st.lists(ITEMS))
def test_shared_edges_are_those_of_a_plain_loop(make, pairs, items):
    """The nodes 0 to 5 are entities, and 6 is not. An item is a group and a node."""
    entities = t.ENTITIES.of([{"entity": node, "node": node} for node in "012345"])
    triples = t.TRIPLES.of([{"head": str(a), "relation": "r", "tail": str(b)} for a, b in pairs])
    store = make({"entities": entities, "triples": triples})
    group = np.array([group for group, _ in items], np.int64)
    shared = store.shared_edges(store.find_entities(str(node) for _, node in items), group)
    assert sorted(map(sorted, zip(shared.first, shared.second, strict=True))) == [
        [i, j]
        for (i, (g, a)), (j, (h, b)) in itertools.combinations(enumerate(items), 2)
        if g == h and a != b and ((a, b) in pairs or (b, a) in pairs)
    ]


def test_word_and_entity_vectors_are_unit_length_and_zero_where_unknown(store):
    given = to_matrix(world.tables()["word_vectors"]["vector"])[0]
    found = store.words.take(store.words.find_words(["DESERT", "atlantis"]))
    np.testing.assert_allclose(found, [given / np.linalg.norm(given), 0 * given], atol=1e-6)
    entities = store.entity_vectors.take(store.entity_vectors.find(["Amman", "北京"]))
    assert np.linalg.norm(entities, axis=1).tolist() == pytest.approx([1, 0])
    assert store.mention_words.dim == store.words.dim == world.DIM


def test_transe_has_the_vector_of_each_entitys_node(store):
    given = to_matrix(world.tables()["node_vectors"]["vector"])
    nodes = store.transe.find(store.find_entities(["Jordan", "São_Paulo", "Atlantis"]))
    np.testing.assert_equal(store.transe.take(nodes), [given[-1], 0 * given[0], 0 * given[0]])
    assert np.linalg.norm(store.transe.directions(nodes), axis=1) == pytest.approx([1, 0, 0])
    assert len(store.transe) == 4


def test_a_batch_may_be_empty(store):
    assert len(store.entities(store.find_entities([]), "name")) == 0
    assert store.spellings([]) == store.next_keys([]) == store.name_counts([]) == []
    assert len(store.shared_edges(NONE, NONE).edge) == len(store.neighbours(NONE)[1]) == 0
    assert store.words.take(NONE).shape == store.transe.take(NONE).shape == (0, world.DIM)


def test_a_store_with_only_entities_has_no_edges_and_names_what_else_it_lacks(make):
    store = make({"entities": world.tables()["entities"]})
    rows = store.find_entities(IDS)
    store.prefetch(["words", "triples", "transe"])
    assert not store.has("triples")
    assert not store.degrees(rows).any()
    assert not store.transe.directions(store.transe.find(rows)).any()
    assert len(store.triples(store.shared_edges(rows, 0 * rows).edge)[1]) == 0
    with pytest.raises(ModelError, match="word_vectors"):
        store.words.find(["desert"])


@pytest.mark.parametrize(("part", "column"), [("description", "description"), ("graph", "node")])
def test_the_control_keeps_who_has_a_description_or_an_edge(store, part, column):
    control = store.shuffled([part], seed=3)
    rows = store.find_entities(IDS)
    true = store.entities(rows, column)[column]
    dealt = control.entities(rows, column)[column]
    assert true != dealt
    assert true.is_valid() == dealt.is_valid()
    assert (control.degrees(rows) > 0).tolist() == (store.degrees(rows) > 0).tolist()
