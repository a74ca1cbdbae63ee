"""Delimited files, and the readers of mappings, aliases and records that rest on them."""

import bz2
import csv
import gzip
import io
import lzma

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from etl.errors import InputError
from etl.io.read_log import ReadLog
from etl.io.tables.options import TableOptions
from etl.knowledge.aliases import read_aliases
from etl.knowledge.records import read_people, read_records
from etl.wikimedia.mapping_file import read_known

ROWS = [("NULL", "Q1"), ("007", "Q2"), ('"Heroes"', "Q3"), ("Paris, Texas", "Q4"), ("Köln", "Q5")]
EXPECTED = {title.replace(" ", "_"): qid for title, qid in ROWS}
TSV = "".join(f"{title}\t{qid}\n" for title, qid in ROWS)


def saved(rows, **dialect):
    """Return rows as a spreadsheet saves them."""
    text = io.StringIO()
    csv.writer(text, **dialect).writerows(rows)
    return text.getvalue()


VARIANTS = {
    "no header": TSV,
    "header": "title\tqid\n" + TSV,
    "BOM and CRLF": "\ufeffTitle\tQID\r\n" + TSV.replace("\n", "\r\n"),
    "a title above": "Mappings, January\n\ntitle\tqid\n" + TSV,
    "empty rows": "\n\t\n" + TSV.replace("\n", "\n\t\n\n"),
    "commas": saved(ROWS),
    "a fence": f"```csv\n{saved(ROWS)}```\n",
    "semicolons": saved([("Title", "Wikidata ID"), *ROWS], delimiter=";"),
    "a spreadsheet's tabs": saved(ROWS, delimiter="\t"),
    "all quoted": saved([("title", "qid"), *ROWS], delimiter="\t", quoting=csv.QUOTE_ALL),
    "other order": saved([("note", "qid", "title"), *(("x", q, t) for t, q in ROWS)]),
    "lower case, padded": TSV.replace("\tQ", " \t q"),
    "URLs": TSV.replace("\tQ", "\thttps://www.wikidata.org/wiki/Q"),
}


def known(path, read_log=None):
    """Return each title's QID in a file of mappings."""
    mappings = read_known(path, "en", read_log or ReadLog())
    return {title: mapping.qid for title, mapping in mappings.items()}


def records(path, read_log):
    table = pa.concat_tables(read_records(path, read_log))
    return table.select(["title", "qid", "description", "types"])


@pytest.mark.parametrize("variant", VARIANTS)
def test_a_file_as_people_save_it(write, variant):
    assert known(write("pairs.txt", VARIANTS[variant])) == EXPECTED


@pytest.mark.parametrize(("suffix", "module"), [("gz", gzip), ("bz2", bz2), ("xz", lzma)])
def test_compression_whole_and_cut_off(write, suffix, module):
    packed = module.compress(TSV.encode())
    assert known(write(f"pairs.{suffix}", packed)) == EXPECTED
    with pytest.raises(InputError, match=f"cut.{suffix} is damaged or cut off"):
        known(write(f"cut.{suffix}", packed[:-12]))


def test_parquet(tmp_path):
    titles, qids = zip(*ROWS, strict=True)
    pq.write_table(pa.table({"QID": qids, "title": titles}), tmp_path / "pairs.parquet")
    assert known(tmp_path / "pairs.parquet") == EXPECTED


def test_a_few_bad_rows_are_rejected_by_line_and_many_refuse_the_file(write):
    good = "".join(f"T{n}\tQ{n + 1}\n" for n in range(400))
    read_log = ReadLog()
    path = write("few.tsv", f"T0\tQ1\n\nA\tnope\nB\tQ1\textra\n{good}T0\tQ9\n")
    assert len(known(path, read_log)) == 400
    assert sorted((r["line"], r["reason"][:18]) for r in read_log.rejects) == [
        (3, "'nope' is not a QI"),
        (4, "expected 2 fields,"),
        (405, "'T0' has Q1 on an "),
    ]
    with pytest.raises(InputError, match=r"many.tsv, line 6: 'nope' is not a QID \(1 of 6 rows"):
        known(write("many.tsv", TSV + "A\tnope\n"))


def test_other_encodings_and_open_quotes_are_refused_by_line(write):
    with pytest.raises(InputError, match=r"latin\.tsv, line 5: not UTF-8"):
        known(write("latin.tsv", TSV.encode("latin-1")))
    with pytest.raises(InputError, match=r"open\.csv, line 3: bad quoting"):
        known(write("open.csv", 'title,qid\nA,Q1\n"B,Q2\nC,Q3\n'))


@pytest.mark.parametrize(
    ("text", "priors", "counts"),
    [
        ("a\tX\t0.75\na\tY\t.25\n", [0.75, 0.25], [None, None]),
        ("Mention;Title;Prior\na;X;0,75\na;Y;25%\n", [0.75, 0.25], [None, None]),
        ("a\tX\t3\na\tY\t1\n", [None, None], [3, 1]),
        ("a\tX\t1\na\tY\t0\n", [1, 0], [None, None]),
        ("alias,entity,prior\na,X,3\na,Y,1\n", [None, None], [3, 1]),
        ("alias,entity,count\na,X,1\na,Y,1\n", [None, None], [1, 1]),
        ("alias,id\na,X\na,Y\n", [None, None], [None, None]),
    ],
)
def test_aliases(write, text, priors, counts):
    table = read_aliases(write("aliases.txt", text), ReadLog()).drop_columns("line").to_pydict()
    assert table == {"alias": ["a", "a"], "title": ["X", "Y"], "prior": priors, "count": counts}


