"""The stages that read the project's own files."""

from collections.abc import Iterator

from etl.corpora.formats import FORMATS
from etl.io.tables.options import NO_OPTIONS
from kgel.config.settings import Project
from kgel.pipeline.plan.helpers import stage_names
from kgel.pipeline.stage import Stage
from warehouse.schema import tables as t


def corpus_stages(project: Project) -> Iterator[Stage]:
    """Yield the stage that reads each corpus."""
    for name, corpus in project.corpora.items():
        yield Stage(
            kind="corpus",
            name=f"corpus_{name}",
            dag="graph",
            doc=f"Read the corpus {name}.",
            settings={
                "corpus": corpus,
                "labelled": corpus.role != "unlabelled",
                "holds_out": name in project.training and name in project.promotion_corpora,
            },
            dataset=name,
            components=tuple(FORMATS),
        )


def file_stages(project: Project) -> Iterator[Stage]:
    """Yield the stages that read a knowledge base from files, and map its titles."""
    files = project.knowledge_base
    yield Stage(
        kind="knowledge_base",
        name="knowledge_base",
        dag="graph",
        doc="Read the entity records and the alias table.",
        settings={"files": files},
    )

    # Test candidates and training labels join the knowledge base only if no file defines it.
    if files.entities or files.aliases:
        inside = project.corpora_for("train", "validation")
        training = []
    else:
        inside = project.corpora_for("train", "validation", "test")
        training = project.corpora_for("train")
    yield Stage(
        kind="titles",
        name="titles",
        dag="graph",
        doc="List the titles of the knowledge base and of the corpora.",
        inputs={
            "base": "knowledge_base",
            "inside": stage_names("corpus", inside),
            "outside": stage_names("corpus", sorted(set(project.corpora) - set(inside))),
            "training": stage_names("corpus", training),
        },
    )

    mapping = project.mapping
    if mapping.has_source:
        yield Stage(
            kind="mappings",
            name="mappings",
            dag="graph",
            doc="Map each title to its article and Wikidata item.",
            inputs={"titles": "titles"},
            settings={"mapping": mapping},
            views=(t.MAPPINGS,),
            refresh_days=mapping.refresh_days if mapping.url else None,
        )


def import_stages(project: Project) -> Iterator[Stage]:
    """Yield the stage that reads each source of triples in `[graph.sources]`."""
    for name, path in project.graph.sources.items():
        options = project.graph.tables.get(name, NO_OPTIONS)
        yield Stage(
            kind="import_graph",
            name=f"import_{name}",
            dag="graph",
            doc=f"Import the triples of {name} to Parquet.",
            settings={"path": path, "name": name, "options": options},
        )
