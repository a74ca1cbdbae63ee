"""Count how the training corpora use each name."""

from kgel.stages.artifact_io import corpus_in, knowledge_of
from kgel.stages.job import Job
from modelling.knowledge.name_statistics import count_uses
from modelling.mentions.by_alias import aliases_in
from warehouse.schema import interim
from warehouse.store.artifacts import Artifact


def build(job: Job, knowledge: list[Artifact], training: list[Artifact]) -> None:
    known, corpora = knowledge_of(knowledge), list(map(corpus_in, training))
    found = [aliases_in(corpus.documents, known) for corpus in corpora]
    job.out.write(interim.USAGE, interim.USAGE.of(count_uses(corpora, found)))
