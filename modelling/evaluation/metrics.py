"""Scores of a linker on a labelled corpus."""

from collections.abc import Iterable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from modelling.data.corpus import Corpus
from modelling.data.predictions import Predictions

RESAMPLES = 1000
BINS = 15


def is_correct(corpus: Corpus, predictions: Predictions) -> np.ndarray:
    """A NIL label with types needs any one of them."""
    correct = np.array(pc.equal(predictions.entity, corpus.mentions["gold"]).fill_null(False), bool)
    both_nil = np.flatnonzero(corpus.is_nil & (predictions.winner < 0))
    given, wanted = (c.take(both_nil) for c in (predictions.nil_type, corpus.mentions["nil_types"]))
    pairs = zip(given.to_pylist(), wanted.to_pylist(), strict=True)
    correct[both_nil] = [not types or name in types for name, types in pairs]
    return correct


def counts(corpus: Corpus, predictions: Predictions) -> np.ndarray:
    """A row for each document: its right answers, its answers and its mentions.

    NIL is an answer only in a corpus that has NIL labels.
    """
    columns = is_correct(corpus, predictions), (predictions.winner >= 0) | corpus.is_nil.any(), None
    size = len(corpus.documents)
    return np.stack([np.bincount(corpus.document, weights, size) for weights in columns], axis=1)


def from_counts(totals: np.ndarray) -> dict[str, np.ndarray]:
    """A mention with no answer lowers recall but not precision, so F1 is at least accuracy."""
    right, answered, mentions = np.moveaxis(totals, -1, 0)
    return {
        "accuracy": right / np.maximum(mentions, 1),
        "micro_f1": 2 * right / np.maximum(answered + mentions, 1),
    }


def micro_f1(answered: Iterable[tuple[Corpus, Predictions]]) -> float | None:
    """Over several corpora as one. None if there are none."""
    totals = [counts(corpus, predictions).sum(axis=0) for corpus, predictions in answered]
    return float(from_counts(np.sum(totals, axis=0))["micro_f1"]) if totals else None


def recall(corpus: Corpus, candidates: pa.Table) -> float:
    """The share of linked mentions that have their gold entity among `candidates`."""
    gold = corpus.mentions["gold"].take(candidates["mention_id"])
    found = candidates["mention_id"].filter(pc.equal(gold, candidates["entity"]))
    linked = int((~corpus.is_nil).sum())
    return len(found.unique()) / linked if linked else 1.0


def calibration_error(confidence: np.ndarray, correct: np.ndarray) -> float:
    """The mean gap between confidence and accuracy, over equally wide bins of confidence."""
    bins = np.minimum(confidence * BINS, BINS - 1).astype(np.int64)
    return float(np.abs(np.bincount(bins, confidence - correct)).sum() / max(len(correct), 1))


def measure(corpus: Corpus, predictions: Predictions) -> dict[str, float]:
    overall, scores = from_counts(counts(corpus, predictions).sum(axis=0)), predictions.scores()
    judged = (predictions.top >= 0) | predictions.nil_type.is_valid().to_numpy(zero_copy_only=False)
    return {name: float(value) for name, value in overall.items()} | {
        "candidate_recall": recall(corpus, corpus.candidates),
        "scored_recall": recall(corpus, scores.filter(scores["score"].is_valid())),
        "calibration_error": calibration_error(
            predictions.confidence[judged], is_correct(corpus, predictions)[judged]
        ),
    }


def bootstrap(corpus: Corpus, predictions: Predictions, seed: int) -> dict[str, np.ndarray]:
    """Each metric on resamples of the documents. The resamples do not depend on the answers."""
    per_document = counts(corpus, predictions)
    per_document = per_document[per_document[:, 2] > 0]
    random, size = np.random.RandomState(seed), len(per_document)  # Its stream never changes.
    totals = [per_document[random.randint(size, size=size)].sum(axis=0) for _ in range(RESAMPLES)]
    return from_counts(np.array(totals))
