"""A client of MediaWiki's Action API, and the mapper that uses it."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from http import HTTPStatus
from typing import Any
from urllib.parse import urlencode

from etl.errors import InputError, TransientError
from etl.io.retries import RequestFault, Throttled
from etl.wikimedia.client import Client, RatePolicy
from etl.wikimedia.title_mapping import Page, TitleMapping

BATCH_SIZE = 50
"""The most titles or ids that the API takes in one request."""
REQUESTS_PER_MINUTE = 200
"""Wikimedia's quota for a client that gives a contact and does not log in."""
MAX_GET_BYTES = 4000
"""A longer query goes in the body of a POST, well before servers refuse its URL."""
MAX_CONTINUATIONS = 100
"""More than one batch can need, so that a server that never finishes is noticed."""
PAGE_PROPS_QUERY = {
    "action": "query",
    "format": "json",
    "prop": "pageprops",
    "ppprop": "wikibase_item|disambiguation",
    "maxlag": "5",  # Ask to be turned away while the replicas are this many seconds behind.
}


class Api:
    """The `api.php` at `url`."""

    def __init__(self, url: str, rate_policy: RatePolicy) -> None:
        self.client = Client(url, rate_policy, REQUESTS_PER_MINUTE, pauses_when_slow=True)
        self.url = self.client.url

    def send(self, parameters: dict[str, str], *expected_keys: str) -> dict[str, Any]:
        """Return the JSON reply to a request. One with none of `expected_keys` is retried."""
        parse = partial(self._parse, expected_keys)
        if len(urlencode(parameters)) <= MAX_GET_BYTES:
            return self.client.fetch("GET", self.url, parse, params=parameters)
        headers = {"Promise-Non-Write-API-Action": "true"}
        return self.client.fetch("POST", self.url, parse, data=parameters, headers=headers)

    def _parse(self, expected_keys: Sequence[str], status: int, content: bytes) -> dict[str, Any]:
        if status == HTTPStatus.NOT_FOUND:
            raise InputError(f"{self.url} answered HTTP 404; an API's URL ends in api.php")
        try:
            body = dict(json.loads(content))
        except ValueError, TypeError, RecursionError:
            raise RequestFault("the reply is not the API's JSON") from None
        if error := body.get("error"):
            raise self._as_exception(error)
        if not any(key in body for key in expected_keys):
            raise RequestFault("the reply has no answer in it")
        return body

    def _as_exception(self, error: Any) -> Exception:
        """Return the exception for an error that the API reports in the body of a 200."""
        code = error.get("code", "") if isinstance(error, dict) else ""
        cause = f"{code}: {error.get('info')}" if code else str(error)
        if code in ("maxlag", "ratelimited"):
            return Throttled(cause)
        if code.startswith(("internal_api_error", "readonly")):
            return RequestFault(cause)
        return InputError(f"{self.url} refused the query: {cause}")


