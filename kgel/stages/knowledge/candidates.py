"""Put a corpus in terms of entities: resolved labels, and candidates for every mention."""

from kgel.stages.artifact_io import (
    corpus_in,
    knowledge_of,
    resolved_corpus,
    share_held_out,
    write_corpus,
)
from kgel.stages.job import Job
from modelling.candidates.lists import generated_out_of_fold, with_candidates, with_generated
from modelling.components import ComponentConfig
from warehouse.schema import interim
from warehouse.store.artifacts import Artifact


def build(
    job: Job,
    corpus: Artifact,
    knowledge: list[Artifact],
    resolver: Artifact,
    dataset: str,
    generator: ComponentConfig,
    is_training: bool,
) -> None:
    """Write the corpus. The `generator` gives candidates to the mentions that came with none.

    A training corpus gets them out of fold. If it lists its own, the generator's are kept beside.
    """
    resolved = resolved_corpus(corpus_in(corpus), resolver.read(interim.REDIRECTS))
    finder = generator.create(knowledge_of(knowledge))
    if is_training:
        found = generated_out_of_fold(resolved, finder)
        complete = with_generated(resolved, found)
        if len(resolved.candidates):
            job.out.write(interim.GENERATED, with_generated(resolved.unlisted(), found).candidates)
    else:
        complete = with_candidates(resolved, finder)
    write_corpus(job.out, complete, dataset)
    share_held_out(job.out, corpus)
    with_any = len(complete.candidates["mention_id"].unique())
    job.notes["mentions_without_candidates"] = len(complete) - with_any
