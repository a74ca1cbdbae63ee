"""The stages of the first DAG: from the project's sources to entities, candidates and triples."""

from collections.abc import Iterator
from dataclasses import replace

from etl.io.tables.options import NO_OPTIONS
from kgel.config.settings import Dump, Project, Wiki, Wikidata
from kgel.pipeline.plan.helpers import narrowed, stage_names
from kgel.pipeline.stage import Stage
from warehouse.schema import interim
from warehouse.schema import tables as t


def graph_stages(project: Project) -> Iterator[Stage]:
    for name, corpus in project.corpora.items():
        yield Stage(
            "corpus", f"corpus_{name}", "graph", f"Read the corpus {name}.",
            settings={
                "corpus": corpus,
                "labelled": corpus.role != "unlabelled",
                "holds_out": name in project.training and name in project.promotion_corpora,
            }, dataset=name,
        )  # fmt: skip
    yield from _from_wiki(project, project.wiki) if project.wiki else _from_files(project)
    mappings = "mappings" if project.wiki or project.mapping.has_source else None
    if project.wikidata:
        yield from _wikidata(
            project, project.wikidata, ["knowledge_base", *filter(None, [mappings])]
        )
    base = {"base": "knowledge_base", "wikidata": "import_wikidata" if project.wikidata else None}
    yield Stage(
        "entities", "entities", "graph", "Merge the titles that lead to one entity.",
        inputs={**base, "titles": None if project.wiki else "titles", "mappings": mappings},
        views=(t.ENTITIES,),
    )  # fmt: skip
    alias_file = project.knowledge_base.aliases
    is_given = project.wiki or alias_file
    teachers = [] if is_given else stage_names("corpus", project.corpora_for("train"))
    yield Stage(
        "aliases", "aliases", "graph", "Resolve the alias table, or learn one.",
        inputs={**base, "entities": "entities", "training": teachers}, views=(t.ALIASES,),
        settings={"file": alias_file and alias_file.name}, checked=(interim.ALIAS_TARGETS,),
    )  # fmt: skip
    yield from _candidates(project, mappings or "entities")

    for name, path in project.graph.sources.items():
        options = project.graph.tables.get(name, NO_OPTIONS)
        yield Stage(
            "import_graph", f"import_{name}", "graph", f"Import the triples of {name} to Parquet.",
            settings={"path": path, "name": name, "options": options},
        )  # fmt: skip
    if sources := project.sources:
        yield Stage(
            "triples", "triples", "graph", "Keep the triples around the knowledge base's entities.",
            inputs={"entities": "entities", "graphs": stage_names("import", sources)},
            settings={"sources": sources, "keep": project.graph.keep},
            views=(t.TRIPLES, t.ABSENT_QIDS),
        )  # fmt: skip


def _from_files(project: Project) -> Iterator[Stage]:
    base, mapping = project.knowledge_base, project.mapping
    yield Stage(
        "knowledge_base", "knowledge_base", "graph", "Read the entity records and the alias table.",
        settings={"files": base},
    )  # fmt: skip

    # Test candidates and training labels join the knowledge base only if no file defines it.
    defined = base.entities or base.aliases
    inside = project.corpora_for("train", "validation", *([] if defined else ["test"]))
    yield Stage(
        "titles", "titles", "graph", "List the titles of the knowledge base and of the corpora.",
        inputs={
            "base": "knowledge_base",
            "inside": stage_names("corpus", inside),
            "outside": stage_names("corpus", sorted(set(project.corpora) - set(inside))),
            "training": [] if defined else stage_names("corpus", project.corpora_for("train")),
        },
    )  # fmt: skip
    if mapping.has_source:
        yield Stage(
            "mappings", "mappings", "graph", "Map each title to its article and Wikidata item.",
            inputs={"titles": "titles"}, settings={"mapping": mapping}, views=(t.MAPPINGS,),
            refresh_days=mapping.refresh_days if mapping.url else None,
        )  # fmt: skip


