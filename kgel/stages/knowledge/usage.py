"""Count how the training corpora use each name."""

from kgel.stages.artifact_io import corpus_in
from kgel.stages.job import Job
from modelling.knowledge.name_statistics import NameCounter
from warehouse.schema import interim
from warehouse.store.artifacts import Artifact


def build(job: Job, training: list[Artifact]) -> None:
    """Write the counts from which each name's share of NIL is worked out."""
    counter = NameCounter()
    for corpus in map(corpus_in, training):
        counter.add(corpus)
    job.out.write(interim.USAGE, interim.USAGE.of(counter.rows()))
