"""Delimited text is split into the cells that were written, and each row keeps its line."""

import csv
import io
from unittest.mock import patch

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from etl.errors import InputError
from etl.io.read_log import ReadLog
from etl.io.tables import delimited
from etl.io.tables.options import TableOptions
from etl.io.tables.reader import read_table
from etl.io.tables.schema import Field, TableFile

FIELDS = [Field("x"), Field("y")]


def read(path, **options):
    """Return each row's `x`, `y` and line, as read with these table options."""
    read_log = ReadLog()
    table = read_table(TableFile(path, FIELDS, "table", TableOptions(**options)), read_log)
    read_log.check()
    return [tuple(row.values()) for row in table.to_pylist()]


CELLS = st.text("ab ,;\"'|é\n\t", min_size=1, max_size=6).filter(lambda text: text == text.strip())


@settings(max_examples=200)
@given(
    rows=st.lists(st.tuples(CELLS, CELLS), max_size=8),
    separator=st.sampled_from("\t,;|"),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
    batch_lines=st.integers(1, 9),
)
def test_what_a_spreadsheet_writes_is_read_back_with_its_lines(
    tmp_path_factory, rows, separator, quoting, encoding, batch_lines
):
    text = io.StringIO()
    writer = csv.writer(text, delimiter=separator, quoting=quoting)
    writer.writerow(["x", "y"])
    expected = []
    for row in rows:
        expected.append((*row, text.getvalue().count("\n") + 1))
        writer.writerow(row)
    path = tmp_path_factory.getbasetemp() / "split.txt"
    path.write_bytes(text.getvalue().encode(encoding))
    with patch.object(delimited, "BATCH_LINES", batch_lines):
        try:
            actual = read(path)
        except InputError as error:
            # Only a cell with both can span lines that each look like a whole row.
            assert "table.quoted" in str(error)
            assert any("\t" in cell and "\n" in cell for row in rows for cell in row)
            actual = read(path, quoted=True)
    assert actual == expected


BARE = ['"Heroes"', '"Weird Al" Yankovic', '"Unclosed', 'The "Best"', '"A" and "B"', "Plain"]


@given(st.lists(st.tuples(st.sampled_from(BARE), st.sampled_from(BARE)), max_size=8))
def test_bare_titles_between_tabs_keep_their_quotes(tmp_path_factory, rows):
    path = tmp_path_factory.getbasetemp() / "bare.tsv"
    path.write_text("x\ty\n" + "".join(f"{x}\t{y}\n" for x, y in rows))
    assert read(path) == [(*row, line) for line, row in enumerate(rows, 2)]


def test_quoted_cells_and_bare_titles_in_one_file(write):
    text = 'x\ty\n"Heroes"\t"A song.\nIt has a title."\n"Al" Y\t"a\tb"\nc\t"Paris, Texas"\n'
    assert read(write("mixed.tsv", text)) == [
        ('"Heroes"', "A song.\nIt has a title.", 2),
        ('"Al" Y', "a\tb", 4),
        ("c", "Paris, Texas", 5),
    ]


def test_a_reject_after_a_quoted_line_break_has_its_own_line(write):
    with pytest.raises(InputError, match="line 5: expected 2 fields, found 3"):
        read(write("a.tsv", 'x\ty\na\t"b\n\nc"\nd\te\tf\n'))


def test_rows_are_not_swallowed_by_a_quote_that_a_later_row_closes(write):
    path = write("a.tsv", 'x\ty\na\t"Open\nb\tc\nd\tA disc of 12"\n')
    with pytest.raises(InputError, match=r"a\.tsv, line 2: .* Set table\.quoted"):
        read(path)
    assert read(path, quoted=False) == [("a", '"Open', 2), ("b", "c", 3), ("d", 'A disc of 12"', 4)]


def test_a_sorted_list_that_begins_with_titles_in_quotes_keeps_them(write):
    titles = [*(f'"Song {number}"' for number in range(50)), "Zebra"]
    file = TableFile(write("a.txt", "\n".join(titles)), [Field("x")])
    assert read_table(file, ReadLog())["x"].to_pylist() == titles


def test_rows_with_no_header_that_quote_every_cell(write):
    path = write("a.tsv", '"a"\t"b\nc\nd"\n' * 100)
    assert read(path, header=False) == [("a", "b\nc\nd", line) for line in range(1, 300, 3)]


def test_any_separator_can_be_named(write):
    assert read(write("a.txt", "x^y\na,b^c\n"), separator="^") == [("a,b", "c", 2)]


def test_a_markdown_table(write):
    assert read(write("a.md", "| x | y |\n| --- | :---: |\n| a | b |\n")) == [("a", "b", 3)]
