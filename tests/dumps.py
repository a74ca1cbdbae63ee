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
    if not isinstance(value, str | bytes):
        return b"NULL" if value is None else str(value).encode()
    value = value.encode() if isinstance(value, str) else value
    for plain, escaped in ESCAPES.items():
        value = value.replace(plain, escaped)
    return b"'" + value + b"'"


def sql_dump(table, rows, columns=None, by_line=False, per_insert=1000):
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
    """`pages` has wikitext by title."""
    parts = [
        f'<mediawiki xmlns="http://www.mediawiki.org/xml/export-0.11/" xml:lang="{language}">'
        '<siteinfo><case>first-letter</case><namespaces><namespace key="6">Datei</namespace>'
        "</namespaces></siteinfo>"
    ]
    for title, text in pages.items():
        target = text.partition("#REDIRECT [[")[2].partition("]")[0].partition("#")[0]
        parts.append(
            f"<page><title>{escape(title)}</title><ns>{10 * title.startswith('Vorlage:')}</ns>"
            + (f"<redirect title={quoteattr(target)}/>" if target else "")
            + f"<revision><text>{escape(text)}</text></revision></page>"
        )
    return "\n".join([*parts, "</mediawiki>"]).encode()


def small_wiki(towns=60):
    """Each town has a river of its name, and links to the next town and its own river."""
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
    """By job and name. The XML is in two parts, and the page at place n has the item Qn."""
    titles = [t for t in pages if not t.startswith("Vorlage:")]
    rows = {
        "page": [
            (n, 0, t.replace(" ", "_"), int(t == "First town"), 0.5)
            for n, t in enumerate(titles, 1)
        ],
        "page_props": [(n, "wikibase_item", f"Q{n}", None) for n in range(1, len(titles))]
        + [(1, "disambiguation", "", None)],
        "redirect": [(len(titles), 0, "Town0", "", "")],
    }
    jobs = {
        f"{table.replace('_', '')}table": {
            f"testwiki-{date}-{table}.sql.gz": gzip.compress(sql_dump(table, some), mtime=0)
        }
        for table, some in rows.items()
    }
    halves = (dict(list(pages.items())[at::2]) for at in (0, 1))
    jobs["articlesdump"] = {
        f"testwiki-{date}-pages-articles{n}.xml-p{n}p9.bz2": bz2.compress(xml_dump(half))
        for n, half in enumerate(halves, 1)
    }
    return jobs


def item(number, claims=(), **more):
    """`claims` are a property's number, a target's, and a rank."""
    statements = {}
    for prop, target, rank in claims:
        snak = {"datavalue": {"value": {"entity-type": "item", "id": f"Q{target}"}}}
        statements.setdefault(f"P{prop}", []).append({"mainsnak": snak, "rank": rank})
    return {"id": f"Q{number}", "claims": statements or []} | more


def json_dump(*entities):
    return "[\n" + ",\n".join(map(json.dumps, entities)) + "\n]\n"


@dataclass
class DumpSite:
    """For `tests.wiki.serving`. It is Wikidata's API too."""

    dates: dict = field(default_factory=dict)
    unfinished: dict = field(default_factory=dict)
    """By date, how many more times its status says so."""
    damage: object = lambda name, body: body
    items: dict = field(default_factory=dict)
    requests: list = field(default_factory=list)
    url: str = ""

    def reply(self, request):
        self.requests.append(request)
        if request.path == "/w/api.php":
            found = {q: self.items.get(q, {"missing": ""}) for q in request.query["ids"].split("|")}
            return 200, {}, json.dumps({"entities": found})
        wiki, date, name = [*request.path.strip("/").split("/"), "", ""][:3]
        if wiki != "testwiki" or (date and date not in self.dates):
            return 404, {}, "Not found"
        if not date:
            return (
                200,
                {},
                "".join(f'<a href="{day}/">{day}/</a>' for day in [*self.dates, "latest"]),
            )
        if name == "dumpstatus.json":
            self.unfinished[date] = self.unfinished.get(date, 0) - 1
            status = "in-progress" if self.unfinished[date] >= 0 else "done"
            jobs = {
                job: {
                    "status": status,
                    "files": {
                        n: {"size": len(b), "sha1": hashlib.sha1(b).hexdigest()}
                        for n, b in files.items()
                    },
                }
                for job, files in self.dates[date].items()
            }
            return 200, {}, json.dumps({"jobs": jobs})
        [whole] = (files[name] for files in self.dates[date].values() if name in files)
        body = whole[int(request.headers["Range"].removeprefix("bytes=").rstrip("-")) :]
        return 206, {"Content-Length": len(body)}, self.damage(name, body)
