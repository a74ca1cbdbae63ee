"""Put a corpus in terms of entities: resolved labels, and candidates for every mention."""

from kgel.stages.artifact_io import (
    corpus_in,
    knowledge_of,
    resolved_corpus,
    share_held_out,
    write_corpus,
)
from kgel.stages.job import Job
from modelling.candidates.lists import with_candidates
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
) -> None:
    """Write the corpus. The `generator` gives candidates to the mentions that came with none."""
    resolved = resolved_corpus(corpus_in(corpus), resolver.read(interim.REDIRECTS))
    complete = with_candidates(resolved, generator.create(knowledge_of(knowledge)))
    write_corpus(job.out, complete, dataset)
    share_held_out(job.out, corpus)
    with_any = len(complete.candidates["mention_id"].unique())
    job.notes["mentions_without_candidates"] = len(complete) - with_any
