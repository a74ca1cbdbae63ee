"""Make a graph of a wiki's page links. Those of training and held-out pages are not in it."""

from kgel.stages.job import Job
from warehouse.schema import interim
from warehouse.schema import tables as t
from warehouse.sql import pieces, scratch
from warehouse.store.artifacts import Artifact

RELATION = "links_to"
"""The graph's one relation, whose id is 0."""
_NODES = """
    CREATE TEMP TABLE nodes AS
    SELECT row_number() OVER (ORDER BY title) - 1 AS id, title AS name FROM roles
"""
_EDGES = """
    SELECT DISTINCT source.id AS head, 0 AS relation, target.id AS tail
    FROM links JOIN nodes source ON source.name = title JOIN nodes target ON target.name = entity
    WHERE role = 'other' AND title <> entity
    ORDER BY ALL
"""


def build(job: Job, links: Artifact) -> None:
    """Write a node for each article, and an edge for each pair that a link joins."""
    with scratch(
        job.work / "spill", roles=links.file(t.ROLES), links=links.file(interim.WIKI_LINKS)
    ) as db:
        db.execute(_NODES)
        job.out.stream(interim.NODES, pieces(db, "FROM nodes ORDER BY id"))
        job.out.stream(interim.EDGES, pieces(db, _EDGES))
    job.out.write(interim.RELATIONS, {"id": [0], "name": [RELATION]})
