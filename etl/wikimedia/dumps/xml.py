"""Read a MediaWiki XML dump as tables of pages and links."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import pyarrow as pa
import pyarrow.compute as pc
from lxml import etree

from etl.errors import InputError
from etl.io.files import open_bytes
from etl.io.read_log import ReadLog
from etl.io.threads import in_threads, read_ahead
from etl.knowledge.titles import MAX_TITLE_BYTES, capitalise, normalise, respell
from etl.wikimedia.dumps.wikitext import plain_text
from warehouse.schema.interim import PAGES

BLOCK_BYTES = 1 << 20
"""How much of the dump the parser is fed at a time."""
MAX_UNFINISHED_BYTES = 16 << 20
"""The most that is held while no page or revision ends. lxml itself allows a text 10 MB."""
BATCH_CHARACTERS = 2 << 20
"""How much wikitext makes one batch, which bounds each thread's memory."""
PAGE_OVERHEAD_CHARACTERS = 200
"""What a page counts for beside its text, so that a batch of redirects is bounded too."""
MAX_THREADS = 4
"""The threads that convert wikitext. One thread parses the XML, and cannot feed many more."""
SHORT_PAGE_CHARACTERS = 50_000
"""A longer article is not searched for a template that marks disambiguation."""
DISAMBIGUATION_SWITCH = "__DISAMBIG__"
"""The word by which wikitext marks a disambiguation page."""

# The numbers of MediaWiki's namespaces, which are the same on every wiki.
ARTICLES = "0"
FILES = "6"
TEMPLATES = "10"
CATEGORIES = "14"

_TEMPLATE_NAME = re.compile(r"\{\{([^{}|\n]{1,80}+)[|}]")
_REDIRECT_TO_SECTION = re.compile(r"[^\[]*\[\[[^\]|#]*#")


@dataclass
class _Site:
    """A wiki's rules for titles, as its dump's <siteinfo> gives them."""

    language: str = "en"
    capitalises: bool = True
    hidden_namespaces: list[str] = field(default_factory=lambda: ["File", "Image", "Category"])

    def update(self, siteinfo: Any) -> None:
        """Take the rules from a <siteinfo> element."""
        self.language = siteinfo.xpath("string(../@xml:lang)") or self.language
        self.capitalises = siteinfo.findtext("{*}case") != "case-sensitive"
        for namespace in siteinfo.iterfind("{*}namespaces/{*}namespace"):
            name = namespace.text
            if (
                namespace.get("key") in (FILES, CATEGORIES)
                and name
                and len(name) <= MAX_TITLE_BYTES
            ):
                self.hidden_namespaces.append(name)

    def title_of(self, target: str) -> str | None:
        """Return the title that a link leads to, or None if it is invalid or names a section."""
        title = None if "#" in target else normalise(unquote(target))
        return capitalise(title, self.language) if title and self.capitalises else title


def read_pages(path: Path, read_log: ReadLog) -> Iterator[tuple[pa.Table, pa.Table]]:
    """Yield batches of PAGES, which are the articles and templates, and of their ANCHORS."""
    site = _Site()
    threads = min(os.cpu_count() or 1, MAX_THREADS)
    return in_threads(partial(_as_tables, site), _batches(path, site, read_log), threads)


def _batches(path: Path, site: _Site, read_log: ReadLog) -> Iterator[list[dict[str, Any]]]:
    """Yield lists of rows of PAGES that still hold wikitext. `site` is updated on the way."""
    batch = []
    characters = 0
    for element in _elements(path):
        if element.tag.endswith("siteinfo"):
            site.update(element)
            continue
        read_log.count(path)
        namespace = element.findtext("{*}ns")
        if namespace is None or not element.findtext("{*}title"):
            read_log.reject(path, element.sourceline, "the page has no <ns> or no <title>")
        elif namespace in (ARTICLES, TEMPLATES):
            page = _page_row(element, namespace)
            batch.append(page)
            characters += len(page["text"]) + PAGE_OVERHEAD_CHARACTERS
            if characters >= BATCH_CHARACTERS:
                yield batch
                batch = []
                characters = 0
    if not read_log.rows[str(path)]:
        raise InputError(f"{path} has no pages: it is not an XML dump of a wiki")
    yield batch


def _elements(path: Path) -> Iterator[Any]:
    """Yield the <siteinfo> and each <page>. Each is freed once the next is asked for."""
    parser = etree.XMLPullParser(tag=("{*}siteinfo", "{*}page"), resolve_entities=False)
    root = None
    unfinished_bytes = 0
    try:
        with open_bytes(path) as stream:
            for block in read_ahead(lambda: stream.read(BLOCK_BYTES)):
                parser.feed(block)
                unfinished_bytes += len(block)
                for _, element in parser.read_events():
                    yield element
                    root = element.getparent()
                    _free(element, root)
                    unfinished_bytes = 0
                for revision in _superseded_revisions(root):
                    revision.clear()
                    revision.getparent().remove(revision)
                    unfinished_bytes = 0
                if unfinished_bytes > MAX_UNFINISHED_BYTES:
                    raise InputError(f"{path}: no page ends within {MAX_UNFINISHED_BYTES >> 20} MB")
        parser.close()
    except etree.XMLSyntaxError as error:
        fault = "past a limit on size or depth" if "HUGE" in error.msg else "damaged or cut off"
        raise InputError(f"{path} is {fault}: {error.msg}") from None


def _free(element: Any, parent: Any) -> None:
    """Empty an element, and remove those before it."""
    element.clear()
    while parent is not None and element.getprevious() is not None:
        del parent[0]


def _superseded_revisions(root: Any) -> list[Any]:
    """Return the revisions of the page being parsed, but for the last two: one may be half read."""
    return [] if root is None else root.findall("{*}page/{*}revision")[:-2]


def _page_row(element: Any, namespace: str) -> dict[str, Any]:
    """Return a page as of its last revision. A template is known by its name without the prefix."""
    is_article = namespace == ARTICLES

    def name(title: str) -> str:
        return (title if is_article else title.partition(":")[2]).replace(" ", "_")

    revisions = element.findall("{*}revision/{*}text")
    text = (revisions[-1].text or "") if revisions else ""
    redirect = element.find("{*}redirect")
    is_redirect = redirect is not None
    may_disambiguate = is_article and len(text) < SHORT_PAGE_CHARACTERS
    return {
        "namespace": int(namespace),
        "title": name(element.findtext("{*}title")),
        "is_redirect": is_redirect,
        "target": name(redirect.get("title", "")) if is_redirect else None,
        "is_section": is_redirect and bool(_REDIRECT_TO_SECTION.match(text)),
        "has_switch": DISAMBIGUATION_SWITCH in text,
        "templates": sorted(set(_TEMPLATE_NAME.findall(text))) if may_disambiguate else [],
        "text": text if is_article and not is_redirect else "",
    }


def _as_tables(site: _Site, batch: list[dict[str, Any]]) -> tuple[pa.Table, pa.Table]:
    """Convert a batch's wikitext, and return its PAGES and its ANCHORS."""
    pages = PAGES.of(batch)
    text, links = plain_text(pages["text"].combine_chunks(), site.hidden_namespaces)
    columns = dict(zip(links.column_names, links.columns, strict=True))
    columns["title"] = pages["title"].take(links["page"])
    columns["target"] = respell(links["target"], site.title_of)
    is_usable = pc.field("target").is_valid() & (pc.field("anchor") != "")
    anchors = pa.table(columns).filter(is_usable)
    return pages.set_column(PAGES.names.index("text"), "text", text), anchors
