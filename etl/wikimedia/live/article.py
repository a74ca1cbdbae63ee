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
"""The ids of the box on a disambiguation page, in English, French and German wikis."""
_SIDEBAR_LINK = "t-wikibase"
_JSON_LD = "application/ld+json"


@dataclass(frozen=True)
class Article:
    """What a page's HTML says about the page."""

    title: str | None
    """The title as the page states it, with underscores."""
    qid: str | None
    exists: bool
    is_disambiguation: bool
    was_redirected: bool
    """Whether the server followed a redirect to reach this page."""
    redirects_to: str | None
    """The target, if the page is itself a redirect as Parsoid renders one."""
    to_section: bool
    """Whether either kind of redirect leads to a section."""


class _RelevantTags(SoupStrainer):
    """A filter that has only the few relevant elements built, which is several times faster."""

    def allow_tag_creation(self, nsprefix: str | None, name: str, attrs: Any) -> bool:
        has_relevant_id = (attrs or {}).get("id") in (_SIDEBAR_LINK, *DISAMBIGUATION_BOXES)
        return has_relevant_id or name in ("script", "link", "meta")

    def allow_string_creation(self, string: str) -> bool:
        return False


def parse_article(html: bytes) -> Article:
    """Parse a page as any of MediaWiki's skins, or Parsoid, renders it."""
    soup = BeautifulSoup(html, "lxml", parse_only=_RelevantTags(), from_encoding="utf-8")
    config = _script_config(soup)
    redirect = _attribute(soup.find("link", rel="mw:PageProp/redirect"), "href").removeprefix("./")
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
        redirects_to=unquote(redirect.partition("#")[0].partition("?")[0]) or None,
        to_section="#" in redirect or "#" in config.get("wgInternalRedirectTargetUrl", ""),
    )


def _attribute(tag: object, name: str) -> str:
    """Return an attribute of what `find` returned, or the empty string."""
    return str(tag.get(name, "")) if isinstance(tag, Tag) else ""


def _script_config(soup: BeautifulSoup) -> dict[str, Any]:
    """Return the first value that the page's scripts give to each of the variables in _CONFIG."""
    config: dict[str, Any] = {}
    for script in soup.find_all("script", type=lambda media_type: media_type != _JSON_LD):
        for name, value in _CONFIG.findall(script.get_text()):
            with suppress(ValueError):
                if value[0] == '"':
                    config.setdefault(name, whole_characters(json.loads(value)))
                elif name == "wgArticleId":
                    config.setdefault(name, int(value))
    return config


def _item_in(url: object) -> str | None:
    match = _QID_AT_END.search(url) if isinstance(url, str) else None
    return match[1] if match else None


def _sidebar_item(soup: BeautifulSoup) -> str | None:
    entry = soup.find(id=_SIDEBAR_LINK)
    return _item_in(_attribute(entry.find("a"), "href")) if isinstance(entry, Tag) else None


def _json_ld_item(soup: BeautifulSoup) -> str | None:
    for script in soup.find_all("script", type=_JSON_LD):
        with suppress(ValueError, AttributeError, RecursionError):
            if item := _item_in(json.loads(script.get_text()).get("sameAs")):
                return item
    return None
