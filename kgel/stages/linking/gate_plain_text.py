"""Score a packaged model for promotion from plain text, with its own detector and aliases."""

from collections import defaultdict

import numpy as np

from kgel.predictor import Predictor
from kgel.stages.job import Job
from kgel.stages.linking import plain_text
from kgel.stages.linking.gate_corpus import corpora_in
from modelling import model_files
from modelling.evaluation import metrics
from modelling.evaluation.labelling import MAIN_METRIC, Labelling
from warehouse.schema import scores as score_tables
from warehouse.store.artifacts import Artifact


def build(job: Job, package: Artifact, corpora: Artifact, labellings: list[Labelling]) -> None:
    """Write one score for each way in which the corpora are labelled, over all that are so."""
    model = model_files.load(package.path, job.wanted_device)
    predictor = Predictor(model, model.card.mentions, job.wanted_device)
    counts: dict[Labelling, list[np.ndarray]] = defaultdict(list)
    with job.recording_device_of(predictor):
        for number, corpus in corpora_in(corpora).items():
            if plain_text.has_links(corpus):
                for alignment in plain_text.alignments(corpus, predictor, labellings[number]):
                    counts[alignment.labelling].append(alignment.counts().sum(axis=0))

    scores = {}
    for labelling, of_batches in counts.items():
        metric = MAIN_METRIC[labelling]
        measured = metrics.from_plain_text_counts(np.sum(of_batches, axis=0), labelling)
        scores[metric] = float(measured[metric])
    rows = {"metric": list(scores), "value": list(scores.values())}
    job.out.write(score_tables.GATE_PLAIN_TEXT_SCORES, rows)
    job.notes |= scores
