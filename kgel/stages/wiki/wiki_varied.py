"""Make a corpus of a wiki's training pages, rewritten to be like other text."""

import numpy as np

from kgel.stages.artifact_io import corpus_in
from kgel.stages.job import Job
from modelling.training.variation import varied
from warehouse.schema import tables as t
from warehouse.store.artifacts import Artifact


def build(job: Job, pages: Artifact) -> None:
    """Write the varied pieces of the corpus `pages`. Their candidates are found later."""
    documents, mentions = varied(corpus_in(pages))
    job.out.write(t.DOCUMENTS, documents, dataset="")
    mentions = mentions.append_column("mention_id", [np.arange(len(mentions))])
    job.out.write(t.MENTIONS, mentions, dataset="", listed=False, nil_types=None)
    job.out.stream(t.CANDIDATES, [])
