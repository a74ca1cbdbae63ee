"""Map titles with MediaWiki's Action API."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any
from urllib.parse import urlencode

from etl.errors import InputError, TransientError
from etl.wikimedia.client import Client, Fault, RatePolicy, Throttled
from etl.wikimedia.title_mapping import Answer, Page

BATCH = 50
REQUESTS_PER_MINUTE = 200
LONGEST_QUERY = 4000
"""Bytes. A longer one goes in the body of a POST."""
MOST_CONTINUATIONS = 100
QUERY = {
    "action": "query",
    "format": "json",
    "prop": "pageprops",
    "ppprop": "wikibase_item|disambiguation",
    "maxlag": "5",
}


@dataclass
class Reply:
    """The answer to one query, merged over its continuations. Titles have spaces."""

    respelt: dict[str, str] = field(default_factory=dict)
    converted: dict[str, str] = field(default_factory=dict)
    redirects: dict[str, dict[str, Any]] = field(default_factory=dict)
    elsewhere: set[str] = field(default_factory=set)
    pages: dict[str, dict[str, Any]] = field(default_factory=dict)

    def add(self, query: dict[str, Any]) -> None:
        """Takes both of the API's formats: `pages` is an object in one, and a list in the other."""
        self.respelt |= {step["from"]: step["to"] for step in query.get("normalized", [])}
        self.converted |= {step["from"]: step["to"] for step in query.get("converted", [])}
        self.redirects |= {step["from"]: step for step in query.get("redirects", [])}
        self.elsewhere |= {link["title"] for link in query.get("interwiki", [])}
        pages = query.get("pages", [])
        for page in pages.values() if isinstance(pages, dict) else pages:
            known = self.pages.setdefault(page.get("title", ""), {})
            known |= page | {
                "pageprops": known.get("pageprops", {}) | (page.get("pageprops") or {})
            }

    def stored_as(self, title: str) -> str:
        """The wiki's spelling of a title, before redirects."""
        if title not in self.respelt and title not in self.pages:
            title = title.replace("_", " ")
        title = self.respelt.get(title, title)
        return self.converted.get(title, title)

    def page(self, title: str) -> Page | None:
        found = self.pages.get(title)
        if found is None or _flag(found, "missing") or _flag(found, "invalid"):
            return None
        props = found["pageprops"]
        return Page(title, props.get("wikibase_item"), "disambiguation" in props)

    def answer(self, title: str) -> Answer | None:
        """None if the reply says nothing of the title."""
        start = target = self.stored_as(title)
        seen, into_section = set(), False
        while step := self.redirects.get(target):
            if target in seen or step.get("tointerwiki"):
                return Answer("missing", start.replace(" ", "_"))
            seen.add(target)
            into_section |= bool(step.get("tofragment"))
            target = self.converted.get(step["to"], step["to"])

        if page := self.page(target):
            return page.answer_for_section(start) if into_section else page.answer(bool(seen))
        if target in self.elsewhere or _flag(self.pages.get(target, {}), "invalid"):
            return Answer("invalid")
        return Answer("missing", start.replace(" ", "_")) if target in self.pages else None


def _flag(page: dict[str, Any], name: str) -> bool:
    """A set flag is the empty string in one format, and true in the other."""
    return page.get(name, False) is not False


class ApiMapper:
    def __init__(self, url: str, rate_policy: RatePolicy) -> None:
        self.api = Api(url, rate_policy)
        self.url = self.api.url

    def __call__(self, titles: Sequence[str]) -> Iterator[dict[str, Answer]]:
        for first in range(0, len(titles), BATCH):
            yield self._map_batch(titles[first : first + BATCH])

    def _map_batch(self, titles: Sequence[str]) -> dict[str, Answer]:
        reply = self.query(titles, redirects="1", converttitles="1")
        answers = {}
        for title in titles:
            if (answer := reply.answer(title)) is None:
                raise TransientError(f"{self.url} left {title!r} out of its reply")
            answers[title] = answer

        # Following a redirect hides an item of its own, which is the better answer.
        stored = {title: reply.stored_as(title) for title in titles}
        if redirects := sorted(set(stored.values()) & set(reply.redirects)):
            unfollowed = self.query(redirects)
            for title, name in stored.items():
                if name in redirects and (page := unfollowed.page(name)) and page.qid:
                    answers[title] = page.answer()
        return answers

    def query(self, titles: Sequence[str], **more: str) -> Reply:
        question = QUERY | more | {"titles": "|".join(t.replace("_", " ") for t in titles)}
        reply = Reply()
        continuation: dict[str, str] = {}
        for _ in range(MOST_CONTINUATIONS):
            body = self.api.send(question | continuation, "query", "continue")
            reply.add(body.get("query", {}))
            if not (continuation := body.get("continue", {})):
                return reply
        raise InputError(f"{self.url} continued one query {MOST_CONTINUATIONS} times")


class Api:
    def __init__(self, url: str, rate_policy: RatePolicy) -> None:
        self.client = Client(url, rate_policy, REQUESTS_PER_MINUTE, rests=True)
        self.url = self.client.url

    def send(self, question: dict[str, str], *answers: str) -> dict[str, Any]:
        """The reply, which has one of the keys `answers`."""
        read = partial(self._read, answers)
        if len(urlencode(question)) <= LONGEST_QUERY:
            return self.client.fetch("GET", self.url, read, params=question)
        headers = {"Promise-Non-Write-API-Action": "true"}
        return self.client.fetch("POST", self.url, read, data=question, headers=headers)

    def _read(self, answers: Sequence[str], status: int, content: bytes) -> dict[str, Any]:
        if status == 404:
            raise InputError(f"{self.url} answered HTTP 404; an API's URL ends in api.php")
        try:
            body = dict(json.loads(content))
        except (ValueError, TypeError, RecursionError):
            raise Fault("the reply is not the API's JSON") from None
        if error := body.get("error"):
            code = error.get("code", "") if isinstance(error, dict) else ""
            cause = f"{code}: {error.get('info')}" if code else str(error)
            if code in ("maxlag", "ratelimited"):
                raise Throttled(cause)
            if code.startswith(("internal_api_error", "readonly")):
                raise Fault(cause)
            raise InputError(f"{self.url} refused the query: {cause}")
        if not any(key in body for key in answers):
            raise Fault("the reply has no answer in it")
        return body
