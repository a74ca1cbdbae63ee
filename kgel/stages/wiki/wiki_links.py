"""Infer the redirects that a partial dump lacks, and lead the links through them."""

import numpy as np
import pyarrow as pa

from kgel.stages.job import Job
from modelling.data.columns import with_columns
from modelling.knowledge.link_table import LinkVectors
from warehouse.schema import interim
from warehouse.schema import tables as t
from warehouse.sql import pieces, scratch
from warehouse.store.artifacts import Artifact

MIN_SHARE = 0.5
"""Of the links that have the title as their anchor and lead elsewhere, the entity has so many."""
MIN_SIMILARITY = 0.6
"""The contexts of a town and of its football club are less alike than this."""
ACRONYM_LEAD = 5
"""An acronym may be up to so many times as much linked as its long form, and still be merged."""
_PAIRS = f"""
    WITH uses AS (
        SELECT anchor, entity, count(DISTINCT title) AS links FROM links WHERE role = 'other'
        GROUP BY ALL
    ),
    targets AS (
        SELECT entity, sum(links) AS links, arg_max(anchor, (links, anchor)) AS usual_anchor
        FROM uses GROUP BY entity
    ),
    elsewhere AS (
        SELECT
            own.entity AS title, uses.entity, uses.links, own.links / other.links AS lead,
            other.entity IN (SELECT title FROM roles WHERE role <> 'missing') AS has_page
        FROM targets own
        JOIN roles ON roles.title = own.entity AND role = 'missing'
        JOIN uses ON anchor = own.usual_anchor AND uses.entity <> own.entity
        JOIN targets other ON other.entity = uses.entity
        WHERE lower(anchor) = lower(replace(own.entity, '_', ' '))
        QUALIFY uses.links >= {MIN_SHARE} * sum(uses.links) OVER (PARTITION BY own.entity)
    ),
    likely AS (
        FROM elsewhere
        WHERE getvariable('is_wanted')
            AND lead < if(regexp_full_match(title, '\\p{{Lu}}+'), {ACRONYM_LEAD}, 1)
    )
    -- A page keeps its title. Of two titles with none, the more linked stays.
    SELECT title, entity, links FROM likely WHERE has_page OR lead <= 1
    UNION ALL
    SELECT entity, title, links FROM likely WHERE NOT has_page AND lead > 1
"""
_CHOSEN = f"""
    CREATE TEMP TABLE inferred AS
    WITH alike AS (
        FROM pairs WHERE similarity >= {MIN_SIMILARITY}
        QUALIFY row_number() OVER (PARTITION BY title ORDER BY similarity DESC, entity) = 1
    )
    FROM alike WHERE entity NOT IN (SELECT title FROM alike)  -- A chain drifts from its subject.
"""
_LINKS = """
    SELECT links.* REPLACE (coalesce(inferred.entity, links.entity) AS entity)
    FROM links LEFT JOIN inferred ON inferred.title = links.entity
    ORDER BY links.title, start_offset
"""


def build(job: Job, links: Artifact, vectors: Artifact, is_wanted: bool) -> None:
    """Write the redirects, and the roles and the links as they are after those.

    A title with no page, such as `GMT`, is taken for a redirect if editors also pipe that very
    name to a better linked entity, and the two are linked in like contexts.
    """
    with scratch(
        job.work / "spill", roles=links.file(t.ROLES), links=links.file(interim.WIKI_LINKS)
    ) as db:
        db.execute("SET VARIABLE is_wanted = ?", [is_wanted])
        db.register("pairs", _with_similarity(db.sql(_PAIRS).to_arrow_table(), vectors))
        db.execute(_CHOSEN)
        job.out.write(t.INFERRED_REDIRECTS, db.sql("FROM inferred").to_arrow_table())
        kept = "FROM roles ANTI JOIN inferred USING (title) ORDER BY title"
        job.out.stream(t.ROLES, pieces(db, kept))
        job.out.stream(interim.WIKI_LINKS, pieces(db, _LINKS))


def _with_similarity(pairs: pa.Table, vectors: Artifact) -> pa.Table:
    """Return pairs of a title and an entity with the cosine of their link vectors."""
    both = pa.chunked_array([*pairs["title"].chunks, *pairs["entity"].chunks], pa.string())
    table = LinkVectors(
        vectors.read(interim.TERM_VECTORS), vectors.read(interim.LINK_VECTORS), both
    )
    of_title, of_entity = np.split(table.of(np.arange(len(both))), 2)
    return with_columns(pairs, similarity=np.vecdot(of_title, of_entity))
