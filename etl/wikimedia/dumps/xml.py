"""A MediaWiki XML dump as tables of pages and links."""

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
from etl.io.threads import ahead, in_threads
from etl.knowledge.titles import LONGEST_TITLE, capitalise, normalise, respell
from etl.wikimedia.dumps.wikitext import plain_text
from warehouse.schema.interim import PAGES

BLOCK_BYTES = 1 << 20
LONGEST_STRETCH = 16 << 20
"""Bytes in which no page or revision ends. lxml itself allows a text 10 MB."""
BATCH_CHARACTERS = 2 << 20
MOST_THREADS = 4
ARTICLES, FILES, TEMPLATES, CATEGORIES = "0", "6", "10", "14"
SHORT_PAGE = 50_000
"""Characters. A longer article is not searched for a template that marks disambiguation."""
_TEMPLATE = re.compile(r"\{\{([^{}|\n]{1,80}+)[|}]")
SWITCH = "__DISAMBIG__"
_INTO_SECTION = re.compile(r"[^\[]*\[\[[^\]|#]*#").match


@dataclass
class _Site:
    language: str = "en"
    capitalises: bool = True
    unseen: list[str] = field(default_factory=lambda: ["File", "Image", "Category"])

    def spell(self, target: str) -> str | None:
        """None for a link into a section, which names only a part of the page."""
        title = None if "#" in target else normalise(unquote(target))
        return capitalise(title, self.language) if title and self.capitalises else title


def read_pages(path: Path, read_log: ReadLog) -> Iterator[tuple[pa.Table, pa.Table]]:
    """Batches of PAGES, which are the articles and templates, and of their ANCHORS."""
    site, threads = _Site(), min(os.cpu_count() or 1, MOST_THREADS)
    return in_threads(partial(_as_tables, site), _batches(path, site, read_log), threads)


def _batches(path: Path, site: _Site, read_log: ReadLog) -> Iterator[list[dict[str, Any]]]:
    batch, size = [], 0
    for element in _elements(path):
        if element.tag.endswith("siteinfo"):
            site.language = element.xpath("string(../@xml:lang)") or site.language
            site.capitalises = element.findtext("{*}case") != "case-sensitive"
            spaces = element.iterfind("{*}namespaces/{*}namespace")
            names = (space.text for space in spaces if space.get("key") in (FILES, CATEGORIES))
            site.unseen += [name for name in names if name and len(name) <= LONGEST_TITLE]
            continue
        read_log.count(path)
        if (namespace := element.findtext("{*}ns")) is None or not element.findtext("{*}title"):
            read_log.reject(path, element.sourceline, "the page has no <ns> or no <title>")
        elif namespace in (ARTICLES, TEMPLATES):
            batch.append(_page(element, namespace))
            if (size := size + len(batch[-1]["text"]) + 200) >= BATCH_CHARACTERS:
                yield batch
                batch, size = [], 0
    if not read_log.rows[str(path)]:
        raise InputError(f"{path} has no pages: it is not an XML dump of a wiki")
    yield batch


def _elements(path: Path) -> Iterator[Any]:
    """Each is freed once the next is asked for."""
    parser = etree.XMLPullParser(tag=("{*}siteinfo", "{*}page"), resolve_entities=False)
    root, stretch = None, 0
    try:
        with open_bytes(path) as stream:
            for block in ahead(lambda: stream.read(BLOCK_BYTES)):
                parser.feed(block)
                stretch += len(block)
                for _, element in parser.read_events():
                    yield element
                    element.clear()
                    root, stretch = element.getparent(), 0
                    while root is not None and element.getprevious() is not None:
                        del root[0]
                # Of a page's history, only the last revision is wanted.
                for old in [] if root is None else root.findall("{*}page/{*}revision")[:-2]:
                    old.clear()
                    old.getparent().remove(old)
                    stretch = 0
                if stretch > LONGEST_STRETCH:
                    raise InputError(f"{path}: no page ends within {LONGEST_STRETCH >> 20} MB")
        parser.close()
    except etree.XMLSyntaxError as error:
        fault = "past a limit on size or depth" if "HUGE" in error.msg else "damaged or cut off"
        raise InputError(f"{path} is {fault}: {error.msg}") from None


def _page(element: Any, namespace: str) -> dict[str, Any]:
    """As of its last revision. A template is known by its name without the prefix."""

    def name(title: str) -> str:
        return (title if namespace == ARTICLES else title.partition(":")[2]).replace(" ", "_")

    text = "".join(last.text or "" for last in element.findall("{*}revision/{*}text")[-1:])
    redirect, is_article = element.find("{*}redirect"), namespace == ARTICLES
    templates = set(_TEMPLATE.findall(text)) if is_article and len(text) < SHORT_PAGE else set()
    return {
        "namespace": int(namespace),
        "title": name(element.findtext("{*}title")),
        "is_redirect": redirect is not None,
        "target": None if redirect is None else name(redirect.get("title", "")),
        "is_section": redirect is not None and bool(_INTO_SECTION(text)),
        "has_switch": SWITCH in text,
        "templates": sorted(templates),
        "text": text if is_article and redirect is None else "",
    }


def _as_tables(site: _Site, batch: list[dict[str, Any]]) -> tuple[pa.Table, pa.Table]:
    pages = PAGES.of(batch)
    text, links = plain_text(pages["text"].combine_chunks(), site.unseen)
    columns = dict(zip(links.column_names, links.columns, strict=True))
    columns |= {
        "title": pages["title"].take(links["page"]),
        "target": respell(links["target"], site.spell),
    }
    anchors = pa.table(columns)
    usable = pc.field("target").is_valid() & (pc.field("anchor") != "")
    return pages.set_column(PAGES.names.index("text"), "text", text), anchors.filter(usable)
