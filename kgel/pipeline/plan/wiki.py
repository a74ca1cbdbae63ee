"""The stages that read a wiki's dumps, and Wikidata."""

from collections.abc import Iterator
from dataclasses import replace

from kgel.config.settings import Dump, Project, Wiki, Wikidata
from kgel.config.settings.fields import ROLES
from kgel.config.settings.project import WIKI_TRAIN, WIKI_VARIED
from kgel.pipeline.plan.helpers import narrowed
from kgel.pipeline.stage import Stage
from warehouse.schema import tables as t

OTHER_PAGES = "other_pages"
"""The stage with pages that no linker trains on, from which the detector and vectors learn."""
DAYS_BETWEEN_LOOKS = 1
"""How often the server is asked whether it has a newer dump. Wikimedia makes two a month."""


def wiki_stages(wiki: Wiki) -> Iterator[Stage]:
    """Yield the stages that make a knowledge base, corpora and a graph out of a wiki's dump."""
    download = "download" if wiki.name else None
    if download:
        yield Stage(
            kind="download",
            name=download,
            dag="graph",
            doc=f"Download the dump of {wiki.name}, and check it.",
            timeout="live",
            settings={"dump": narrowed(wiki, Dump)},
            views=(t.DUMPS,),
            refresh_days=DAYS_BETWEEN_LOOKS if wiki.date == "latest" else None,
        )
    yield Stage(
        kind="pages",
        name="pages",
        dag="graph",
        doc="Read the XML dump as plain text with links.",
        inputs={"download": download},
        settings={"dumps": wiki.dumps},
        has_parts=True,
    )
    yield Stage(
        kind="wiki_mappings",
        name="mappings",
        dag="graph",
        doc="Map each title to its article and Wikidata item.",
        inputs={"download": download, "pages": "pages"},
        settings={"dumps": wiki.dumps},
        views=(t.MAPPINGS,),
    )
    yield Stage(
        kind="page_roles",
        name="page_roles",
        dag="graph",
        doc="Hold pages out, and resolve every link to an entity.",
        inputs={"pages": "pages", "mappings": "mappings"},
        settings={
            "held_out": wiki.held_out,
            "most_held_out": wiki.most_held_out,
            "most_training": wiki.most_training,
            "missing_page_links": wiki.missing_page_links,
        },
    )
    yield Stage(
        kind="link_vectors",
        name="link_vectors",
        dag="graph",
        doc="Describe each entity by the contexts of the links to it.",
        inputs={"pages": "pages", "links": "page_roles"},
        timeout="training",
    )
    yield Stage(
        kind="wiki_links",
        name="page_links",
        dag="graph",
        doc="Lead the links through the redirects that the dump lacks.",
        inputs={"links": "page_roles", "vectors": "link_vectors"},
        settings={"is_wanted": wiki.infer_redirects},
        views=(t.ROLES, t.INFERRED_REDIRECTS),
    )
    yield Stage(
        kind="wiki_base",
        name="knowledge_base",
        dag="graph",
        doc="Describe the articles, and count their names.",
        inputs={"pages": "pages", "mappings": "mappings", "links": "page_links"},
        settings={"missing_page_links": wiki.missing_page_links},
    )
    yield from _corpus_stages()
    yield Stage(
        kind="wiki_graph",
        name="import_links",
        dag="graph",
        doc="Take the page links as triples.",
        inputs={"links": "page_links"},
    )


def own_pages(project: Project) -> str | None:
    """Return the stage with the pages whose links training must not see, if there is a wiki."""
    return f"corpus_{WIKI_TRAIN}" if project.wiki else None


def _corpus_stages() -> Iterator[Stage]:
    for role in ROLES:
        yield Stage(
            kind="wiki_corpus",
            name=f"corpus_wiki-{role}",
            dag="graph",
            doc=f"Label the {role} pages by their links.",
            inputs={"pages": "pages", "links": "page_links"},
            settings={"role": role},
            dataset=f"wiki-{role}",
        )
    yield Stage(
        kind="wiki_varied",
        name=f"corpus_{WIKI_VARIED}",
        dag="graph",
        doc="Rewrite the training pages to be like other text.",
        inputs={"pages": f"corpus_{WIKI_TRAIN}"},
        dataset=WIKI_VARIED,
    )
    yield Stage(
        kind="wiki_corpus",
        name=OTHER_PAGES,
        dag="graph",
        doc="Label a sample of the other pages by their links.",
        inputs={"pages": "pages", "links": "page_links"},
        settings={"role": "other"},
    )


def wikidata_stages(project: Project, wikidata: Wikidata) -> Iterator[Stage]:
    """Yield the stages that read Wikidata, and keep what it says of the entities."""
    wiki = project.wiki
    language = wikidata.language or _language_of(wiki) or project.mapping.language
    with_qids = ["knowledge_base", "mappings"] if project.has_mappings else ["knowledge_base"]
    if wikidata.dump:
        yield Stage(
            kind="wikidata_dump",
            name="wikidata",
            dag="graph",
            doc="Read Wikidata's dump into Parquet.",
            settings={"dump": wikidata.dump, "language": language},
            has_parts=True,
        )
    else:
        contact = wikidata.contact or (wiki.contact if wiki else None) or project.mapping.contact
        yield Stage(
            kind="wikidata_api",
            name="wikidata",
            dag="graph",
            doc="Ask Wikidata's API for the mapped items.",
            inputs={"sources": with_qids},
            settings={"wikidata": replace(wikidata, contact=contact), "language": language},
            refresh_days=wikidata.refresh_days,
        )
    yield Stage(
        kind="wikidata_graph",
        name="import_wikidata",
        dag="graph",
        doc="Keep the mapped items' triples, classes and names.",
        inputs={"read": "wikidata", "sources": with_qids},
        settings={"keep": project.graph.keep},
    )


def _language_of(wiki: Wiki | None) -> str | None:
    """Return the language code in a wiki's name: `zh-yue` for `zh_yuewiki`."""
    if not wiki or not wiki.name:
        return None
    code = wiki.name.rpartition("wik")[0].replace("_", "-")
    return "en" if code == "simple" else code
