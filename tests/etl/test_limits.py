"""Files near and past the limits in docs/limits.md, read under a cap on memory and time."""

import json
import resource
import tarfile
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest

from etl.corpora.link_requests import read_requests
from etl.errors import InputError
from tests.dumps import sql_dump, xml_dump
from tests.etl.readers import FORMATS, WNED, WNED_FILES, zipped
from tests.etl.workbooks import workbook

MB = 1 << 20
MAX_MEMORY = 2048 * MB
MAX_SECONDS = 10
"""What the reading of one file may take. The time is the processor's."""


def request(text, mentions=(), **more):
    return json.dumps({"text": text, "mentions": list(mentions), **more})


def listing(*candidates):
    """Return a request whose one mention has these candidates."""
    return request("a", [{"start": 0, "end": 1, "candidates": candidates}])


def nested(depth, opening="[", closing="]"):
    return opening * depth + closing * depth


def deep_ed(mention, left, right="EMPTYCTXT"):
    return f"1\tX\t{mention}\t{left}\t{right}\tCANDIDATES\tEMPTYCAND\tGT:\t-1,3,A\n"


def history(revisions, size):
    """Return an XML dump whose one page has this many old revisions, each of `size` bytes."""
    old = b"<revision><text>" + b"a" * size + b"</text></revision>"
    return xml_dump({"A": "[[B]]"}).replace(b"<revision>", old * revisions + b"<revision>")


def swollen_zip():
    """Return a zip whose directory says that each of its two files has 3 GB."""
    packed = bytearray(zipped(WNED_FILES))
    for entry in (packed.index(b"PK\1\2"), packed.rindex(b"PK\1\2")):
        unpacked_size = slice(entry + 24, entry + 28)
        packed[unpacked_size] = (3 << 30).to_bytes(4, "little")
    return packed


def swollen_tar():
    """Return a tar whose header says that its file has 5 GB."""
    member = tarfile.TarInfo("a")
    member.size = 5 << 30
    return member.tobuf()


ENTITIES = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(10))
LAUGHS = f'<!DOCTYPE a [<!ENTITY e0 "ha">{ENTITIES}]>'
"""XML entities of which the last expands to ten thousand million times the first."""

