"""Count how the training corpora use each name."""

from kgel.stages.artifact_io import corpus_in, knowledge_of
from kgel.stages.job import Job
from modelling.knowledge.name_statistics import NameCounter
from modelling.mentions.by_alias import alias_occurrences
from warehouse.schema import interim
from warehouse.store.artifacts import Artifact


def build(job: Job, knowledge: list[Artifact], training: list[Artifact]) -> None:
    """Write the counts from which link probabilities and shares of NIL are worked out."""
    store = knowledge_of(knowledge)
    counter = NameCounter()
    for corpus in map(corpus_in, training):
        counter.add(corpus, alias_occurrences(corpus.documents, store))
    job.out.write(interim.USAGE, interim.USAGE.of(counter.rows()))
