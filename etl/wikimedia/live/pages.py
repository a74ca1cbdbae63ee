"""Map titles from article HTML: a live site's, or a folder of saved `Title.html` files."""

import re
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from http import HTTPStatus
from pathlib import Path
from urllib.parse import quote, unquote, urljoin, urlsplit
from urllib.robotparser import RobotFileParser

from etl.errors import InputError
from etl.io.files import open_bytes
from etl.io.retries import RequestFault
from etl.knowledge.titles import capitalise, normalise
from etl.wikimedia.client import MAX_REPLY_BYTES, Client, RatePolicy
from etl.wikimedia.live.article import parse_article
from etl.wikimedia.title_mapping import Page, TitleMapping

REQUESTS_PER_MINUTE = 600
"""Half of what Wikimedia's robot policy allows for article HTML."""
ROBOT_NAME = "kgel"
"""The user agent whose rules in robots.txt apply."""
_UNESCAPED_IN_URLS = "/:,()!*;@$"
"""MediaWiki leaves these as they are in an article's URL."""
_PAGE_FILE = re.compile(r"(.+)\.html?(?:\.(?:gz|bz2|xz|zst))?", re.I)


class PageMapper:
    """A `Mapper` that reads HTML. `fetch` returns a title's, or None if there is no such page."""

    def __init__(self, fetch: Callable[[str], bytes | None], language: str) -> None:
        self.fetch = fetch
        self.language = language

    def __call__(self, titles: Sequence[str]) -> Iterator[dict[str, TitleMapping]]:
        """Yield each title's mapping as a batch of its own."""
        return ({title: self._map(title)} for title in titles)

    def _map(self, title: str) -> TitleMapping:
        """Follow a title's redirects, whether the server does so or sends a redirect's page."""
        capitalised = capitalise(title, self.language)
        target = title
        fetched = set()
        into_section = False
        while target not in fetched:
            html = self.fetch(target)
            if html is None:
                break
            fetched.add(target)
            article = parse_article(html)
            if not article.exists:
                break
            if article.redirects_to:
                target = article.redirects_to
                into_section |= article.to_section
                continue
            name = article.title or capitalise(target, self.language)
            server_redirected = article.was_redirected and name not in (title, capitalised)
            page = Page(name, article.qid, article.is_disambiguation)
            if into_section or (server_redirected and article.to_section):
                return page.section_mapping(capitalised)
            return page.mapping(redirected=server_redirected or len(fetched) > 1)
        # A redirect names its entity even where the target's page cannot be fetched.
        names_its_target = target not in fetched and target != title and not into_section
        return TitleMapping("missing", target if names_its_target else None)


class SavedPages:
    """The `Title.html` files in `folder`. A slash in a title may be a subfolder or `%2F`."""

    def __init__(self, folder: Path, language: str) -> None:
        self.language = language
        self.files: dict[str, Path] = {}
        for file in sorted(folder.rglob("*")):
            match = _PAGE_FILE.fullmatch(file.relative_to(folder).as_posix())
            title = normalise(unquote(match[1])) if match else None
            if title:
                self.files[capitalise(title, language)] = file
        if not self.files:
            raise InputError(f"{folder} is not a folder with Title.html files in it")

    def __call__(self, title: str) -> bytes | None:
        """Return a title's HTML, or None if it has no file."""
        file = self.files.get(capitalise(title, self.language))
        if file is None:
            return None
        with open_bytes(file) as stream:
            html = stream.read(MAX_REPLY_BYTES + 1)
        if len(html) > MAX_REPLY_BYTES:
            raise InputError(f"{file} is over {MAX_REPLY_BYTES >> 20} MB, which no article is")
        return html


class LivePages:
    """The site at `url`, fetched as `/wiki/Title` with no query, as far as robots.txt allows."""

    def __init__(self, url: str, rate_policy: RatePolicy) -> None:
        self.client = Client(url, rate_policy, REQUESTS_PER_MINUTE)
        has_path = bool(urlsplit(url).path.strip("/"))
        self.base = self.client.url.rstrip("/") + ("/" if has_path else "/wiki/")

    def __call__(self, title: str) -> bytes | None:
        """Return a title's HTML, or None if the site has no such page."""
        url = self.base + quote(title, safe=_UNESCAPED_IN_URLS)
        if not self._robots.can_fetch(ROBOT_NAME, url):
            raise InputError(f"robots.txt forbids fetching {url}; map with the API instead")
        return self.client.fetch("GET", url, _page_or_none)

    @cached_property
    def _robots(self) -> RobotFileParser:
        """The site's robots.txt. Fetching it slows the client to its Crawl-delay."""
        rules = RobotFileParser()
        rules.parse(self.client.fetch("GET", urljoin(self.base, "/robots.txt"), _robots_lines))
        crawl_delay = float(rules.crawl_delay(ROBOT_NAME) or 0)
        self.client.min_interval = max(self.client.min_interval, crawl_delay)
        return rules


def _robots_lines(status: int, body: bytes) -> list[str]:
    if status == HTTPStatus.NOT_FOUND:
        return []
    return body.decode(errors="replace").splitlines()


def _page_or_none(status: int, body: bytes) -> bytes | None:
    if status == HTTPStatus.NOT_FOUND:
        return None
    if not body.strip():
        raise RequestFault("the reply is empty")
    return body