PAST = {
    "a line": ("mappings", lambda: b"a" * 65 * MB, "line 1: over 67,108,864 characters"),
    "a line of OpenKE": ("OpenKE's names", lambda: b"1\n" + b"a" * 73 * MB, "over 67,108,864"),
    "a line of Wikidata": ("N-Triples", lambda: b"<" * 65 * MB, "over 67,108,864 bytes"),
    "columns": ("aliases", lambda: "a," * 8 * MB, "over 16,384 columns"),
    "a text": ("requests", lambda: "Lee\n".ljust(999) * 20_100, "over 20,000,000 characters"),
    "a text in JSON": ("JSON lines", lambda: request("a" * 20 * MB), "line 1: .* over 20,000,000"),
    "a text in CoNLL": ("CoNLL", lambda: "-DOCSTART- (1)\n" + "a" * 20 * MB, "over 20,000,000"),
    "mentions": (
        "requests",
        lambda: request("a", [{"start": 0, "end": 1}] * 200_001),
        "line 1: .* over 200,000 mentions",
    ),
    "overlapping mentions": (
        "requests",
        lambda: request("a" * MB, [{"start": 1, "end": MB}] * 10_000),
        "line 1: the mentions are over 20,000,000",
    ),
    "candidates": ("requests", lambda: listing(*range(10_001)), "over 10,000 candidates"),
    "digits in a prior": (
        "requests",
        lambda: listing({"entity": "A", "prior": "1" * MB + "x"}),
        "a prior from 0 to 1",
    ),
    "depth of JSON": ("requests", lambda: '{"a":' + nested(MB), "line 1: .* nested too deeply"),
    "depth of Wikidata": ("Wikidata's JSON", lambda: f'[\n{{"a":{nested(MB)}}}', "line 2 .* Stack"),
    "depth of XML": ("XML", lambda: nested(300, "<a>", "</a>"), "past a limit"),
    "depth of WNED": ("WNED", lambda: nested(300, "<a>", "</a>"), "line 1: .* depth"),
    "entities in XML": ("WNED", lambda: LAUGHS + WNED.replace('"a"', '"&e10;"'), "amplification"),
    "a page of XML": ("XML", lambda: xml_dump({"A": "a" * 11 * MB}), "past a limit"),
    "XML with no pages": ("XML", lambda: "<a>" + "<b>some text</b>" * 2 * MB, "within 16 MB"),
    "a row of SQL": ("SQL", lambda: sql_dump("t", [(1, "a" * 37 * MB)], "a b"), "row 1: over 32"),
    "a saved page": ("HTML", lambda: b"a" * 65 * MB, "over 64 MB"),
    "dimensions": ("text vectors", lambda: "a" + " 1" * 8193, "1 to 8192 dimensions"),
    "a context": ("deep-ed", lambda: deep_ed("b", "a " * 2000), "line 1: over 2,000 words"),
    "a promise of vectors": ("binary vectors", lambda: f"{10**15} 300\n", "cut off at vector 1 "),
    "a sheet": (
        "a workbook",
        lambda: workbook({"Far": [["id"], *[[]] * 9999, [*[None] * 9999, "a"]]}),
        "spans over 50,000,000 cells",
    ),
    "a zip": ("WNED's zip", swollen_zip, "over 4 GB"),
    "a tar": ("WNED's tar", swollen_tar, "over 4 GB"),
}
"""For each case, a key of `FORMATS`, what makes the file, and the cause of its refusal."""
WITHIN = {
    "open quotes": ("records", lambda: "id\n" + '"a\n' * 50_000 + "b\n" * 150_000, 2),
    "quoted tabs": ("quotes between tabs", lambda: "id\na" + '\t"\t"' * 16_000 + "\n", 1),
    "items on one line": ("a JSON array", lambda: json.dumps([{"id": "a"}] * 200_000), 1),
    "columns": ("records", lambda: "id" + ",x" * 16_000 + ",text\n" + "a\n" * 50_000, 1),
    "a text": ("requests", lambda: request("a" * 20_000_000), 1),
    "mentions": ("requests", lambda: request("a", [{"start": 0, "end": 1}] * 200_000), 200_001),
    "candidates": ("requests", lambda: listing(*range(10_000)), 10_002),
    "a namespace": ("XML", lambda: xml_dump({"A": "[[B]]"}).replace(b"Datei", b"a " * MB), 2),
    "a page's history": ("XML", lambda: history(40, MB), 2),
    "dimensions": ("text vectors", lambda: "a" + " 1" * 8192, 1),
    "deep templates": ("wikitext", lambda: nested(100_000, "{{", "}}") + "[[A]]", 1),
    "open brackets": ("wikitext", lambda: "[[A]]" + "[[a|{{b|[http://c " * 50_000, 1),
    "open tags": ("wikitext", lambda: "<ref>a<!-- b -->" * 100_000 + "[[A]]", 1),
    "deep HTML": ("HTML", lambda: nested(100_000, "<div>", "</div>"), 3),
    "contexts": ("deep-ed", lambda: deep_ed("b", "a " * 999, "a " * 999) * 20, 21),
    "digits in a name": ("text vectors", lambda: f"1 1\na {'1' * MB}x 1", 1),
    "accents": ("titles", lambda: "a" + "\u0301\u0316" * 200_000, 1),
}
"""For each case, a key of `FORMATS`, what makes the file, and how many rows it has."""


def set_soft_limit(limit, value):
    _, hard_limit = resource.getrlimit(limit)
    resource.setrlimit(limit, (value, hard_limit))


def capped(table, name):
    """Read a case's file under the caps, and return how many rows it has. Run it in `process`."""
    kind, make_content, _ = {"past": PAST, "within": WITHIN}[table][name]
    data = make_content()
    set_soft_limit(resource.RLIMIT_DATA, MAX_MEMORY)
    set_soft_limit(resource.RLIMIT_CPU, int(time.process_time()) + MAX_SECONDS)
    with TemporaryDirectory() as folder:
        return len(FORMATS[kind].rows(Path(folder), data.encode() if type(data) is str else data))


@pytest.fixture(scope="module")
def process():
    """Another process, so that the caps do not bind the other tests."""
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        yield pool


@pytest.mark.parametrize("name", PAST)
def test_past_a_limit_the_file_is_refused_by_name(process, name):
    kind, _, cause = PAST[name]
    with pytest.raises(InputError, match=cause) as caught:
        process.submit(capped, "past", name).result()
    assert f"/{FORMATS[kind].name}" in str(caught.value)


@pytest.mark.parametrize("name", WITHIN)
def test_within_the_limits_the_file_is_read(process, name):
    assert process.submit(capped, "within", name).result() == WITHIN[name][2]


def test_json_of_any_depth_is_read_or_refused(write):
    refused = []
    for depth in range(800, 1000):
        for start, end in (('{"id":', ""), ('{"mentions":[{"start":', "}]")):
            line = f'{start}{nested(depth)}{end},"text":"a"}}'
            try:
                list(read_requests(write("deep.jsonl", line), "deep"))
            except InputError as error:
                refused.append("too deeply" in str(error))
    assert any(refused) and not all(refused)
