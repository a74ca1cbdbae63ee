"""Read a page's own Wikidata item from its HTML.

The body links to other items, so only three places count: the script configuration, the
sidebar's link, and the JSON-LD.
"""

import json
import re
from contextlib import suppress
from dataclasses import dataclass
from typing import Any
from urllib.parse import unquote

from bs4 import BeautifulSoup, Tag
from bs4.filter import SoupStrainer

from etl.knowledge.titles import whole_characters

_QID_AT_END = re.compile(
    r"wikidata\.org/(?:wiki/(?:Special:EntityPage/)?|entity/)(Q[0-9]+)(?:#.*)?$"
)
_CONFIG = re.compile(
    r'"(wgWikibaseItemId|wgPageName|wgRedirectedFrom|wgInternalRedirectTargetUrl|wgArticleId)"'
    r'\s*:\s*("(?:[^"\\]|\\.)*"|[0-9]+)'
)
DISAMBIGUATION_BOXES = ("disambigbox", "disambig", "homonymie", "Vorlage_Begriffsklaerung")


@dataclass(frozen=True)
class Article:
    title: str | None
    """As the page states it, with underscores."""
    qid: str | None
    exists: bool
    is_disambiguation: bool
    was_redirected: bool
    """The server followed a redirect to reach this page."""
    redirects_to: str | None
    """The page is itself a redirect, as Parsoid renders one."""
    to_section: bool


class _Telling(SoupStrainer):
    """Build only the few elements that matter, which is several times faster."""

    def allow_tag_creation(self, nsprefix: str | None, name: str, attrs: Any) -> bool:
        marked = (attrs or {}).get("id") in ("t-wikibase", *DISAMBIGUATION_BOXES)
        return marked or name in ("script", "link", "meta")

    def allow_string_creation(self, string: str) -> bool:
        return False


def parse_article(html: bytes) -> Article:
    soup = BeautifulSoup(html, "lxml", parse_only=_Telling(), from_encoding="utf-8")
    config = _config(soup)
    link = _attribute(soup.find("link", rel="mw:PageProp/redirect"), "href").removeprefix("./")
    canonical = _attribute(soup.find("link", rel=["canonical", "dc:isVersionOf"]), "href")
    return Article(
        title=config.get("wgPageName") or unquote(canonical.partition("/wiki/")[2]) or None,
        qid=config.get("wgWikibaseItemId") or _sidebar_item(soup) or _json_ld_item(soup),
        exists=config.get("wgArticleId") != 0,
        is_disambiguation=bool(
            soup.find(id=DISAMBIGUATION_BOXES)
            or soup.find("meta", property="mw:PageProp/disambiguation")
        ),
        was_redirected="wgRedirectedFrom" in config,
        redirects_to=unquote(link.partition("#")[0].partition("?")[0]) or None,
        to_section="#" in link or "#" in config.get("wgInternalRedirectTargetUrl", ""),
    )


def _attribute(tag: object, name: str) -> str:
    return str(tag.get(name, "")) if isinstance(tag, Tag) else ""


def _config(soup: BeautifulSoup) -> dict[str, Any]:
    config: dict[str, Any] = {}
    for script in soup.find_all("script", type=lambda kind: kind != "application/ld+json"):
        for name, value in _CONFIG.findall(script.get_text()):
            with suppress(ValueError):
                if value[0] == '"':
                    config.setdefault(name, whole_characters(json.loads(value)))
                elif name == "wgArticleId":
                    config.setdefault(name, int(value))
    return config


def _item_in(url: object) -> str | None:
    found = _QID_AT_END.search(url) if isinstance(url, str) else None
    return found[1] if found else None


def _sidebar_item(soup: BeautifulSoup) -> str | None:
    entry = soup.find(id="t-wikibase")
    return _item_in(_attribute(entry.find("a"), "href")) if isinstance(entry, Tag) else None


def _json_ld_item(soup: BeautifulSoup) -> str | None:
    for script in soup.find_all("script", type="application/ld+json"):
        with suppress(ValueError, AttributeError, RecursionError):
            if item := _item_in(json.loads(script.get_text()).get("sameAs")):
                return item
    return None
