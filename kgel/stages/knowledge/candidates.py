"""A corpus in terms of entities: resolved labels, and candidates for every mention."""

from etl.knowledge.resolver import resolve
from kgel.candidates import candidates_for
from kgel.stages.artifact_io import knowledge_of, share_held_out, write_corpus
from kgel.stages.job import Job
from modelling.data.arrays import with_columns
from modelling.data.corpus import Corpus
from warehouse.schema import interim
from warehouse.schema import tables as t
from warehouse.store.artifacts import Artifact


def build(
    job: Job, corpus: Artifact, knowledge: list[Artifact], resolver: Artifact, dataset: str
) -> None:
    redirects, mentions = resolver.read(interim.REDIRECTS), corpus.read(t.MENTIONS)
    lists = candidates_for(mentions, corpus.read(t.CANDIDATES), redirects, knowledge_of(knowledge))
    mentions = with_columns(mentions, gold=resolve(mentions["gold"], redirects))
    write_corpus(job.out, Corpus(corpus.read(t.DOCUMENTS), mentions, lists), dataset)
    share_held_out(job.out, corpus)
    listed = len(lists["mention_id"].unique())
    job.notes["mentions_without_candidates"] = len(mentions) - listed
