"""Map titles to articles and Wikidata items."""

from collections import Counter

import pyarrow.compute as pc

from etl.knowledge.resolver import with_mappings
from kgel.config.settings import Mapping
from kgel.stages.job import Job
from kgel.stages.sources.title_mapper import map_with
from modelling.data.columns import with_columns
from warehouse.schema import interim
from warehouse.schema import tables as t
from warehouse.store.artifacts import Artifact
from warehouse.store.files import digest


def build(job: Job, titles: Artifact, mapping: Mapping) -> None:
    """Write the mappings of the knowledge base's titles, and the redirects among all titles."""
    asked = titles.read(interim.TITLES)
    # Each wiki has one cache, which outlasts this stage's key.
    cache = job.shared / f"crawl-{digest([mapping.api, mapping.site])[:12]}.sqlite"
    mappings = map_with(
        mapping, asked["title"].to_pylist(), cache, job.fresh_since, job.read_log, job.report
    )
    # A vocabulary's id takes a QID from its mapping, but stays the entity that it is.
    entities = pc.if_else(asked["is_id"], mappings["title"], mappings["entity"])
    mappings = with_columns(mappings, entity=entities)
    # An alias may name its entity by a redirect, which the records do not list.
    entities = mappings["entity"].filter(asked["known"]).unique()
    is_alias_target = pc.and_(asked["has_alias"], pc.is_in(mappings["entity"], entities))
    known = mappings.filter(pc.or_(asked["known"], is_alias_target))
    job.out.write(t.MAPPINGS, known)
    job.out.write(interim.REDIRECTS, with_mappings(titles.read(interim.REDIRECTS), mappings))
    job.notes |= Counter(known["status"].to_pylist())
