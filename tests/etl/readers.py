"""Each parser with a small file that it reads. A reader gives the rows that its stage stores."""

import io
import json
import struct
import tarfile
import zipfile
from collections.abc import Callable
from dataclasses import dataclass
from itertools import chain

import pyarrow as pa

from etl.corpora import ccks
from etl.corpora.documents import as_tables
from etl.corpora.link_requests import read_requests
from etl.corpora.reader import read_corpus
from etl.io.files import lines
from etl.io.read_log import ReadLog
from etl.knowledge.aliases import read_aliases
from etl.knowledge.records import read_people, read_records
from etl.knowledge.titles import normalise, tidy
from etl.knowledge.vectors import read_vectors
from etl.triples.layouts import read_graph
from etl.wikimedia.dumps.sql import read_rows
from etl.wikimedia.dumps.wikidata import read_dump
from etl.wikimedia.dumps.wikitext import plain_text
from etl.wikimedia.dumps.xml import read_pages
from etl.wikimedia.live.pages import PageMapper, SavedPages
from etl.wikimedia.mapping_file import read_known
from tests.dumps import item, json_dump, sql_dump, xml_dump
from tests.etl.workbooks import workbook


@dataclass(frozen=True)
class Format:
    """A sample file, and the function of its path and a `ReadLog` that returns its rows."""

    name: str
    content: str | bytes
    read: Callable
    beside: tuple = ()
    """The names and contents of the other files that it needs."""

    @property
    def sample(self):
        """The content, as bytes."""
        return self.content.encode() if isinstance(self.content, str) else self.content

    def rows(self, folder, content):
        """Write `content` in place of the sample, and return the rows that are read from it."""
        for name, data in [*self.beside, (self.name, content)]:
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(data)
        read_log = ReadLog()
        rows = self.read(folder / self.name, read_log)
        read_log.check()
        return rows


def stored(*tables):
    """Return the rows of all the tables, as one list."""
    return [row for table in tables for row in table.to_pylist()]


def corpus(path, read_log, *more):
    return stored(*as_tables(read_corpus(path, read_log, *more)))


def graph(path, read_log):
    loaded = read_graph(path, read_log)
    nodes = loaded.nodes["name"].to_pylist()
    relations = loaded.relations["name"].to_pylist()
    rows = stored(*chain.from_iterable(loaded.splits.values()))
    return [(nodes[row["head"]], relations[row["relation"]], nodes[row["tail"]]) for row in rows]


def records(path, read_log):
    return stored(*read_records(path, read_log))


def wikidata(path, read_log):
    return stored(*chain.from_iterable(read_dump(path, "en", read_log)))


def wikitext(path, read_log):
    """Return a page's links. Control characters are taken out first, as XML can hold none."""
    page = "".join(lines(path)).translate(dict.fromkeys(range(9)))
    texts, link_table = plain_text(pa.array([page]), ["File"])
    [text] = texts.to_pylist()
    links = link_table.to_pylist()
    assert all(text[link["start_offset"] : link["end_offset"]] == link["anchor"] for link in links)
    return links


def article(path, read_log):
    [answers] = PageMapper(SavedPages(path.parent, "en"), "en")(["Cork"])
    texts = pa.array(vars(answers["Cork"]).values(), pa.string())
    return texts.to_pylist()


def requests(path, read_log):
    return stored(*as_tables(request.document for request in read_requests(path, "name")))


def vectors(path, read_log):
    names, rows = read_vectors(path, None, read_log)
    return list(zip(names, rows.tolist(), strict=True))


