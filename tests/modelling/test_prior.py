"""The prior, where the training corpora label NIL."""

import pyarrow as pa
import pytest

from modelling.data.columns import with_columns
from modelling.data.corpus import Corpus
from modelling.knowledge.name_statistics import NameCounter
from modelling.linkers.prior.config import PriorConfig
from tests.modelling.toy import corpus, store_of
from warehouse.schema import interim
from warehouse.schema import tables as t


def prior_after(labels):
    """Return the prior of a corpus that has the name `x` with each label: A, B, or a NIL type."""
    plain = corpus(*(f"[x|{label if label in 'AB' else ''}|A .5 B .5]" for label in labels))
    nil_types = pa.array([None if label in "AB" else [label] for label in labels])
    counter = NameCounter()
    mentions = with_columns(plain.mentions, nil_types=nil_types)
    counter.add(Corpus(plain.documents, mentions, plain.candidates))
    knowledge = store_of(
        entities=t.ENTITIES.of([{"entity": "A"}, {"entity": "B"}]),
        aliases=t.ALIASES.of([]),
        usage=interim.USAGE.of(counter.rows()),
    )
    return PriorConfig().create(knowledge, 1, "cpu")


@pytest.mark.parametrize(
    ("labels", "listed", "answer", "confidence"),
    [
        ("BBBppqq", "A .5 B .5", "B", 3 / 7),  # Each type of NIL is an answer of its own.
        ("ABBppp", "A .5 B .5", "p", 3 / 6),
        ("BBpp", "A .5 B .5", "B", 2 / 4),
        ("AAAABpp", "B .5 C .5", "p", 2 / 7),  # B does not inherit the share of the absent A.
    ],
)
def test_it_gives_the_most_frequent_answer_that_the_list_allows(labels, listed, answer, confidence):
    predictions = prior_after(labels).predict(corpus(f"[x||{listed}]"))
    assert (predictions.entity[0].as_py() or predictions.nil_type[0].as_py()) == answer
    assert predictions.confidence[0] == pytest.approx(confidence)
