"""Count how the training corpora use each name."""

from kgel.job import Job
from kgel.stages._tables import corpus_in, knowledge_of
from modelling.spotting import aliases_in
from modelling.usage import count_uses
from warehouse import interim
from warehouse.artifacts import Artifact


def build(job: Job, knowledge: list[Artifact], training: list[Artifact]) -> None:
    known, corpora = knowledge_of(knowledge), list(map(corpus_in, training))
    found = [aliases_in(corpus.documents, known) for corpus in corpora]
    job.out.write(interim.USAGE, interim.USAGE.of(count_uses(corpora, found)))