CANDIDATES = [{"entity": "Cork", "prior": 0.75, "description": "A city"}, {"entity": 7, "prior": 0}]
MENTION = {"start": 3, "end": 7, "entity": "Cork", "candidates": CANDIDATES}
DOCUMENT = json.dumps({"id": "a", "text": "In Cork.", "mentions": [MENTION]}) + "\n"
CCKS = (
    '{"text_id": "1", "text": "在北京", "mention_data": '
    '[{"kb_id": "NIL_Location", "mention": "北京", "offset": "1", "candidates": ["007"]}]}\n'
)
CONLL = "-DOCSTART- (1)\nIn\nNew\tB\tNew Ross\tNew_\\u0052oss\nRoss\tI\tNew Ross\tNew_Ross\n\n.\n"
DEEP_ED = (
    "1\tX\tNew Ross\tIn\t. Cork\tCANDIDATES\t7,0.9,New Ross\t0,0.1,Ross\tGT:\t1,7,0.9,New Ross\n"
    "1\tX\tCork\tIn New Ross .\tEMPTYCTXT\tCANDIDATES\tEMPTYCAND\tGT:\t-1,3,Cork\n"
)
WNED = (
    '<set><document docName="a"><annotation><mention>Cork</mention><wikiName>Cork</wikiName>'
    "<offset>3</offset></annotation></document></set>"
)
OBO = (
    '[Term]\nid: A:1\nname: ash\ndef: "A tree." [b:c]\nsynonym: "rowan" EXACT []\nis_a: A:2 ! b\n'
    "[Term]\nid: A:3\nalt_id: A:4\nis_obsolete: true\nreplaced_by: A:1\n"
)
SKOS = (
    "@prefix : <http://www.w3.org/2004/02/skos/core#> .\n"
    '<a:1> :prefLabel "ash"@en; :altLabel "rowan"; :broader <a:2>; :definition [ :r "A tree." ] .\n'
)
PUBTATOR = "1|t|In Cork.\n1|a|Or Ross.\n1\t3\t7\tCork\tPlace\tA|B\n1\tNear\tA\tB\n"
RECORD = (
    '{"subject_id": "007", "subject": "Bond", "alias": ["James"], "type": "PER", "qid": "Q1", '
    '"data": [{"predicate": "abstract", "object": "A spy"}]}\n'
)
WIKITEXT = (
    "{{a|{{b}}}}'''Cork'''<ref>x</ref> is in [[Ireland|É&amp;ire]]<!-- y -->, on the [[Lee]]s.\n"
    "{|\n|z\n|}\n== More ==\n[[File:a.png|[[Cobh]]]] [http://a.example b] &#233;"
)
ITEM = "<http://www.wikidata.org/entity/Q{}>".format
N_TRIPLES = (
    f"{ITEM(1)} <http://www.wikidata.org/prop/direct/P2> {ITEM(3)} .\n"
    f'{ITEM(1)} <http://www.w3.org/2000/01/rdf-schema#label> "K\\u00F6ln"@en .\n'
    f"{ITEM(4)} <http://www.w3.org/2002/07/owl#sameAs> {ITEM(1)} .\n"
)
HTML = (
    '<script>{"wgPageName":"Cork","wgArticleId":5,"wgWikibaseItemId":"Q1","wgRedirectedFrom":"C",'
    '"wgInternalRedirectTargetUrl":"/wiki/Cork"}</script><link rel="canonical" href="/wiki/Cork">'
    '<li id="t-wikibase"><a href="//www.wikidata.org/wiki/Q1"></a></li>'
    '<script type="application/ld+json">{"sameAs":"http://www.wikidata.org/entity/Q1"}</script>'
)
OPENKE = {
    "entity2id.txt": b"3\nQ1\t0\n007\t1\nAC/DC\t2\n",
    "relation2id.txt": b"2\nP1\t0\nP2\t1\n",
    "train2id.txt": b"2\n0 2 1\n1 2 0\n",
}


def openke(name):
    """Return the format of one of OpenKE's files, with the others beside it."""
    others = tuple(pair for pair in OPENKE.items() if pair[0] != name)
    return Format(name, OPENKE[name], lambda path, read_log: graph(path.parent, read_log), others)


def zipped(files):
    """Return the bytes of a zip that holds these contents, by name."""
    out = io.BytesIO()
    with zipfile.ZipFile(out, "w") as archive:
        for name, data in files.items():
            archive.writestr(zipfile.ZipInfo(name), data, zipfile.ZIP_DEFLATED)
    return out.getvalue()


def tarred(files):
    """Return the bytes of a tar with little padding, so that random damage hits what matters."""
    out = io.BytesIO()
    with tarfile.open(fileobj=out, mode="w") as archive:
        for name, data in files.items():
            member = tarfile.TarInfo(name)
            member.size = len(data)
            archive.addfile(member, io.BytesIO(data))
    return out.getvalue().rstrip(b"\0") + bytes(tarfile.BLOCKSIZE)


