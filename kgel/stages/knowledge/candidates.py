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
    own_pages: Artifact | None,
    dataset: str,
    generator: ComponentConfig,
    is_training: bool,
) -> None:
    """Write the corpus. The `generator` gives candidates to the mentions that came with none.

    A training corpus gets them out of fold. If it lists its own, the generator's are kept beside.
    One that is made of a wiki's `own_pages` gets them as if the wiki lacked those pages.
    """
    resolved = resolved_corpus(corpus_in(corpus), resolver.read(interim.REDIRECTS))
    store = knowledge_of(knowledge)
    finder = generator.create(store.without(corpus_in(own_pages)) if own_pages else store)
    if is_training and not own_pages:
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
