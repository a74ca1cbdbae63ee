"""Score a packaged model for promotion. Its candidates come from its own knowledge base."""

import pyarrow as pa
import pyarrow.compute as pc

from kgel.candidates import candidates_for
from kgel.stages.artifact_io import corpus_in
from kgel.stages.job import Job
from kgel_common.devices import pick_device
from modelling.data.arrays import with_columns
from modelling.data.corpus import Corpus
from modelling.evaluation import metrics
from modelling.model_files import load
from warehouse.schema import interim
from warehouse.store.artifacts import Artifact


def build(job: Job, package: Artifact, corpora: Artifact, uses_lists: bool) -> None:
    """Without `uses_lists`, a corpus's own lists are ignored, as users' texts have none."""
    job.device = pick_device(job.wanted_device)
    linker, knowledge = load(package.path, job.device)
    redirects = knowledge.table(interim.REDIRECTS.name) or interim.REDIRECTS.of([])
    whole = corpus_in(corpora)
    correct = 0
    for dataset in whole.mentions["dataset"].unique():
        is_own = pc.field("dataset") == dataset
        mentions = whole.mentions.filter(is_own)
        listed = whole.candidates.filter(is_own)
        if not uses_lists:
            mentions = with_columns(mentions, listed=pa.repeat(False, len(mentions)))
            listed = listed.slice(0, 0)
        lists = candidates_for(mentions, listed, redirects, knowledge)
        corpus = Corpus(whole.documents.filter(is_own), mentions, lists)
        correct += int(metrics.is_correct(corpus, linker.predict(corpus)).sum())
    job.out.write(interim.GATE_SCORES, {"mentions": [len(whole)], "correct": [correct]})
    job.notes["accuracy"] = correct / len(whole)
