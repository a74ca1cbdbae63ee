"""Links from plain text beside a corpus's labels, against counts made by hand and by sets."""

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from etl.corpora.documents import Document, Mention, as_tables
from modelling.data.corpus import Corpus
from modelling.data.predictions import Predictions
from modelling.evaluation.alignment import Alignment
from modelling.evaluation.metrics import from_plain_text_counts
from modelling.mentions.interface import without_overlaps

TEXT = "abcdefghijklmnopqrstuvwxyz"
CUT = np.nan
LABELS = [
    (0, 2, "A"),
    (2, 4, "B"),
    (5, 8, "C"),
    (9, 10, "D"),
    (11, 12, "E"),
    (13, 14, "F"),
    (15, 16, "G"),
    (17, 18, None),
]
DETECTED = [
    (0, 2, {"A": 0.9}),
    (6, 8, {"C": 0.9}),
    (9, 10, {"X": 0.9}),
    (11, 12, {"X": 0.9, "E": CUT}),
    (13, 14, {"F": 0.1}),
    (15, 16, {"X": 0.8, "G": 0.2}),
    (17, 18, {"Y": 0.9}),
    (19, 20, {"A": 0.9}),
    (21, 22, {"Z": 0.9}),
    (23, 24, {}),
]


def aligned(labels, detected, labelling="all"):
    """Each argument has a list for each text. A candidate under 0.5 loses to NIL."""
    labelled = [
        Document(f"text {number}", TEXT, 1, [Mention(*label) for label in in_text])
        for number, in_text in enumerate(labels)
    ]
    found = [
        Document(str(number), TEXT, 1, [Mention(start, end, None) for start, end, _ in in_text])
        for number, in_text in enumerate(detected)
    ]
    lists = [scores for in_text in detected for _, _, scores in in_text]
    rows = [
        {"mention_id": mention, "entity": entity, "prior": score}
        for mention, scores in enumerate(lists)
        for entity, score in scores.items()
    ]
    documents, mentions, no_candidates = as_tables(found)
    corpus = Corpus(documents, mentions, pa.Table.from_pylist(rows, no_candidates.schema))
    score = corpus.lists.prior
    predictions = Predictions(corpus.lists, score, np.nan_to_num(score), np.full(len(lists), 0.5))
    return Alignment(Corpus(*as_tables(labelled)), corpus, predictions, labelling)


def test_each_mistake_has_its_cause():
    mistakes = aligned([[], LABELS], [[], DETECTED]).mistakes()
    assert set(mistakes["doc_id"].to_pylist()) == {"text 1"}
    columns = mistakes.select(["mention", "cause", "gold", "detected", "entity"]).to_pydict()
    assert list(zip(*columns.values(), strict=True)) == [
        ("cd", "missed", "B", None, None),
        ("fgh", "wrong span", "C", "gh", "C"),
        ("j", "detected, no candidate", "D", "j", "X"),
        ("l", "detected, cut in pre-ranking", "E", "l", "X"),
        ("n", "detected, answered NIL", "F", "n", None),
        ("p", "detected, outranked", "G", "p", "X"),
        ("r", "spurious", None, "r", "Y"),
        ("t", "spurious", None, "t", "A"),
        ("v", "spurious", None, "v", "Z"),
    ]


@pytest.mark.parametrize(
    ("labelling", "repeated", "new", "f1s"),
    [
        ("all", "spurious", "spurious", ["mention", "end_to_end", "document"]),
        ("first", "unlabelled", "spurious", ["document"]),
        ("some", "unlabelled", "unlabelled", []),
    ],
)
def test_a_link_with_no_label_is_wrong_only_if_the_corpus_can_tell(labelling, repeated, new, f1s):
    alignment = aligned([LABELS], [DETECTED], labelling)
    on_labels = ["right", "wrong span", *["wrong entity"] * 3, "spurious"]
    assert alignment.links()["outcome"].to_pylist() == [*on_labels, repeated, new]

    by_hand = {"mention": (4, 8, 7), "end_to_end": (1, 8, 7), "document": (2, 5, 7)}
    expected = {f"{level}_recall": right / gold for level, (right, _, gold) in by_hand.items()}
    for level in f1s:
        right, links, gold = by_hand[level]
        expected |= {f"{level}_precision": right / links, f"{level}_f1": 2 * right / (links + gold)}
    scores = from_plain_text_counts(alignment.counts().sum(axis=0), labelling)
    assert scores == pytest.approx(expected)


SPANS = st.tuples(st.integers(0, 6), st.integers(1, 3)).map(lambda pair: (pair[0], sum(pair)))
ANSWERS = st.dictionaries(SPANS, st.sampled_from(["A", "B", None]), max_size=6)


@given(st.lists(st.tuples(ANSWERS, ANSWERS), min_size=1, max_size=4))
def test_the_counts_are_those_of_sets_even_if_labels_overlap(texts):
    labels = [[(*span, entity) for span, entity in gold.items()] for gold, _ in texts]
    answers = [[(*span, found[span]) for span in without_overlaps(found)] for _, found in texts]
    detected = [
        [(start, end, {entity: 1.0} if entity else {}) for start, end, entity in in_text]
        for in_text in answers
    ]
    alignment = aligned(labels, detected)

    for counts, gold, found in zip(alignment.counts(), labels, answers, strict=True):
        for counted, part in zip(counts, (slice(0, 2), slice(0, 3), slice(2, 3)), strict=True):
            wanted = {label[part] for label in gold if label[2]}
            links = {link[part] for link in found if link[2]}
            assert counted.tolist() == [len(links & wanted), len(links), len(wanted)]
    right, _, label_count = alignment.counts().sum(axis=0)[1]
    assert alignment.mistakes()["gold"].drop_null().length() == label_count - right
