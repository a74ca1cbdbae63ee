"""Score a packaged linker: every prediction, every candidate, and the metrics."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from kgel.stages.artifact_io import corpus_in
from kgel.stages.job import Job
from kgel_common.devices import pick_device
from modelling import model_files
from modelling.data.columns import with_columns
from modelling.data.corpus import Corpus
from modelling.data.predictions import Predictions
from modelling.evaluation import metrics
from warehouse.schema import scores as score_tables
from warehouse.store.artifacts import Artifact
from warehouse.store.files import digest

LABEL_HASH_DIGITS = 8
"""Hexadecimal digits that make the 32 bits of a seed."""


@dataclass(frozen=True)
class _Scores:
    """A model's metrics on one dataset."""

    labels: str
    """A hash of the dataset's labels. It seeds the resamples, so every model gets the same."""
    measured: dict[str, float]
    resampled: dict[str, np.ndarray]


def build(
    job: Job,
    package: Artifact,
    corpora: list[Artifact],
    model: str,
    seed: int,
    datasets: list[str],
    averages: dict[str, tuple[str, ...]],
) -> None:
    """Link each corpus, whose names are `datasets`, and write the results."""
    job.device = pick_device(job.wanted_device)
    linker = model_files.load(package.path, job.device).linker
    mention_rows = []
    candidate_rows = []
    scores = {}
    for dataset, corpus in zip(datasets, map(corpus_in, corpora), strict=True):
        predictions = linker.predict(corpus)
        mention_rows.append(_with_predictions(corpus, predictions))
        scored = predictions.scores()
        candidate_rows.append(with_columns(scored, dataset=pa.repeat(dataset, len(scored))))
        scores[dataset] = _scores(corpus, predictions)
    for name, members in averages.items():
        scores[name] = _mean([scores[member] for member in members])

    job.out.write(score_tables.PREDICTIONS, pa.concat_tables(mention_rows), model=model, seed=seed)
    job.out.write(
        score_tables.CANDIDATE_SCORES, pa.concat_tables(candidate_rows), model=model, seed=seed
    )
    job.out.write(score_tables.SEED_METRICS, _measured_table(scores), model=model, seed=seed)
    job.out.write(score_tables.BOOTSTRAP_METRICS, _resampled_table(scores), model=model, seed=seed)


def _with_predictions(corpus: Corpus, predictions: Predictions) -> pa.Table:
    return with_columns(
        corpus.mentions,
        entity=predictions.entity,
        confidence=predictions.confidence,
        nil_type=predictions.nil_type,
        correct=metrics.is_correct(corpus, predictions),
    )


def _scores(corpus: Corpus, predictions: Predictions) -> _Scores:
    labels = digest(corpus.mentions.select(["doc_id", "gold"]).to_pydict())[:LABEL_HASH_DIGITS]
    resampled = metrics.bootstrap(corpus, predictions, seed=int(labels, 16))
    return _Scores(labels, metrics.measure(corpus, predictions), resampled)


def _mean(members: list[_Scores]) -> _Scores:
    """Return the mean of several datasets' scores, resample by resample."""
    labels = digest([member.labels for member in members])[:LABEL_HASH_DIGITS]
    measured = {
        metric: float(np.mean([member.measured[metric] for member in members]))
        for metric in members[0].measured
    }
    resampled = {
        metric: np.mean([member.resampled[metric] for member in members], axis=0)
        for metric in members[0].resampled
    }
    return _Scores(labels, measured, resampled)


def _measured_table(scores_by_dataset: dict[str, _Scores]) -> pa.Table:
    rows = [
        {"dataset": dataset, "metric": metric, "value": value}
        for dataset, scores in scores_by_dataset.items()
        for metric, value in scores.measured.items()
    ]
    return score_tables.SEED_METRICS.of(rows)


def _resampled_table(scores_by_dataset: dict[str, _Scores]) -> pa.Table:
    rows = []
    for dataset, scores in scores_by_dataset.items():
        for metric, values in scores.resampled.items():
            row = {"dataset": dataset, "metric": metric, "labels": scores.labels}
            rows += [row | {"resample": n, "value": v} for n, v in enumerate(values.tolist())]
    return score_tables.BOOTSTRAP_METRICS.of(rows)