def _from_wiki(project: Project, wiki: Wiki) -> Iterator[Stage]:
    if wiki.name:
        yield Stage(
            "download", "download", "graph", f"Download the dump of {wiki.name}, and check it.",
            settings={"dump": narrowed(wiki, Dump)}, views=(t.DUMPS,),
            refresh_days=1 if wiki.date == "latest" else None,
        )  # fmt: skip
    download, dumps = {"download": "download" if wiki.name else None}, {"dumps": wiki.dumps}
    yield Stage(
        "pages", "pages", "graph", "Read the XML dump as plain text with links.",
        inputs=download, settings=dumps, has_parts=True,
    )  # fmt: skip
    yield Stage(
        "wiki_mappings", "mappings", "graph", "Map each title to its article and Wikidata item.",
        inputs={**download, "pages": "pages"}, settings=dumps, views=(t.MAPPINGS,),
    )  # fmt: skip
    shares = "held_out", "most_held_out", "most_training"
    pages, links = {"pages": "pages", "mappings": "mappings"}, {"links": "page_links"}
    yield Stage(
        "wiki_links", "page_links", "graph", "Hold pages out, and resolve every link to an entity.",
        inputs=pages, views=(t.ROLES,),
        settings={key: getattr(wiki, key) for key in shares},
    )  # fmt: skip
    yield Stage(
        "wiki_base", "knowledge_base", "graph", "Describe the articles, and count their names.",
        inputs=pages | links,
    )  # fmt: skip
    for name, role in project.wiki_corpora.items():
        yield Stage(
            "wiki_corpus", f"corpus_{name}", "graph", f"Label the {role} pages by their links.",
            inputs={"pages": "pages", **links}, settings={"role": role}, dataset=name,
        )  # fmt: skip
    yield Stage("wiki_graph", "import_links", "graph", "Take the page links as triples.", links)


def _wikidata(project: Project, wikidata: Wikidata, sources: list[str]) -> Iterator[Stage]:
    wiki = project.wiki
    code = wiki.name.rpartition("wik")[0].replace("_", "-") if wiki and wiki.name else ""
    language = wikidata.language or code.replace("simple", "en") or project.mapping.language
    if wikidata.dump:
        yield Stage(
            "wikidata_dump", "wikidata", "graph", "Read Wikidata's dump into Parquet.",
            settings={"dump": wikidata.dump, "language": language}, has_parts=True,
        )  # fmt: skip
    else:
        contact = wikidata.contact or (wiki and wiki.contact) or project.mapping.contact
        yield Stage(
            "wikidata_api", "wikidata", "graph", "Ask Wikidata's API for the mapped items.",
            inputs={"sources": sources}, refresh_days=wikidata.refresh_days,
            settings={"wikidata": replace(wikidata, contact=contact), "language": language},
        )  # fmt: skip
    yield Stage(
        "wikidata_graph", "import_wikidata", "graph",
        "Keep the mapped items' triples, classes and names.",
        inputs={"read": "wikidata", "sources": sources}, settings={"keep": project.graph.keep},
    )  # fmt: skip


def _candidates(project: Project, resolver: str) -> Iterator[Stage]:
    names, views = ["entities", "aliases"], (t.DOCUMENTS, t.MENTIONS, t.CANDIDATES)
    for name in project.corpora_for("train", "validation", "test"):
        yield Stage(
            "candidates", f"candidates_{name}", "graph",
            f"Resolve the labels of {name}, and give each mention its candidates.",
            inputs={"corpus": f"corpus_{name}", "knowledge": names, "resolver": resolver},
            dataset=name,
            settings={"dataset": name}, views=views, is_test=name in project.corpora_for("test"),
        )  # fmt: skip
    for name in project.corpora_for("unlabelled"):
        yield Stage(
            "self_label", f"candidates_{name}", "graph",
            f"Label {name} by its aliases that have only one meaning.",
            inputs={"corpus": f"corpus_{name}", "knowledge": names},
            dataset=name,
            settings={"dataset": name}, views=views,
        )  # fmt: skip
    yield Stage(
        "usage", "usage", "graph", "Count how often each name is a mention, and how often NIL.",
        inputs={"knowledge": names, "training": stage_names("candidates", project.corpora_for("train"))},
    )  # fmt: skip
