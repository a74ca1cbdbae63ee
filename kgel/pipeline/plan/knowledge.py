"""The stages that make the knowledge base, and give the corpora's mentions their candidates."""

from collections.abc import Iterator

from kgel.config.settings import Project
from kgel.pipeline.plan.helpers import stage_names
from kgel.pipeline.plan.wiki import OTHER_PAGES, own_pages
from kgel.pipeline.stage import Stage
from modelling.candidates.config import EncoderGeneratorConfig
from warehouse.schema import interim
from warehouse.schema import tables as t

CORPUS_VIEWS = (t.DOCUMENTS, t.MENTIONS, t.CANDIDATES)


def base_stages(project: Project) -> list[str]:
    """Return the names of the stages that every model is packaged with."""
    names = ["entities", "aliases", "usage", "detector"]
    if project.has_link_vectors:
        names.append("link_vectors")
    return [*names, "triples"] if project.has_triples_stage else names


def encoder_stages(project: Project) -> list[str]:
    """Return the name of the stage that the project's generator reads, if it has one."""
    return ["name_encoder"] if isinstance(project.candidates, EncoderGeneratorConfig) else []


def name_stages(project: Project) -> Iterator[Stage]:
    """Yield the stages of the entities and their aliases."""
    wikidata = "import_wikidata" if project.wikidata else None
    yield Stage(
        kind="entities",
        name="entities",
        dag="graph",
        doc="Merge the titles that lead to one entity.",
        inputs={
            "base": "knowledge_base",
            "wikidata": wikidata,
            "titles": None if project.wiki else "titles",
            "mappings": "mappings" if project.has_mappings else None,
            "links": "page_links" if project.wiki else None,
        },
        views=(t.ENTITIES,),
    )

    alias_file = project.knowledge_base.aliases
    yield Stage(
        kind="aliases",
        name="aliases",
        dag="graph",
        doc="Join the alias table, the entities' names and the training corpora's.",
        inputs={
            "base": "knowledge_base",
            "wikidata": wikidata,
            "entities": "entities",
            "training": named_in(project),
        },
        settings={"file": alias_file.name if alias_file else None},
        views=(t.ALIASES,),
        checked=(interim.ALIAS_TARGETS,),
    )


def named_in(project: Project) -> list[str]:
    """Return the stages whose labels join the aliases. A wiki's links are among them already."""
    own = [name for name in project.corpora_for("train") if name in project.corpora]
    return stage_names("corpus", own)


def knowledge_stages(project: Project) -> Iterator[Stage]:
    """Yield the stages that give the corpora their candidates, and count their names."""
    if encoder_stages(project):
        yield Stage(
            kind="name_encoder",
            name="name_encoder",
            dag="graph",
            doc="Tune the name encoder on the entities' synonyms, and encode every name.",
            inputs={"entities": "entities", "aliases": "aliases", "training": named_in(project)},
            timeout="training",
            settings={"config": project.candidates},
            uses_gpu=True,
        )
    yield from _candidate_stages(project)
    yield Stage(
        kind="usage",
        name="usage",
        dag="graph",
        doc="Count how often each name is NIL.",
        inputs={"training": stage_names("candidates", project.corpora_for("train"))},
    )


def detector_stages(project: Project) -> Iterator[Stage]:
    """Yield the stage of the mention detector, and those that label texts with its help."""
    if not project.start_from:
        yield _detector_stage(project)
    yield from _self_label_stages(project)


def triple_stages(project: Project) -> Iterator[Stage]:
    """Yield the stage that filters the triples, if the project has any."""
    if project.sources:
        yield Stage(
            kind="triples",
            name="triples",
            dag="graph",
            doc="Keep the triples around the knowledge base's entities.",
            inputs={"entities": "entities", "graphs": stage_names("import", project.graphs)},
            settings={"sources": project.graphs, "keep": project.graph.keep},
            views=(t.TRIPLES, t.ABSENT_QIDS),
        )


def _candidate_stages(project: Project) -> Iterator[Stage]:
    from_own_pages = [name for name, role in project.wiki_corpora.items() if role == "train"]
    for name in project.corpora_for("train", "validation", "test"):
        yield Stage(
            kind="candidates",
            name=f"candidates_{name}",
            dag="graph",
            doc=f"Resolve the labels of {name}, and give each mention its candidates.",
            inputs={
                "corpus": f"corpus_{name}",
                "knowledge": ["entities", "aliases", *encoder_stages(project)],
                "resolver": project.resolver,
                "own_pages": own_pages(project) if name in from_own_pages else None,
            },
            settings={
                "dataset": name,
                "generator": project.candidates,
                "is_training": name in project.corpora_for("train"),
            },
            views=CORPUS_VIEWS,
            dataset=name,
            components=project.candidates.classes,
            is_test=name in project.corpora_for("test"),
        )


def _detector_stage(project: Project) -> Stage:
    """Return its stage. Where only some mentions are labelled, it learns from the text alone."""
    labelled = project.corpora_for("train", "validation")
    whole = [name for name in labelled if project.labels_of(name) != "some"]
    training = [name for name in project.corpora_for("train") if name in whole]
    validation = [name for name in project.corpora_for("validation") if name in whole]
    unlabelled = [name for name in project.corpora if name in set(project.training) - set(whole)]
    first_uses = [name for name in training + validation if project.labels_of(name) == "first"]
    graph = ["triples"] if first_uses and project.sources else []
    return Stage(
        kind="detector",
        name="detector",
        dag="graph",
        doc="Learn which spans of a text are mentions.",
        inputs={
            "knowledge": ["entities", "aliases", *graph],
            "training": stage_names("candidates", training),
            "validation": stage_names("candidates", validation),
            "unlabelled": stage_names("corpus", sorted(unlabelled)),
            "other_pages": OTHER_PAGES if project.wiki else None,
        },
        timeout="training",
        settings={"first_uses": first_uses},
    )


def _self_label_stages(project: Project) -> Iterator[Stage]:
    for name in project.corpora_for("unlabelled"):
        yield Stage(
            kind="self_label",
            name=f"candidates_{name}",
            dag="graph",
            doc=f"Label {name} by its aliases that have only one meaning.",
            inputs={
                "corpus": f"corpus_{name}",
                "knowledge": ["entities", "aliases", "detector", *encoder_stages(project)],
            },
            settings={"dataset": name, "generator": project.candidates},
            views=CORPUS_VIEWS,
            dataset=name,
            components=project.candidates.classes,
        )
