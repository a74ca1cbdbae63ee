"""Map titles from article HTML: a live site's, or a folder of saved `Title.html` files."""

import re
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from pathlib import Path
from urllib.parse import quote, unquote, urljoin, urlsplit
from urllib.robotparser import RobotFileParser

from etl.errors import InputError
from etl.io.files import open_bytes
from etl.knowledge.titles import capitalise, normalise
from etl.wikimedia.client import LARGEST_REPLY, Client, Fault, RatePolicy
from etl.wikimedia.live.article import parse_article
from etl.wikimedia.title_mapping import Answer, Page

REQUESTS_PER_MINUTE = 600
_PAGE_FILE = re.compile(r"(.+)\.html?(?:\.(?:gz|bz2|xz|zst))?", re.I)


class PageMapper:
    """`fetch` gives a title's HTML, or None if there is no such page."""

    def __init__(self, fetch: Callable[[str], bytes | None], language: str) -> None:
        self.fetch, self.language = fetch, language

    def __call__(self, titles: Sequence[str]) -> Iterator[dict[str, Answer]]:
        return ({title: self._answer(title)} for title in titles)

    def _answer(self, title: str) -> Answer:
        start = capitalise(title, self.language)
        target, seen, into_section = title, set(), False
        while target not in seen and (html := self.fetch(target)) is not None:
            seen.add(target)
            article = parse_article(html)
            if not article.exists:
                break
            if article.redirects_to:
                target, into_section = article.redirects_to, into_section or article.to_section
                continue
            name = article.title or capitalise(target, self.language)
            moved = article.was_redirected and name not in (title, start)
            page = Page(name, article.qid, article.is_disambiguation)
            if into_section or (moved and article.to_section):
                return page.answer_for_section(start)
            return page.answer(redirected=moved or len(seen) > 1)
        # A redirect still says where it leads, though that page is not to be had.
        leads_on = target not in seen and target != title and not into_section
        return Answer("missing", target if leads_on else None)


class SavedPages:
    """A slash in a title may be a subfolder or `%2F`."""

    def __init__(self, folder: Path, language: str) -> None:
        self.language, self.files = language, {}
        for file in sorted(folder.rglob("*")):
            name = _PAGE_FILE.fullmatch(file.relative_to(folder).as_posix())
            if name and (title := normalise(unquote(name[1]))):
                self.files[capitalise(title, language)] = file
        if not self.files:
            raise InputError(f"{folder} is not a folder with Title.html files in it")

    def __call__(self, title: str) -> bytes | None:
        if (file := self.files.get(capitalise(title, self.language))) is None:
            return None
        with open_bytes(file) as stream:
            html = stream.read(LARGEST_REPLY + 1)
        if len(html) > LARGEST_REPLY:
            raise InputError(f"{file} is over {LARGEST_REPLY >> 20} MB, which no article is")
        return html


class LivePages:
    """Fetches `/wiki/Title` with no query string, as far as robots.txt allows."""

    def __init__(self, url: str, rate_policy: RatePolicy) -> None:
        self.client = Client(url, rate_policy, REQUESTS_PER_MINUTE)
        has_path = bool(urlsplit(url).path.strip("/"))
        self.base = self.client.url.rstrip("/") + ("/" if has_path else "/wiki/")

    @cached_property
    def robots(self) -> RobotFileParser:
        rules = RobotFileParser()
        text = self.client.fetch(
            "GET", urljoin(self.base, "/robots.txt"), lambda status, body: body * (status == 200)
        )
        rules.parse(text.decode(errors="replace").splitlines())
        self.client.gap = max(self.client.gap, float(rules.crawl_delay("kgel") or 0))
        return rules

    def __call__(self, title: str) -> bytes | None:
        url = self.base + quote(title, safe="/:,()!*;@$")
        if not self.robots.can_fetch("kgel", url):
            raise InputError(f"robots.txt forbids fetching {url}; map with the API instead")
        return self.client.fetch("GET", url, _page_or_none)


def _page_or_none(status: int, body: bytes) -> bytes | None:
    if status == 200 and not body.strip():
        raise Fault("the reply is empty")
    return body if status == 200 else None