def test_a_setting_says_that_a_column_of_ones_holds_counts(write):
    options = TableOptions(columns={"alias": 1, "entity": 2, "count": 3})
    table = read_aliases(write("aliases.txt", "a\tX\t1\na\tY\t1\n"), ReadLog(), options)
    assert table["prior"].to_pylist() == [None, None]
    assert table["count"].to_pylist() == [1, 1]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("alias;entity;count\na;X;1.234\n", "line 2: the count '1.234'"),
        ("a\tX\t0.5\na\tY\t1.5\n", "line 2: the prior '1.5'"),
        ("alias,count\na,3\n", "line 1: the header 'alias', 'count' has no column named entity"),
        ("a\tX\t0.5\na\tY\tNaN\n", "line 2: the prior 'NaN'"),
    ],
)
def test_unclear_aliases_are_refused(write, text, cause):
    with pytest.raises(InputError, match=cause):
        read_aliases(write("aliases.txt", text), ReadLog())


def test_records_from_json_lines_and_from_a_table(write):
    lines = '{"Title": "007", "types": ["PER", "spy"], "qid": "q1", "inlinks": 4}\n\n{"id": 5}\n'
    table = "id,types,qid\n007,PER|spy,Q1\n5\n"
    expected = [
        {"title": "007", "qid": "Q1", "description": None, "types": ["PER", "spy"]},
        {"title": "5", "qid": None, "description": None, "types": []},
    ]
    assert records(write("kb.jsonl", lines), ReadLog()).to_pylist() == expected
    assert records(write("kb.csv", table), ReadLog()).to_pylist() == expected


def test_bad_records_are_rejected(write):
    lines = [
        '{"title": "A"}',
        '{"title": "A", "qid": "Q1"}',
        "[" * 100_000,
        "{}",
        '{"title": "\\ud800"}',
    ]
    read_log = ReadLog()
    assert len(records(write("kb.jsonl", "\n".join(lines)), read_log)) == 1
    assert sorted(reject["line"] for reject in read_log.rejects) == [2, 3, 4, 5]


@pytest.mark.parametrize(
    "rows",
    ['title,description\nA,"Type:\n```\nb\n```"', '{"id": "A", "text": "Type:\\n```\\nb\\n```"}'],
)
def test_a_fence_round_the_rows_is_skipped_and_one_within_a_cell_is_kept(write, rows):
    [record] = records(write("kb", f"```text\n{rows}\n```\n"), ReadLog()).to_pylist()
    assert (record["title"], record["description"]) == ("A", "Type:\n```\nb\n```")


TITLES = ["NULL", "NaN", "007", '"Heroes"', "AC/DC", "Paris, Texas", "10,000 Maniacs"]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("typed.txt", "\n".join(TITLES)),
        ("typed.csv", "\n".join(["title", *TITLES])),
        ("titled.txt", "\n".join(["People, 2026", "title", *TITLES])),
        ("fenced.txt", "\n".join(["```", *TITLES, "```"])),
        ("saved.txt", saved([title] for title in TITLES)),
        ("headed.csv", saved([title] for title in ["Title", *TITLES])),
    ],
)
def test_one_column_of_titles(write, name, text):
    path = write(name, text)
    assert read_people(path, ReadLog()) == TITLES
    assert records(path, ReadLog())["title"].to_pylist() == [t.replace(" ", "_") for t in TITLES]


@pytest.mark.parametrize("separator", ",;|\t")
def test_records_with_no_header(write, separator):
    text = saved(([title, "A thing; or two", "PER"] for title in TITLES), delimiter=separator)
    table = records(write("kb.csv", text), ReadLog()).to_pydict()
    assert table["title"] == [title.replace(" ", "_") for title in TITLES]
    assert set(table["description"]) == {"A thing; or two"}


def test_towns_with_their_states_are_one_column(write):
    table = records(write("kb.txt", "Paris, Texas\nCork,_Kentucky\n"), ReadLog())
    assert table["title"].to_pylist() == ["Paris,_Texas", "Cork,_Kentucky"]


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("kb.txt", "1,2-Dioxin\n1,4-Dioxin\n", "kb.txt: most lines, .* hold ','"),
        ("kb.csv", "Paris, a city\nLee, a river\n", "line 1: the header 'Paris', 'a city' has"),
        ("kb.csv", "description,types\nA city,GPE\n", "line 1: .* no column named entity"),
        ("kb.txt", "Being\nCause\nEntity\nForm\n", "line 1: .*'Being'.*header = false"),
        ("kb.tsv", "Deed\tA paper\nTitle\tA name\n", "line 1: .*'Deed'.*header = false"),
        ("kb.csv", 'title,qid\n"Paris\nTexas",Q1\n', "line 2: .* holds a tab, a line break"),
    ],
)
def test_unclear_records_are_refused(write, name, text, cause):
    with pytest.raises(InputError, match=cause):
        records(write(name, text), ReadLog())


def test_a_column_that_may_be_a_misspelt_field_is_named(write, caplog):
    list(read_records(write("kb.csv", "Title;Descripton\nParis;A city\n"), ReadLog()))
    assert "the columns 'Descripton' are not read, and none is named description" in caplog.text
