"""What `best` makes of hubs and of popularity, on a small atlas."""

import numpy as np
import pyarrow as pa
import pytest

from modelling.linkers.best.batch import Batch, Posterior
from modelling.linkers.best.features import graph, hubs
from modelling.linkers.best.training.short_texts import short_texts
from tests.modelling.toy import corpus, store_of
from warehouse.schema import tables as t

ATLAS = {
    "Texas": {"Paris_TX": 25, "Dublin_TX": 4, "Waco": 130},
    "France": {"Paris_FR": 2000, "Lyon": 500, "Nice": 340},
    "Cairo_Governorate": {"Cairo": 9000, "Helwan": 500, "Maadi": 90},
}
"""By region, the popularity of its towns."""
REGION_POPULARITY = 10_000
PARIS = "[Paris|Paris_TX|Paris_FR .9 Paris_TX .1]"
TEXAS = "[Texas|Texas|Texas 1]"


@pytest.fixture(scope="module")
def atlas():
    popularity = dict.fromkeys(ATLAS, REGION_POPULARITY)
    triples = []
    for region, towns in ATLAS.items():
        popularity |= towns
        triples += [{"head": one, "relation": "in", "tail": region, "source": "s"} for one in towns]
    aliases = {"alias": ["Paris"] * 2, "entity": ["Paris_FR", "Paris_TX"], "prior": [0.9, 0.1]}
    return store_of(
        entities=t.ENTITIES.of([{"entity": entity, "node": entity} for entity in popularity]),
        aliases=pa.table(aliases | {"weight": [9000.0, 1000.0]}),
        triples=t.TRIPLES.of(triples),
        popularity=pa.table({"entity": list(popularity), "popularity": list(popularity.values())}),
    )


def test_only_a_mention_that_touches_a_name_qualifies_it(atlas):
    texts = corpus(f"{PARIS}, {TEXAS}", f"{PARIS} is not in {TEXAS}", PARIS, TEXAS)
    batch = Batch(texts, atlas, {})
    is_qualified = graph.qualified(batch, Posterior(batch, batch.prior)) > 0
    assert np.flatnonzero(is_qualified).tolist() == [1, 2]


def test_a_name_speaks_for_a_region_as_far_as_it_usually_means_a_place_there(atlas):
    def evidence_for_texas(other_mention):
        in_france, in_texas = hubs.region(Batch(corpus(f"{PARIS} {other_mention}"), atlas, {}))[:2]
        assert in_france == 0
        return in_texas

    seldom = evidence_for_texas("[Dublin||Dublin_IE .99 Dublin_TX .01]")
    assert evidence_for_texas("[Waco||Waco 1]") > 3 * seldom > 0
    assert evidence_for_texas(TEXAS) > 3 * seldom
    assert evidence_for_texas(PARIS) == 0


def test_a_region_yields_to_the_town_that_it_is_named_after(atlas):
    texts = corpus(
        "[Cairo||Cairo_Governorate .6 Cairo .4]", "[Egypt||Cairo_Governorate 1] [x||Cairo 1]"
    )
    assert (hubs.namesake(Batch(texts, atlas, {})) < 0).tolist() == [True, False, False, False]


def test_short_texts_give_a_lone_name_its_usual_meaning_and_leave_a_qualified_one(atlas):
    local_news = corpus(*[f"In {PARIS}, {TEXAS}, the mayor of {PARIS} spoke."] * 200)
    texts = short_texts(Batch(local_news, atlas, {}), np.random.default_rng(0))

    documents = texts.documents["text"].to_pylist()
    for row, document in zip(texts.mentions.to_pylist(), texts.document, strict=True):
        assert documents[document][row["start_offset"] : row["end_offset"]] == row["mention"]
    assert texts.is_gold.sum() == len(texts) == len(local_news)
    labels = np.array(texts.mentions["gold"].to_pylist())
    assert labels[np.flatnonzero(texts.touches_previous) - 1].tolist() == ["Paris_TX"] * 200
    assert np.sum(labels == "Paris_FR") / 200 == pytest.approx(0.9, abs=0.06)
