"""The stages that take a knowledge base from the exported model that a project starts from."""

from collections.abc import Iterator
from pathlib import Path

from kgel.config.settings import Project
from kgel.pipeline.dags import Dag
from kgel.pipeline.plan.knowledge import named_in
from kgel.pipeline.stage import Stage
from warehouse.schema import tables as t
from warehouse.schema.declaration import Table


def start_stages(project: Project, folder: Path) -> Iterator[Stage]:
    """Yield the stages that stand in for those of a project's own knowledge base."""
    yield part_stage(folder, "entities", "graph", t.ENTITIES)
    yield Stage(
        kind="start_aliases",
        name="aliases",
        dag="graph",
        doc="Join the starting model's aliases and the training corpora's.",
        inputs={"entities": "entities", "training": named_in(project)},
        settings={"folder": folder},
        views=(t.ALIASES,),
    )
    yield part_stage(folder, "triples", "graph", t.TRIPLES)
    yield part_stage(folder, "detector", "graph")
    yield part_stage(folder, "link_vectors", "graph")


def part_stage(folder: Path, part: str, dag: Dag, *views: Table) -> Stage:
    """Return the stage that copies the tables which the stage named `part` would have made."""
    return Stage(
        kind="start_part",
        name=part,
        dag=dag,
        doc=f"Take the {part.replace('_', ' ')} from the starting model.",
        settings={"folder": folder, "part": part},
        views=views,
    )
