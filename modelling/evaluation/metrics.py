"""Scores of a linker on a labelled corpus."""

from collections.abc import Iterable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from modelling.data.corpus import Corpus
from modelling.data.predictions import Predictions
from modelling.evaluation.labelling import LEVELS, LEVELS_WITH_PRECISION, Labelling

RESAMPLES = 1000
"""Of the bootstrap. That leaves 25 beyond each end of a 95% interval."""
CALIBRATION_BINS = 15
"""As is usual for the expected calibration error."""


def is_correct(corpus: Corpus, predictions: Predictions) -> np.ndarray:
    """Return whether each mention's answer is right. A NIL label with types needs one of them."""
    is_gold_entity = pc.equal(predictions.entity, corpus.mentions["gold"]).fill_null(False)
    correct = np.array(is_gold_entity, bool)
    both_nil = np.flatnonzero(corpus.is_nil & (predictions.winner < 0))
    predicted = predictions.nil_type.take(both_nil).to_pylist()
    labelled = corpus.mentions["nil_types"].take(both_nil).to_pylist()
    pairs = zip(predicted, labelled, strict=True)
    correct[both_nil] = [not types or nil_type in types for nil_type, types in pairs]
    return correct


def counts(corpus: Corpus, predictions: Predictions) -> np.ndarray:
    """Return each document's number of right answers, of answers and of mentions, [documents, 3].

    NIL is an answer only in a corpus that has NIL labels.
    """
    size = len(corpus.documents)
    is_answered = (predictions.winner >= 0) | corpus.is_nil.any()
    right = np.bincount(corpus.document, is_correct(corpus, predictions), size)
    answered = np.bincount(corpus.document, is_answered, size)
    mentions = np.bincount(corpus.document, minlength=size)
    return np.stack([right, answered, mentions], axis=1)


def from_counts(totals: np.ndarray) -> dict[str, np.ndarray]:
    """Return accuracy and micro F1, from sums of `counts` of shape [..., 3].

    A mention with no answer lowers recall but not precision, so F1 is at least accuracy.
    """
    right, answered, mentions = np.moveaxis(totals, -1, 0)
    return {
        "accuracy": right / np.maximum(mentions, 1),
        "micro_f1": 2 * right / np.maximum(answered + mentions, 1),
    }


def micro_f1(predicted: Iterable[tuple[Corpus, Predictions]]) -> float | None:
    """Return the micro F1 of several corpora taken as one, or None if there are none."""
    totals = [counts(corpus, predictions).sum(axis=0) for corpus, predictions in predicted]
    return float(from_counts(np.sum(totals, axis=0))["micro_f1"]) if totals else None


def recall(corpus: Corpus, candidates: pa.Table) -> float:
    """Return the share of mentions, NIL apart, that have their gold entity among `candidates`."""
    gold = corpus.mentions["gold"].take(candidates["mention_id"])
    found = candidates["mention_id"].filter(pc.equal(gold, candidates["entity"]))
    linked = int((~corpus.is_nil).sum())
    return len(found.unique()) / linked if linked else 1.0


def calibration_error(confidence: np.ndarray, correct: np.ndarray) -> float:
    """Return the mean gap between confidence and accuracy, over equally wide bins of confidence."""
    bins = np.minimum(confidence * CALIBRATION_BINS, CALIBRATION_BINS - 1).astype(np.int64)
    gaps = np.abs(np.bincount(bins, confidence - correct))
    return float(gaps.sum() / max(len(correct), 1))


def measure(corpus: Corpus, predictions: Predictions) -> dict[str, float]:
    """Return every metric of the given spans, by name."""
    overall = from_counts(counts(corpus, predictions).sum(axis=0))
    scores = predictions.scores()
    # A mention with no candidates and no type is NIL for certain, which says nothing of the model.
    is_judged = (predictions.top >= 0) | np.array(predictions.nil_type.is_valid(), bool)
    correct = is_correct(corpus, predictions)
    return {name: float(value) for name, value in overall.items()} | {
        "candidate_recall": recall(corpus, corpus.candidates),
        "scored_recall": recall(corpus, scores.filter(scores["score"].is_valid())),
        "calibration_error": calibration_error(
            predictions.confidence[is_judged], correct[is_judged]
        ),
    }


def bootstrap(corpus: Corpus, predictions: Predictions, seed: int) -> dict[str, np.ndarray]:
    """Return accuracy and micro F1 on resamples of the documents, each [RESAMPLES].

    The resamples depend on the seed and not on the predictions, so models can be compared in pairs.
    """
    per_document = counts(corpus, predictions)
    _, _, mentions = per_document.T
    per_document = per_document[mentions > 0]
    return from_counts(resampled_totals(per_document, seed))


def resampled_totals(per_document: np.ndarray, seed: int) -> np.ndarray:
    """Return the sum of each resample of counts [documents, ...], as [RESAMPLES, ...]."""
    size = len(per_document)
    random = np.random.RandomState(seed)  # Unlike a Generator's, its stream is never to change.
    totals = [per_document[random.randint(size, size=size)].sum(axis=0) for _ in range(RESAMPLES)]
    return np.array(totals)


def from_plain_text_counts(totals: np.ndarray, labelling: Labelling) -> dict[str, np.ndarray]:
    """Return the scores that a corpus supports, from sums of `Alignment.counts`."""
    scores = {}
    for level, counted in zip(LEVELS, np.moveaxis(totals, -2, 0), strict=True):
        right, links, labels = np.moveaxis(counted, -1, 0)
        scores[f"{level}_recall"] = right / np.maximum(labels, 1)
        if level in LEVELS_WITH_PRECISION[labelling]:
            scores[f"{level}_precision"] = right / np.maximum(links, 1)
            scores[f"{level}_f1"] = 2 * right / np.maximum(links + labels, 1)
    return scores
