"""The readers of SQL, XML and Wikidata dumps."""

import bz2
import gzip
import json
from unittest.mock import patch

import msgspec
import pyarrow as pa
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from etl.errors import InputError
from etl.io.files import open_bytes
from etl.io.read_log import ReadLog
from etl.wikimedia.dumps import sql
from etl.wikimedia.dumps.mappings import dump_mapper
from etl.wikimedia.dumps.wikidata import read_dump
from etl.wikimedia.dumps.wikitext import plain_text
from etl.wikimedia.dumps.xml import read_pages
from etl.wikimedia.title_mapping import map_titles
from etl.wikimedia.wikidata_json import as_batch, entity_type
from tests.dumps import item, json_dump, sql_dump, xml_dump

CELLS = (
    st.none() | st.integers() | st.binary() | st.sampled_from(["NULL", "'),('", "\\", ");\n", ""])
)
SHARING_FIXTURES = settings(suppress_health_check=[HealthCheck.function_scoped_fixture])


def rows_of(path, *columns):
    return [
        tuple(row[c] for c in columns)
        for batch in sql.read_rows(path, columns)
        for row in batch.to_pylist()
    ]


@SHARING_FIXTURES
@given(
    st.lists(st.tuples(CELLS, CELLS, CELLS)), st.booleans(), st.integers(1, 3), st.integers(1, 40)
)
def test_any_rows_come_back_in_either_layout_wherever_the_blocks_end(
    write, rows, by_line, per_insert, block
):
    # Comments push the rows past the head, which is read whole.
    padding = b"--\n" * (sql.HEAD_BYTES // 3 + 1)
    dump = sql_dump("t", rows, "a b c", by_line, per_insert)
    dump = dump.replace(b"\n);\n", b"\n);\n" + padding, 1)
    with patch.object(sql, "BLOCK_BYTES", block):
        found = rows_of(write("t.sql", dump), "c", "a")

    def as_bytes(value):
        if value is None:
            return b""
        return value if isinstance(value, bytes) else str(value).encode()

    assert found == [(as_bytes(c), as_bytes(a)) for a, _, c in rows]


@SHARING_FIXTURES
@given(st.integers(0, 190), st.binary(max_size=3))
def test_a_cut_or_damaged_sql_dump_is_refused_or_read_and_never_crashes(write, at, noise):
    whole = sql_dump("t", [(1, "it's"), (2, None), (3, "x")], "a b", per_insert=2)
    if at < whole.index(b"Dump completed"):
        with pytest.raises(InputError, match=r"t\.sql"):
            rows_of(write("t.sql", whole[:at]), "a")
    try:
        assert len(rows_of(write("t.sql", whole[:at] + noise + whole[at:]), "a", "b")) <= 3
    except InputError as error:
        assert "t.sql" in str(error)


@pytest.mark.parametrize(
    ("name", "column", "count"),
    [
        ("mtwiki-20160111-page", "page_title", 14_661),
        ("crwiki-20160111-redirect", "rd_title", 262),
        ("aawiki-20260101-categorylinks", "cl_from", 156),
        ("loginwiki-20240501-page_props", "pp_value", 0),
    ],
)
def test_real_sql_dumps_have_their_known_counts(data, name, column, count):
    assert len(rows_of(data / f"wikimedia/sql/{name}.sql.gz", column)) == count


def test_titles_are_mapped_as_the_api_would(write, tmp_path):
    redirects = {
        "Old": ("Star_Trek:_Voyager", "", ""),
        "Older": ("Old", None, None),
        "Part": ("Bare", "", "Plot"),
        "Own": ("Bare", "", "Cast"),
        "Abroad": ("Bare", "it", ""),
        "Loop": ("Loop", "", ""),
    }
    titles = ["Star_Trek:_Voyager", "Bare", "Mercury", *redirects]
    pages = [(title, "sysop", 0, int(title in redirects), n) for n, title in enumerate(titles)]
    props = [
        (0, "sort", b"\xff", None),
        (0, "wikibase_item", "Q1", None),
        (2, "disambiguation", "", None),
    ]
    order = "page_title page_restrictions page_namespace page_is_redirect page_id"
    write("d/w-page.sql", sql_dump("page", [*pages, ("Talk", "", 1, 0, 99)], order))
    write(
        "d/w-page_props.sql.gz",
        gzip.compress(sql_dump("page_props", [*props, (6, "wikibase_item", "Q6", 0)])),
    )
    mapper = dump_mapper(tmp_path / "d", tmp_path, "en", ReadLog())
    with pytest.raises(InputError, match="one dump of the table redirect, and has none"):
        map_titles(titles, {}, mapper, "en")
    write(
        "d/w-redirect.sql",
        sql_dump("redirect", [(titles.index(t), 0, *to) for t, to in redirects.items()]),
    )
    rows = map_titles([*titles, "older", "Talk"], {}, mapper, "en").to_pylist()
    voyager = "Q1", "redirected", "Star_Trek:_Voyager"
    assert [(row["qid"], row["status"], row["entity"]) for row in rows] == [
        ("Q1", "mapped", "Star_Trek:_Voyager"),
        (None, "no item", "Bare"),
        (None, "disambiguation", "Mercury"),
        voyager,
        voyager,
        (None, "section redirect", "Part"),
        ("Q6", "mapped", "Own"),
        (None, "missing", "Abroad"),
        (None, "missing", "Loop"),
        voyager,
        (None, "missing", "Talk"),
    ]


def read(wikitext):
    """Return a page's plain text, and each link's text at its offsets and its target."""
    [text], links = plain_text(pa.array([wikitext]), ["File", "Category"])
    spans = [
        (text.as_py()[x["start_offset"] : x["end_offset"]], x["target"]) for x in links.to_pylist()
    ]
    return text.as_py(), spans


@pytest.mark.parametrize(
    ("wikitext", "text", "links"),
    [
        (
            "😀 '''[[bus]]es''' in [[Köln|the city]].",
            "😀 buses in the city.",
            [("buses", "bus"), ("the city", "Köln")],
        ),
        ("[[北京]]是[[中国|中國]]的首都", "北京是中國的首都", [("北京", "北京"), ("中國", "中国")]),
        ("a{{x|{{y|[[z]]}}}} b<ref name=r>[[c]]</ref><ref name=r/> d<!-- [[e]] -->", "a b d", []),
        (
            "[[File:a.png|thumb|of [[B]] [http://x y]]]C[[category:D]][[de:E]][[Bild:f.JPG|g]]",
            "C",
            [],
        ),
        (
            "{|\n|[[A]]\n{|\n|b\n|}\n|}\n== Head ==\n* [[AT&amp;T]]&nbsp;x",
            "Head\nAT&T\xa0x",
            [("AT&T", "AT&T")],
        ),
        (
            "[[CSI: Miami]] [https://x.org site] ({{IPA}}; )",
            "CSI: Miami site",
            [("CSI: Miami", "CSI: Miami")],
        ),
        ("{{open [[A]] ]] b", "open A b", [("A", "A")]),
        ("", "", []),
    ],
)
def test_wikitext(wikitext, text, links):
    assert read(wikitext) == (text, links)


BRACKETS = ["[[", "]]", "{{", "}}", "[", "]", "{|", "<ref>", "</ref>"]
MARKUP = [*BRACKETS, "|", "a", "é", " ", "\n", "''", "File:", "&amp;"]


@given(st.lists(st.lists(st.sampled_from(MARKUP)).map("".join), max_size=4))
def test_any_markup_gives_links_whose_offsets_fit_the_text(pages):
    texts, links = plain_text(pa.array(pages, pa.string()), ["File"])
    assert texts.to_pylist() == [read(page)[0] for page in pages]
    assert not {chr(code) for code in range(1, 6)} & set("".join(texts.to_pylist()))
    for link in links.to_pylist():
        assert (
            texts[link["page"]].as_py()[link["start_offset"] : link["end_offset"]] == link["anchor"]
        )


def tables(batches):
    """Return the rows of each table that a reader yields batches of."""
    return [pa.concat_tables(pieces).to_pylist() for pieces in zip(*batches, strict=True)]


def test_an_xml_dump_follows_its_wikis_own_rules(write):
    pages = {
        "A: b": "[[istanbul]] [[A%20c_ d]] [[A#x|part]] [[Datei:x|y]]",
        "R": "#REDIRECT [[A: b#x]]",
    }
    found, anchors = tables(read_pages(write("w.xml", xml_dump(pages, "tr")), ReadLog()))
    assert [(p["title"], p["target"], p["is_section"]) for p in found] == [
        ("A:_b", None, False),
        ("R", "A:_b", True),
    ]
    assert [anchor["target"] for anchor in anchors] == ["İstanbul", "A_c_d"]


@pytest.mark.parametrize(
    ("name", "articles", "redirects"), [("ltg", 1050, 147), ("en", 205, 99), ("aa", 2, 1)]
)
def test_real_xml_dumps(data, name, articles, redirects):
    [path] = (data / "wikimedia/xml").glob(f"{name}wiki*")
    pages, anchors = tables(read_pages(path, ReadLog()))
    text = {page["title"]: page["text"] for page in pages if page["namespace"] == 0}
    assert len(text) == articles
    assert sum(page["is_redirect"] for page in pages if page["namespace"] == 0) == redirects
    assert all(
        text[a["title"]][a["start_offset"] : a["end_offset"]] == a["anchor"] for a in anchors
    )


WHOLE = xml_dump({"A": "text " * 50})


@pytest.mark.parametrize(
    "content",
    [WHOLE[:-20], bz2.compress(WHOLE)[:-20], WHOLE.replace(b"text t", b"\xff"), b"<html/>", b""],
    ids=["cut", "cut bz2", "not UTF-8", "no dump", "empty"],
)
def test_a_bad_xml_dump_fails_by_name(write, content):
    path = write("w.xml.bz2" if content.startswith(b"BZ") else "w.xml", content)
    with pytest.raises(InputError, match=r"w\.xml"):
        list(read_pages(path, ReadLog()))


def test_an_xml_dump_cannot_pull_in_a_file(write):
    secret = write("secret.txt", "hidden")
    declaration = f'<!DOCTYPE m [<!ENTITY e SYSTEM "{secret.as_uri()}">]>'.encode()
    pages, _ = tables(
        read_pages(write("w.xml", declaration + WHOLE.replace(b"text t", b"&e;")), ReadLog())
    )
    assert "hidden" not in pages[0]["text"]


def test_only_the_best_rank_counts_and_a_label_may_be_for_any_language(write):
    claims = [(31, 5, "normal"), (31, 6, "deprecated"), (17, 7, "normal"), (17, 8, "preferred")]
    named = item(
        1,
        claims,
        labels={"mul": {"value": "Ada"}, "de": {"value": "x"}},
        aliases={"en": [{"value": "AL"}]},
    )
    named["claims"]["P2"] = [
        {"mainsnak": {"snaktype": "novalue"}},
        {"mainsnak": {"datavalue": {"value": "text"}}},
    ]
    dump = write("w.json", json_dump(named, item(2, labels=[]), {"id": "P31"}))
    items, facts = tables(read_dump(dump, "en", ReadLog()))
    assert [(i["id"], i["label"], i["aliases"]) for i in items] == [
        (1, "Ada", ["AL"]),
        (2, None, []),
    ]
    assert [tuple(fact.values()) for fact in facts] == [(1, 31, 5), (1, 17, 8)]


@pytest.mark.parametrize("name", ["sample-dump-20150815.json.gz", "sample_wikidata_items.json.bz2"])
def test_real_json_dumps_give_the_triples_of_a_plain_loop(data, name):
    with open_bytes(data / "wikimedia/wikidata" / name) as stream:
        entities = [json.loads(line.strip(b",\n")) for line in stream if line.startswith(b"{")]
    expected = []
    for entity in entities:
        if entity["type"] != "item":
            continue
        for prop, statements in (entity.get("claims") or {}).items():
            preferred = [s for s in statements if s["rank"] == "preferred"]
            normal = [s for s in statements if s["rank"] == "normal"]
            for statement in preferred or normal:
                value = statement["mainsnak"].get("datavalue", {}).get("value")
                if isinstance(value, dict) and value.get("entity-type") == "item":
                    expected.append((int(entity["id"][1:]), int(prop[1:]), value["numeric-id"]))
    _, facts = tables(read_dump(data / "wikimedia/wikidata" / name, "en", ReadLog()))
    assert [tuple(fact.values()) for fact in facts] == expected != []


def test_real_n_triples_an_item_with_no_english_label_and_a_dump_that_is_cut_off(data):
    folder = data / "wikimedia/wikidata"
    items, facts = tables(read_dump(folder / "truthy-20180328-head.nt.gz", "fr", ReadLog()))
    assert len(facts) == 898
    assert (26, "Irlande du Nord") in {(item["id"], item["label"]) for item in items}
    assert any("é" in (item["description"] or "") for item in items)
    reply = json.loads(gzip.decompress((folder / "entitydata-Q42.json.gz").read_bytes()))
    names, _ = as_batch([msgspec.convert(reply["entities"]["Q42"], entity_type("en"))])
    assert names["label"].to_pylist() == ["Douglas Adams"]
    with pytest.raises(InputError, match=r"latest-all-head\.json\.gz is cut off after line 50"):
        list(read_dump(folder / "latest-all-head.json.gz", "en", ReadLog()))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (json_dump(item(1), item(2))[:-9], "line 3 is damaged"),
        ("<a> <b> <c> .\n<a> <b", "line 2 is damaged"),
        ("id,x", "line 1"),
    ],
)
def test_a_bad_wikidata_dump_fails_by_name_and_line(write, content, cause):
    with pytest.raises(InputError, match=f"dump, {cause}"):
        list(read_dump(write("dump", content), "en", ReadLog()))
