"""A corpus in terms of entities: resolved labels, and candidates for every mention."""

import pyarrow as pa
import pyarrow.compute as pc

from etl import resolve
from kgel.job import Job
from kgel.stages._tables import redirects_in
from modelling.aliases import AliasIndex
from warehouse import tables as t
from warehouse.artifacts import Artifact
from warehouse.sql import scratch


def build(
    job: Job, corpus: Artifact, aliases: Artifact, mappings: Artifact | None, dataset: str
) -> None:
    redirects, mentions = redirects_in(mappings), corpus.read(t.MENTIONS)
    listed = resolve.resolved(corpus.read(t.CANDIDATES), "entity", redirects)
    lists = [listed.select(["mention_id", "rank", "entity", "prior"])]
    if len(unlisted := mentions.filter(~pc.field("listed"))):
        ids, names = (unlisted[column].to_pylist() for column in ("mention_id", "mention"))
        lists.append(AliasIndex(aliases.read(t.ALIASES)).candidates(ids, names))
    with scratch(job.work / "spill") as db:
        candidates = resolve.candidates(db, pa.concat_tables(lists))

    gold = resolve.resolve(mentions["gold"], redirects)
    job.out.write(t.DOCUMENTS, corpus.read(t.DOCUMENTS), dataset=dataset)
    job.out.write(t.MENTIONS, mentions, dataset=dataset, gold=gold)
    job.out.write(t.CANDIDATES, candidates, dataset=dataset)
    job.notes["mentions_without_candidates"] = len(mentions) - len(
        candidates["mention_id"].unique()
    )
