"""A stand-in wiki on loopback, which can throttle and fail."""

import json
import threading
import time
from contextlib import contextmanager
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, unquote, urlsplit

MAXLAG = json.dumps({"error": {"code": "maxlag", "info": "Waiting: 2 seconds lagged"}})
TROUBLES = {
    "throttle": (429, {"Retry-After": "0"}, "Too many requests"),
    "overload": (503, {"Retry-After": "0"}, "Overloaded"),
    "maxlag": (200, {"Retry-After": "0"}, MAXLAG),
    "error": (500, {"Retry-After": "0"}, "Oops"),
    "garbage": (200, {"Retry-After": "0"}, "<html>Wikimedia Error"),
    "cut": (200, {"Retry-After": "0", "Content-Length": "9999"}, "<html>"),
}


@dataclass
class Request:
    method: str
    path: str
    query: dict
    headers: dict
    at: float


@dataclass
class Wiki:
    items: dict = field(default_factory=dict)
    """Each page's QID or None, by its title with spaces."""
    redirects: dict = field(default_factory=dict)
    """Targets, which may end in #fragment."""
    disambiguations: set = field(default_factory=set)
    variants: dict = field(default_factory=dict)
    robots: str = ""
    page_size: int = 50
    """The most pages whose properties one reply gives."""
    trouble: object = lambda number: None
    """From a request's number to a reply in place of the true one."""
    requests: list = field(default_factory=list)
    url: str = ""

    @property
    def api(self):
        return f"{self.url}/w/api.php"

    @property
    def asked(self):
        return [t for r in self.requests for t in r.query.get("titles", "").split("|") if t]

    def reply(self, request):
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
            if (name := _normal(title)) != title:
                result["normalized"].append({"from": title, "to": name})
            if "converttitles" in query and name in self.variants:
                result["converted"].append({"from": name, "to": (name := self.variants[name])})
            seen = set()
            while "redirects" in query and name in self.redirects and name not in seen:
                seen.add(name)
                target, _, fragment = self.redirects[name].partition("#")
                step = {"from": name, "to": target} | ({"tofragment": fragment} if fragment else {})
                result["redirects"].append(step)
                name = target
            if name not in seen and name not in targets:
                targets.append(name)

        first = int(query.get("ppcontinue", 0))
        for at, name in enumerate(targets):
            page = {"title": name}
            if name not in self.items and name not in self.redirects:
                page["missing"] = ""
            elif first <= at < first + self.page_size:
                props = {"wikibase_item": self.items[name]} if self.items.get(name) else {}
                page["pageprops"] = props | (
                    {"disambiguation": ""} if name in self.disambiguations else {}
                )
            result["pages"][str(-at - 1 if "missing" in page else at + 1)] = page
        more = first + self.page_size < len(targets)
        next_page = {"continue": {"ppcontinue": first + self.page_size, "continue": "||"}}
        return {"query": result} | (next_page if more else {})

    def _article(self, title):
        name, config = _normal(title), {}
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


@contextmanager
def serving(wiki):
    class Handler(BaseHTTPRequestHandler):
        def answer(self):
            url = urlsplit(self.path)
            form = self.rfile.read(int(self.headers.get("Content-Length", 0))).decode()
            query = dict(parse_qsl(url.query or form))
            request = Request(self.command, url.path, query, dict(self.headers), time.monotonic())
            status, headers, body = (414, {}, "") if len(self.path) > 8192 else wiki.reply(request)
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
