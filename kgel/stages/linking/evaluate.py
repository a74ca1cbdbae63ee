"""Score a packaged linker on each corpus: with its spans given, and from its plain text."""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from kgel.predictor import Predictor
from kgel.stages.artifact_io import corpus_in
from kgel.stages.job import Job
from kgel.stages.linking import plain_text
from modelling import model_files
from modelling.candidates.interface import CandidateGenerator
from modelling.candidates.lists import with_candidates
from modelling.components import ComponentConfig
from modelling.data.columns import with_columns
from modelling.data.corpus import Corpus
from modelling.evaluation import metrics
from modelling.evaluation.labelling import MAIN_METRIC, Labelling
from warehouse.schema import scores as score_tables
from warehouse.schema.declaration import Table
from warehouse.store.artifacts import Artifact
from warehouse.store.files import digest

LABEL_HASH_DIGITS = 8
"""Hexadecimal digits that make the 32 bits of a seed."""
RESAMPLED_ON_PLAIN_TEXT = ("mention_f1", *MAIN_METRIC.values())
"""The scores that get intervals. Each costs a thousand rows for each seed and corpus."""


@dataclass(frozen=True)
class _Score:
    """A model's value of one metric on one dataset."""

    value: float
    labels: str = ""
    """A hash of the dataset's labels. It seeds the resamples, so every model gets the same."""
    resampled: np.ndarray | None = None


_Scores = dict[str, _Score]
"""By metric."""


def build(
    job: Job,
    package: Artifact,
    corpora: list[Artifact],
    model: str,
    seed: int,
    datasets: list[str],
    labellings: list[Labelling],
    detector: ComponentConfig,
    averages: dict[str, tuple[str, ...]],
) -> None:
    """Link each corpus, whose names are `datasets`, and write the results.

    The `detector` is the package's own. As a setting, it brings any files that it has into the key.
    """
    packaged = model_files.load(package.path, job.wanted_device)
    evaluation = _Evaluation(Predictor(packaged, detector, job.wanted_device))
    scores = {}
    with job.recording_device_of(evaluation.predictor):
        for dataset, artifact, labelling in zip(datasets, corpora, labellings, strict=True):
            corpus = corpus_in(artifact)
            scores[dataset] = evaluation.with_spans_given(dataset, corpus)
            if plain_text.has_links(corpus):
                scores[dataset] |= evaluation.from_plain_text(dataset, corpus, labelling)
    for name, members in averages.items():
        scores[name] = _mean([scores[member] for member in members])

    evaluation.parts[score_tables.SEED_METRICS] = [_measured_table(scores)]
    evaluation.parts[score_tables.BOOTSTRAP_METRICS] = [_resampled_table(scores)]
    for table in score_tables.VIEWS:
        rows = pa.concat_tables(evaluation.parts[table] or [table.of([])])
        job.out.write(table, rows, model=model, seed=seed)


class _Evaluation:
    """Scores one model on corpus after corpus, and gathers the rows of its answers."""

    def __init__(self, predictor: Predictor) -> None:
        self.predictor = predictor
        self.parts: dict[Table, list[pa.Table]] = defaultdict(list)

    def with_spans_given(self, dataset: str, corpus: Corpus) -> _Scores:
        """Rank the candidates of a corpus's labelled mentions, and return the scores."""
        predictions = self.predictor.model.linker.predict(corpus)
        answers = with_columns(
            corpus.mentions,
            entity=predictions.entity,
            confidence=predictions.confidence,
            nil_type=predictions.nil_type,
            correct=metrics.is_correct(corpus, predictions),
        )
        self._add(score_tables.PREDICTIONS, dataset, answers)
        self._add(score_tables.CANDIDATE_SCORES, dataset, predictions.scores())

        labels = _short_hash(corpus.mentions.select(["doc_id", "gold"]).to_pydict())
        resampled = metrics.bootstrap(corpus, predictions, seed=int(labels, 16))
        return {
            metric: _Score(value, labels, resampled.get(metric))
            for metric, value in metrics.measure(corpus, predictions).items()
        }

    def from_plain_text(self, dataset: str, corpus: Corpus, labelling: Labelling) -> _Scores:
        """Link a corpus's texts as `Linker` would, and return the scores that it supports."""
        counts = []
        for alignment in plain_text.alignments(corpus, self.predictor, labelling):
            counts.append(alignment.counts())
            self._add(score_tables.PLAIN_TEXT_LINKS, dataset, alignment.links())
            self._add(score_tables.PLAIN_TEXT_MISTAKES, dataset, alignment.mistakes())
        per_document = np.concatenate(counts)

        # Documents with no label count here, and so do the labels' spans.
        labelled = corpus.mentions.select(["doc_id", "start_offset", "end_offset", "gold"])
        labels = _short_hash([corpus.documents["doc_id"].to_pylist(), labelled.to_pydict()])
        totals = metrics.resampled_totals(per_document, seed=int(labels, 16))
        resampled = metrics.from_plain_text_counts(totals, labelling)
        measured = metrics.from_plain_text_counts(per_document.sum(axis=0), labelling)
        scores = {"generator_recall": _Score(_recall_of(self.predictor.model.generator, corpus))}
        for metric, value in measured.items():
            kept = resampled[metric] if metric in RESAMPLED_ON_PLAIN_TEXT else None
            scores[metric] = _Score(float(value), labels, kept)
        return scores

    def _add(self, table: Table, dataset: str, rows: pa.Table) -> None:
        self.parts[table].append(with_columns(rows, dataset=pa.repeat(dataset, len(rows))))


def _recall_of(generator: CandidateGenerator, corpus: Corpus) -> float:
    """Return the recall of a generator's own candidates for a corpus's labelled mentions."""
    if pc.any(corpus.mentions["listed"]).as_py():
        corpus = with_candidates(corpus.unlisted(), generator)
    return metrics.recall(corpus, corpus.candidates)


def _short_hash(value: object) -> str:
    return digest(value)[:LABEL_HASH_DIGITS]


def _mean(members: list[_Scores]) -> _Scores:
    """Return the mean of each metric that all these datasets have, resample by resample."""
    means = {}
    for metric in set.intersection(*map(set, members)):
        scores = [member[metric] for member in members]
        resamples = [score.resampled for score in scores if score.resampled is not None]
        means[metric] = _Score(
            float(np.mean([score.value for score in scores])),
            _short_hash([score.labels for score in scores]),
            np.mean(resamples, axis=0) if resamples else None,
        )
    return means


def _measured_table(scores_by_dataset: dict[str, _Scores]) -> pa.Table:
    rows = [
        {"dataset": dataset, "metric": metric, "value": score.value}
        for dataset, scores in scores_by_dataset.items()
        for metric, score in scores.items()
    ]
    return score_tables.SEED_METRICS.of(rows)


def _resampled_table(scores_by_dataset: dict[str, _Scores]) -> pa.Table:
    rows = []
    for dataset, scores in scores_by_dataset.items():
        for metric, score in scores.items():
            row = {"dataset": dataset, "metric": metric, "labels": score.labels}
            values = [] if score.resampled is None else score.resampled.tolist()
            rows += [row | {"resample": n, "value": v} for n, v in enumerate(values)]
    return score_tables.BOOTSTRAP_METRICS.of(rows)
