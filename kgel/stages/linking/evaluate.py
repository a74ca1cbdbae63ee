"""Score a packaged linker: every prediction, every candidate, and the metrics."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from kgel.stages.artifact_io import corpus_in
from kgel.stages.job import Job
from kgel_common.devices import pick_device
from modelling.data.arrays import with_columns
from modelling.evaluation import metrics
from modelling.model_files import load
from warehouse.schema import tables as t
from warehouse.store.artifacts import Artifact
from warehouse.store.files import digest


@dataclass(frozen=True)
class _Scores:
    labels: str
    """Stands for the corpus. It also seeds the resamples, so every model gets the same."""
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
    job.device = pick_device(job.wanted_device)
    linker, _ = load(package.path, job.device)
    predictions, candidates, scores = [], [], {}
    for dataset, corpus in zip(datasets, map(corpus_in, corpora), strict=True):
        answers = linker.predict(corpus)
        said = {name: getattr(answers, name) for name in ("entity", "confidence", "nil_type")}
        correct = metrics.is_correct(corpus, answers)
        predictions.append(with_columns(corpus.mentions, **said, correct=correct))
        scored = answers.scores()
        candidates.append(scored.append_column("dataset", pa.repeat(dataset, len(scored))))
        labels = digest(corpus.mentions.select(["doc_id", "gold"]).to_pydict())[:8]
        resampled = metrics.bootstrap(corpus, answers, seed=int(labels, 16))
        scores[dataset] = _Scores(labels, metrics.measure(corpus, answers), resampled)
    for name, members in averages.items():
        scores[name] = _mean([scores[member] for member in members])

    measured = [
        {"dataset": dataset, "metric": metric, "value": value}
        for dataset, some in scores.items()
        for metric, value in some.measured.items()
    ]
    resamples = [
        {
            "dataset": dataset,
            "metric": metric,
            "labels": some.labels,
            "resample": at,
            "value": value,
        }
        for dataset, some in scores.items()
        for metric, values in some.resampled.items()
        for at, value in enumerate(values.tolist())
    ]
    for table, rows in (
        (t.PREDICTIONS, pa.concat_tables(predictions)),
        (t.CANDIDATE_SCORES, pa.concat_tables(candidates)),
        (t.SEED_METRICS, t.SEED_METRICS.of(measured)),
        (t.BOOTSTRAP_METRICS, t.BOOTSTRAP_METRICS.of(resamples)),
    ):
        job.out.write(table, rows, model=model, seed=seed)


def _mean(members: list[_Scores]) -> _Scores:
    first = members[0]
    return _Scores(
        labels=digest([some.labels for some in members])[:8],
        measured={
            m: float(np.mean([some.measured[m] for some in members])) for m in first.measured
        },
        resampled={m: np.mean([some.resampled[m] for some in members], 0) for m in first.resampled},
    )
