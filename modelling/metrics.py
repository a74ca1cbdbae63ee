"""Scores of a linker on a labelled corpus."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from modelling.corpus import Corpus

RESAMPLES = 1000


def is_correct(corpus: Corpus, chosen: pa.ChunkedArray) -> np.ndarray:
    return np.array(pc.equal(chosen, corpus.mentions["gold"]).fill_null(False), bool)


def counts(corpus: Corpus, chosen: pa.ChunkedArray) -> np.ndarray:
    """A row for each document: its right answers, its answers and its mentions."""
    columns = is_correct(corpus, chosen), np.array(chosen.is_valid()), None
    size = len(corpus.documents)
    return np.stack([np.bincount(corpus.document, weights, size) for weights in columns], axis=1)


def from_counts(totals: np.ndarray) -> dict[str, np.ndarray]:
    """A mention with no answer lowers recall but not precision, so F1 is at least accuracy."""
    right, answered, mentions = np.moveaxis(totals, -1, 0)
    return {
        "accuracy": right / np.maximum(mentions, 1),
        "micro_f1": 2 * right / np.maximum(answered + mentions, 1),
    }


def recall(corpus: Corpus, candidates: pa.Table) -> float:
    """The share of mentions that have their gold entity among `candidates`."""
    gold = corpus.mentions["gold"].take(candidates["mention_id"])
    found = candidates["mention_id"].filter(pc.equal(gold, candidates["entity"]))
    return len(found.unique()) / max(len(corpus), 1)


def measure(corpus: Corpus, scores: pa.Table, chosen: pa.ChunkedArray) -> dict[str, float]:
    overall = from_counts(counts(corpus, chosen).sum(axis=0))
    return {name: float(value) for name, value in overall.items()} | {
        "candidate_recall": recall(corpus, corpus.candidates),
        "scored_recall": recall(corpus, scores.filter(scores["score"].is_valid())),
    }


def bootstrap(corpus: Corpus, chosen: pa.ChunkedArray, seed: int) -> dict[str, np.ndarray]:
    """Each metric on resamples of the documents. The resamples do not depend on `chosen`."""
    per_document = counts(corpus, chosen)
    per_document = per_document[per_document[:, 2] > 0]
    random, size = np.random.RandomState(seed), len(per_document)  # Its stream never changes.
    totals = [per_document[random.randint(size, size=size)].sum(axis=0) for _ in range(RESAMPLES)]
    return from_counts(np.array(totals))
