"""Small dumps in Wikimedia's formats, and a stand-in for its dump server."""

import bz2
import gzip
import hashlib
import json
from dataclasses import dataclass, field
from xml.sax.saxutils import escape, quoteattr

COLUMNS = {
    "page": "page_id page_namespace page_title page_is_redirect page_random",
    "page_props": "pp_page pp_propname pp_value pp_sortkey",
    "redirect": "rd_from rd_namespace rd_title rd_interwiki rd_fragment",
}
ESCAPES = {b"\\": b"\\\\", b"'": b"\\'", b'"': b'\\"', b"\n": b"\\n", b"\0": b"\\0"}


def cell(value):
    """Return a value as an SQL literal."""
    if not isinstance(value, str | bytes):
        return b"NULL" if value is None else str(value).encode()
    value = value.encode() if isinstance(value, str) else value
    for plain, escaped in ESCAPES.items():
        value = value.replace(plain, escaped)
    return b"'" + value + b"'"


def sql_dump(table, rows, columns=None, by_line=False, per_insert=1000):
    """Return a table as MariaDB dumps it. With `by_line`, each row has a line of its own."""
    declared = "".join(f"  `{name}` blob,\n" for name in (columns or COLUMNS[table]).split())
    head = f"-- MariaDB dump 10.19\nCREATE TABLE `{table}` (\n{declared}  PRIMARY KEY (`x`)\n);\n"
    parts = [head.encode()]
    gap = b"\n" if by_line else b""
    for first in range(0, len(rows), per_insert):
        tuples = (
            b"(" + b",".join(map(cell, row)) + b")" for row in rows[first : first + per_insert]
        )
        parts.append(
            f"INSERT INTO `{table}` VALUES ".encode() + gap + (b"," + gap).join(tuples) + b";\n"
        )
    return b"".join([*parts, b"-- Dump completed on 2026-11-01\n"])


def xml_dump(pages, language="en"):
    """Return an XML dump of `pages`, which has wikitext by title. Templates begin `Vorlage:`."""
    parts = [
        f'<mediawiki xmlns="http://www.mediawiki.org/xml/export-0.11/" xml:lang="{language}">'
        '<siteinfo><case>first-letter</case><namespaces><namespace key="6">Datei</namespace>'
        "</namespaces></siteinfo>"
    ]
    for title, text in pages.items():
        target = text.partition("#REDIRECT [[")[2].partition("]")[0].partition("#")[0]
        namespace = 10 if title.startswith("Vorlage:") else 0
        parts.append(
            f"<page><title>{escape(title)}</title><ns>{namespace}</ns>"
            + (f"<redirect title={quoteattr(target)}/>" if target else "")
            + f"<revision><text>{escape(text)}</text></revision></page>"
        )
    return "\n".join([*parts, "</mediawiki>"]).encode()


def small_wiki(towns=60):
    """Return wikitext by title, for towns that each have a river of the same name.

    A name links to the town as often as to the river, so only its context tells them apart.
    """
    pages = {"Vorlage:Mehrdeutig": "__DISAMBIG__", "Springs": "{{mehrdeutig}} [[Town1|Springs]]"}
    for n in range(towns):
        after = f"Town{(n + 1) % towns}"
        pages[f"Town{n}"] = (
            f"Town{n} is a market town, with the mayor secret{n}x. "
            f"It trades with [[{after}]]. Boats sail on [[Town{n} (river)|Town{n}]]."
        )
        pages[f"Town{n} (river)"] = (
            f"A river with fish and boats, whose water "
            f"flows past the town [[Town{n}]] into [[{after} (river)|{after}]]."
        )
    return pages | {"First town": "#REDIRECT [[Town0]]"}


def dump_files(pages, date):
    """Return a dump's files by job and name. The XML is in two parts, and page n has item Qn.

    The first article is the disambiguation page, and the last is the redirect.
    """
    titles = [title for title in pages if not title.startswith("Vorlage:")]
    items = [(n, "wikibase_item", f"Q{n}", None) for n in range(1, len(titles))]
    tables = {
        "page": [
            (n, 0, title.replace(" ", "_"), int(title == "First town"), 0.5)
            for n, title in enumerate(titles, 1)
        ],
        "page_props": [*items, (1, "disambiguation", "", None)],
        "redirect": [(len(titles), 0, "Town0", "", "")],
    }
    jobs = {"articlesdump": {}}
    for table, rows in tables.items():
        content = gzip.compress(sql_dump(table, rows), mtime=0)
        jobs[f"{table.replace('_', '')}table"] = {f"testwiki-{date}-{table}.sql.gz": content}
    for n in (1, 2):
        half = dict(list(pages.items())[n - 1 :: 2])
        name = f"testwiki-{date}-pages-articles{n}.xml-p{n}p9.bz2"
        jobs["articlesdump"][name] = bz2.compress(xml_dump(half))
    return jobs


def item(number, claims=(), **more):
    """Return an item's JSON. Each of `claims` is a property's number, a target's, and a rank."""
    statements = {}
    for prop, target, rank in claims:
        snak = {"datavalue": {"value": {"entity-type": "item", "id": f"Q{target}"}}}
        statements.setdefault(f"P{prop}", []).append({"mainsnak": snak, "rank": rank})
    return {"id": f"Q{number}", "claims": statements or []} | more


def json_dump(*entities):
    """Return a JSON dump of Wikidata, with an entity on each line."""
    return "[\n" + ",\n".join(map(json.dumps, entities)) + "\n]\n"


@dataclass
class DumpSite:
    """A dump server and Wikidata's API, for `tests.wiki.serving`."""

    dates: dict = field(default_factory=dict)
    """The result of `dump_files` for each date."""
    unfinished: dict = field(default_factory=dict)
    """By date, how many more times its status says so."""
    damage: object = lambda name, body: body
    """From a file's name and the bytes that were asked for, to the bytes to send."""
    troubles: list = field(default_factory=list)
    """Replies to send, in turn, to the next requests for a file."""
    items: dict = field(default_factory=dict)
    requests: list = field(default_factory=list)
    url: str = ""

    def reply(self, request):
        """Record a request, and return its reply's status, headers and body."""
        self.requests.append(request)
        if request.path == "/w/api.php":
            qids = request.query["ids"].split("|")
            entities = {qid: self.items.get(qid, {"missing": ""}) for qid in qids}
            return 200, {}, json.dumps({"entities": entities})
        wiki, _, rest = request.path.strip("/").partition("/")
        date, _, name = rest.partition("/")
        if wiki != "testwiki" or (date and date not in self.dates):
            return 404, {}, "Not found"
        if not date:
            links = [f'<a href="{day}/">{day}/</a>' for day in [*self.dates, "latest"]]
            return 200, {}, "".join(links)
        if name == "dumpstatus.json":
            return 200, {}, json.dumps(self._status(date))
        if self.troubles:
            return self.troubles.pop(0)
        [whole] = [files[name] for files in self.dates[date].values() if name in files]
        start = int(request.headers["Range"].removeprefix("bytes=").rstrip("-"))
        return 206, {"Content-Length": len(whole) - start}, self.damage(name, whole[start:])

    def _status(self, date):
        self.unfinished[date] = self.unfinished.get(date, 0) - 1
        status = "in-progress" if self.unfinished[date] >= 0 else "done"
        jobs = {}
        for job, files in self.dates[date].items():
            entries = {
                name: {"size": len(content), "sha1": hashlib.sha1(content).hexdigest()}
                for name, content in files.items()
            }
            jobs[job] = {"status": status, "files": entries}
        return {"jobs": jobs}