@dataclass
class Reply:
    """The reply to one query for titles, merged over its continuations. Titles have spaces."""

    normalised: dict[str, str] = field(default_factory=dict)
    """The wiki's spelling of each title that was asked for in another."""
    converted: dict[str, str] = field(default_factory=dict)
    """The title of a page that is stored in another script, as on the Chinese wiki."""
    redirects: dict[str, dict[str, Any]] = field(default_factory=dict)
    interwiki: set[str] = field(default_factory=set)
    """The titles that belong to another wiki."""
    pages: dict[str, dict[str, Any]] = field(default_factory=dict)

    def add(self, query: dict[str, Any]) -> None:
        """Merge in the `query` object of one continuation, in either of the API's formats."""
        self.normalised |= {step["from"]: step["to"] for step in query.get("normalized", [])}
        self.converted |= {step["from"]: step["to"] for step in query.get("converted", [])}
        self.redirects |= {step["from"]: step for step in query.get("redirects", [])}
        self.interwiki |= {link["title"] for link in query.get("interwiki", [])}
        pages = query.get("pages", [])
        if isinstance(pages, dict):  # Format 1 has them by id, and format 2 in a list.
            pages = pages.values()
        for page in pages:
            merged = self.pages.setdefault(page.get("title", ""), {})
            properties = merged.get("pageprops", {}) | (page.get("pageprops") or {})
            merged.update(page, pageprops=properties)

    def stored_as(self, title: str) -> str:
        """Return the wiki's spelling of a title, before redirects."""
        if title not in self.normalised and title not in self.pages:
            title = title.replace("_", " ")
        title = self.normalised.get(title, title)
        return self.converted.get(title, title)

    def page(self, title: str) -> Page | None:
        """Return the page that is stored as `title`, if it exists."""
        page = self.pages.get(title)
        if page is None or _has_flag(page, "missing") or _has_flag(page, "invalid"):
            return None
        properties = page["pageprops"]
        return Page(title, properties.get("wikibase_item"), "disambiguation" in properties)

    def mapping(self, title: str) -> TitleMapping | None:
        """Follow a title's redirects to its mapping. Return None if the reply leaves it out."""
        start = self.stored_as(title)
        missing = TitleMapping("missing", start.replace(" ", "_"))
        target = start
        followed = set()
        into_section = False
        while step := self.redirects.get(target):
            if target in followed or step.get("tointerwiki"):
                return missing
            followed.add(target)
            into_section |= bool(step.get("tofragment"))
            target = self.converted.get(step["to"], step["to"])

        if page := self.page(target):
            if into_section:
                return page.section_mapping(start)
            return page.mapping(redirected=bool(followed))
        if target in self.interwiki or _has_flag(self.pages.get(target, {}), "invalid"):
            return TitleMapping("invalid")
        return missing if target in self.pages else None


def _has_flag(page: dict[str, Any], name: str) -> bool:
    """Return whether a flag is set, which is the empty string in format 1 and true in format 2."""
    return page.get(name, False) is not False


class ApiMapper:
    """A `Mapper` that asks the `api.php` at `url`."""

    def __init__(self, url: str, rate_policy: RatePolicy) -> None:
        self.api = Api(url, rate_policy)

    def __call__(self, titles: Sequence[str]) -> Iterator[dict[str, TitleMapping]]:
        """Yield the mappings of each batch of titles."""
        for start in range(0, len(titles), BATCH_SIZE):
            yield self._map_batch(titles[start : start + BATCH_SIZE])

    def query(self, titles: Sequence[str], **options: str) -> Reply:
        """Ask for the page properties of one batch of titles, through all its continuations."""
        joined = "|".join(title.replace("_", " ") for title in titles)
        parameters = PAGE_PROPS_QUERY | options | {"titles": joined}
        reply = Reply()
        continuation: dict[str, str] = {}
        for _ in range(MAX_CONTINUATIONS):
            body = self.api.send(parameters | continuation, "query", "continue")
            reply.add(body.get("query", {}))
            continuation = body.get("continue", {})
            if not continuation:
                return reply
        raise InputError(f"{self.api.url} continued one query {MAX_CONTINUATIONS} times")

    def _map_batch(self, titles: Sequence[str]) -> dict[str, TitleMapping]:
        reply = self.query(titles, redirects="1", converttitles="1")
        mappings = {}
        for title in titles:
            mapping = reply.mapping(title)
            if mapping is None:
                raise TransientError(f"{self.api.url} left {title!r} out of its reply")
            mappings[title] = mapping
        return mappings | self._redirects_with_items(titles, reply)

    def _redirects_with_items(self, titles: Sequence[str], reply: Reply) -> dict[str, TitleMapping]:
        """Map the redirects that have an item of their own, which following them hides."""
        stored = {title: reply.stored_as(title) for title in titles}
        redirects = {title: name for title, name in stored.items() if name in reply.redirects}
        if not redirects:
            return {}
        unfollowed = self.query(sorted(set(redirects.values())))
        pages = {title: unfollowed.page(name) for title, name in redirects.items()}
        return {title: page.mapping() for title, page in pages.items() if page and page.qid}