WNED_FILES = {"a.xml": WNED.encode(), "RawText/a": b"In Cork."}
FORMATS = {
    "mappings": Format(
        "a.tsv",
        'title\tqid\n"Heroes"\tQ1\nNULL\t\nhttps://en.wikipedia.org/wiki/K%C3%B6ln\twd:Q3\n',
        lambda path, read_log: read_known(path, "en", read_log),
    ),
    "aliases": Format(
        "a.csv",
        'alias,entity,prior,count\n"Paris, TX",Paris,25%,3\n"""Heroes""",007,"0,5",1\n',
        lambda path, read_log: stored(read_aliases(path, read_log)),
    ),
    "records": Format(
        "a.csv", '007,"A spy,\nof sorts",PER|ORG,Q1,Bond,a;b\nNaN,,,,,\nNULL,,,,,\n', records
    ),
    "OBO": Format("a.obo", OBO, records),
    "SKOS": Format("a.ttl", SKOS, records),
    "PubTator": Format("a", PUBTATOR, corpus),
    "JSON records": Format("kb", RECORD, records),
    "a JSON array": Format("kb", f"[\n{RECORD},{RECORD}]", records),
    "quotes between tabs": Format(
        "a.tsv", 'id\ttext\n"Heroes"\t"A ""b"",\nc"\n"Al" Y\t"\t"\n', records
    ),
    "a workbook": Format("a.xlsx", workbook({"Sheet1": [["id", "name"], [7, "Bond"]]}), records),
    "labelled triples": Format("a.csv", "0,a1,r,a2,1\n1,a2,r,a3,-1\n2,a2,r,a1,1\n", graph),
    "an id map": Format(
        "entities.tsv",
        '0,"A"\n1,"B"\n',
        lambda path, read_log: graph(path.parent, read_log),
        (("train.tsv", b"0,0,1\n1,0,0\n"),),
    ),
    "Turtle": Format("a.ttl", '@prefix : <a:> .\n:a :r :b, [ :r "c"@en ] .\n', graph),
    "a graph in N-Triples": Format("a", N_TRIPLES, graph),
    "people": Format("a.txt", "Ann Lee\nNULL\n", read_people),
    "triples": Format("a.txt", "Q1 P1 Q2\nQ2 P2 Q3\n", graph),
    "OpenKE's names": openke("entity2id.txt"),
    "OpenKE's triples": openke("train2id.txt"),
    "JSON lines": Format("a", DOCUMENT, corpus),
    "requests": Format("a", DOCUMENT + CCKS, requests),
    "CCKS": Format(
        "a", CCKS, lambda path, read_log: [corpus(path, read_log), ccks.score(path, path)]
    ),
    "CoNLL": Format("a", CONLL, corpus),
    "deep-ed": Format("a", DEEP_ED, corpus),
    "deep-ed's lists": Format(
        "a",
        DEEP_ED,
        lambda path, read_log: corpus(path.with_name("b"), read_log, path),
        (("b", f"{CONLL}Cork\tB\tCork\tCork\n".encode()),),
    ),
    "WNED": Format(
        "a.xml",
        WNED,
        lambda path, read_log: corpus(path.parent, read_log),
        (("RawText/a", b"In Cork."),),
    ),
    "WNED's zip": Format("a.zip", zipped(WNED_FILES), corpus),
    "WNED's tar": Format("a.tar", tarred(WNED_FILES), corpus),
    "OpenKE's zip": Format("a.zip", zipped(OPENKE), graph),
    "text vectors": Format("a.txt", "2 2\nthe 0.5 -1e-3\n. . . 1 2\n", vectors),
    "binary vectors": Format("a.bin", b"1 2\nthe " + struct.pack("<2f", 1, 2) + b"\n", vectors),
    "SQL": Format(
        "a.sql",
        sql_dump("t", [(1, "it's", None), (2, "),(", 0.5)], "a b c"),
        lambda path, read_log: stored(*read_rows(path, ["b", "a"])),
    ),
    "XML": Format(
        "a.xml",
        xml_dump({"Cork": "{{a}} On the [[lee]].", "C": "#REDIRECT [[Cork#x]]", "Vorlage:A": ""}),
        lambda path, read_log: stored(*chain.from_iterable(read_pages(path, read_log))),
    ),
    "wikitext": Format("a", WIKITEXT, wikitext),
    "Wikidata's JSON": Format(
        "a", json_dump(item(1, [(2, 3, "normal")], labels={"en": {"value": "Cork"}})), wikidata
    ),
    "N-Triples": Format("a", N_TRIPLES, wikidata),
    "HTML": Format("Cork.html", HTML, article),
    "titles": Format(
        "a",
        "https://en.wikipedia.org/wiki/K%C3%B6ln?a=b\n:AC/DC &amp;&#233;#x\n",
        lambda path, read_log: [normalise(tidy(line)) for line in lines(path)],
    ),
}

PIECES = [
    *(bytes([byte]) for byte in b"\0\t\n\r \"'#%&(),-./0:;<>[\\]{|}\xff"),
    *b'null true 1e999 NaN -1 [] {} "" {{ }} [[ ]] \\ud800 \\U00110000 &#0; ``` Q P'.split(),
    *(text.encode() for text in "\u0662\u00b2\u00a0\u2028\ufeff\U0001f600"),
    *(b"9" * digits for digits in (10, 20, 5000)),
    b"&#" + b"9" * 5000 + b";",
    b"[" * 2000,
    b'"x":' + b"[" * 2000,
]
"""What has meaning to some parser, or lies past the range of a type."""
