"""A stand-in wiki on loopback, which can throttle and fail."""

import json
import threading
import time
from contextlib import contextmanager
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import pairwise
from urllib.parse import parse_qsl, unquote, urlsplit

MAX_URL_BYTES = 8192
"""Wikimedia's servers refuse a longer URL."""
MAXLAG = json.dumps({"error": {"code": "maxlag", "info": "Waiting: 2 seconds lagged"}})
TROUBLES = {
    "throttle": (429, {"Retry-After": "0"}, "Too many requests"),
    "overload": (503, {"Retry-After": "0"}, "Overloaded"),
    "maxlag": (200, {"Retry-After": "0"}, MAXLAG),
    "error": (500, {"Retry-After": "0"}, "Oops"),
    "garbage": (200, {"Retry-After": "0"}, "<html>Wikimedia Error"),
    "cut": (200, {"Retry-After": "0", "Content-Length": "9999"}, "<html>"),
}
"""The status, headers and body of each kind of failure, by name."""


@dataclass
class Request:
    """A request as the server received it."""

    method: str
    path: str
    query: dict
    headers: dict
    at: float
    """When it came, by the monotonic clock."""


@dataclass
class Wiki:
    """A wiki's API and articles, for `serving`."""

    items: dict = field(default_factory=dict)
    """Each page's QID or None, by its title with spaces."""
    redirects: dict = field(default_factory=dict)
    """Targets, which may end in #fragment."""
    disambiguations: set = field(default_factory=set)
    variants: dict = field(default_factory=dict)
    """The stored title for each title in another script."""
    robots: str = ""
    page_size: int = 50
    """The most pages whose properties one reply gives."""
    trouble: object = lambda number: None
    """From a request's number, from 1, to None or to a reply or a name in TROUBLES to send."""
    requests: list = field(default_factory=list)
    url: str = ""

    @property
    def api(self):
        """The URL of api.php."""
        return f"{self.url}/w/api.php"

    @property
    def asked(self):
        """Every title that the API has been asked for."""
        batches = [request.query.get("titles", "") for request in self.requests]
        return [title for batch in batches for title in batch.split("|") if title]

    def recover(self):
        """Stop failing, and forget the requests so far."""
        self.trouble = lambda number: None
        self.requests = []

    def reply(self, request):
        """Record a request, and return its reply's status, headers and body."""
        self.requests.append(request)
        if trouble := self.trouble(len(self.requests)):
            return TROUBLES[trouble] if isinstance(trouble, str) else trouble
        if request.path == "/w/api.php":
            return 200, {}, json.dumps(self._query(request.query))
        if request.path == "/robots.txt" and self.robots:
            return 200, {}, self.robots
        if request.path.startswith("/wiki/"):
            return self._article(unquote(request.path.removeprefix("/wiki/")))
        return 404, {}, "Not found"

    def _query(self, query):
        titles = query["titles"].split("|")
        if len(titles) > 50:
            return {"error": {"code": "toomanyvalues", "info": "The limit is 50."}}
        result = {"normalized": [], "converted": [], "redirects": [], "interwiki": [], "pages": {}}
        targets = []
        for title in titles:
            if title.startswith("fr:"):
                result["interwiki"].append({"title": title, "iw": "fr"})
                continue
            target = self._follow(title, query, result)
            if target and target not in targets:
                targets.append(target)

        first = int(query.get("ppcontinue", 0))
        stop = first + self.page_size
        for index, name in enumerate(targets):
            page = {"title": name}
            page_id = index + 1
            if name not in self.items and name not in self.redirects:
                page["missing"] = ""
                page_id = -page_id
            elif first <= index < stop:
                page["pageprops"] = self._properties(name)
            result["pages"][str(page_id)] = page
        if stop < len(targets):
            return {"query": result, "continue": {"ppcontinue": stop, "continue": "||"}}
        return {"query": result}

    def _follow(self, title, query, result):
        """Add a title's steps to `result`, and return where they end, or None for a loop."""
        name = _normal(title)
        if name != title:
            result["normalized"].append({"from": title, "to": name})
        if "converttitles" in query and name in self.variants:
            result["converted"].append({"from": name, "to": self.variants[name]})
            name = self.variants[name]
        followed = set()
        while "redirects" in query and name in self.redirects:
            if name in followed:
                return None
            followed.add(name)
            target, _, fragment = self.redirects[name].partition("#")
            step = {"from": name, "to": target}
            if fragment:
                step["tofragment"] = fragment
            result["redirects"].append(step)
            name = target
        return name

    def _properties(self, name):
        properties = {}
        if self.items.get(name):
            properties["wikibase_item"] = self.items[name]
        if name in self.disambiguations:
            properties["disambiguation"] = ""
        return properties

    def _article(self, title):
        name = _normal(title)
        config = {}
        if name in self.redirects:
            target = self.redirects[name].replace(" ", "_")
            config = {"wgRedirectedFrom": title, "wgInternalRedirectTargetUrl": f"/wiki/{target}"}
            name = self.redirects[name].partition("#")[0]
        if name not in self.items:
            return 404, {}, "No such page"
        config["wgPageName"] = name.replace(" ", "_")
        if self.items[name]:
            config["wgWikibaseItemId"] = self.items[name]
        box = '<div id="disambigbox"></div>' if name in self.disambiguations else ""
        decoy = '<a href="https://www.wikidata.org/wiki/Q1">"wgWikibaseItemId":"Q1"</a>'
        page = f"<html><script>RLCONF={json.dumps(config)}</script>{decoy}{box}</html>"
        return 200, {"Set-Cookie": "session=1"}, page


def _normal(title):
    return title[0].upper() + title[1:].replace("_", " ")


def gaps(requests):
    """Return the seconds between each request and the next."""
    return [later.at - earlier.at for earlier, later in pairwise(requests)]


@contextmanager
def serving(wiki):
    """Serve `wiki.reply` on a free port of loopback, and set `wiki.url`."""

    class Handler(BaseHTTPRequestHandler):
        def answer(self):
            url = urlsplit(self.path)
            form = self.rfile.read(int(self.headers.get("Content-Length", 0))).decode()
            query = dict(parse_qsl(url.query or form))
            request = Request(self.command, url.path, query, dict(self.headers), time.monotonic())
            is_too_long = len(self.path) > MAX_URL_BYTES
            status, headers, body = (414, {}, "") if is_too_long else wiki.reply(request)
            body = body.encode() if isinstance(body, str) else body
            self.send_response(status)
            for name, value in ({"Content-Length": len(body)} | headers).items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(body)

        do_GET = do_POST = answer

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        wiki.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield wiki
        finally:
            server.shutdown()
