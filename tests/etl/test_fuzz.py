"""A damaged file is read, or refused with its name. No parser crashes on one."""

import re
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from etl.errors import InputError
from tests.etl.readers import FORMATS, N_TRIPLES, PIECES

EDITS = st.tuples(st.integers(0, 999), st.integers(0, 3), st.sampled_from(PIECES) | st.binary())
"""The token at which to edit a sample, how many tokens to remove, and what to put there."""


def read_or_refuse(kind, content):
    """Read a file. The only error allowed is an `InputError` that names it."""
    with TemporaryDirectory() as folder:
        try:
            FORMATS[kind].rows(Path(folder), content)
        except InputError as error:
            assert folder in str(error)


@pytest.mark.parametrize("kind", FORMATS)
@pytest.mark.parametrize("examples", [30, pytest.param(250, marks=pytest.mark.slow)])
def test_a_damaged_file_is_read_or_refused(tmp_path, kind, examples):
    sample = FORMATS[kind].sample
    assert FORMATS[kind].rows(tmp_path, sample)

    @settings(max_examples=examples)
    @given(st.lists(EDITS, min_size=1, max_size=3))
    def check(edits):
        tokens = re.findall(rb"(?s)[0-9]+|[A-Za-z]+|.", sample)
        for place, removed, piece in edits:
            start = place % len(tokens)
            tokens[start : start + removed] = [piece]
        read_or_refuse(kind, b"".join(tokens))

    check()


@pytest.mark.parametrize(
    ("kind", "old", "new", "cause"),
    [
        ("Wikidata's JSON", '"Q3"', '"Q3:"', "lines 2 to 3: a bad id"),
        ("Wikidata's JSON", '"Q1"', f'"Q{10**20}"', "lines 2 to 3: a bad id"),
        ("text vectors", "2 2", "9" * 5000 + " 2", "line 2: expected a name"),
        ("WNED's zip", "a.xml", "\0.xml", "cannot be unpacked"),
        ("CoNLL", "Ross\tI", "\tI", "line 4: the line has a label and no token"),
        ("WNED's zip", "\x08\0\0\0!", "\x09\0\0\0!", "cannot be unpacked .* not supported"),
        ("OpenKE's zip", "\x08\0\0\0!", "\x09\0\0\0!", "cannot be read: .* not supported"),
    ],
    ids=lambda value: value[:20],
)
def test_damage_is_named(tmp_path, kind, old, new, cause):
    with pytest.raises(InputError, match=cause):
        FORMATS[kind].rows(tmp_path, FORMATS[kind].sample.replace(old.encode(), new.encode()))


@pytest.mark.parametrize(
    ("kind", "content"),
    [
        ("CoNLL", "-DOCSTART- (1)\nA\tB\tA\t\\ud83d\\ude00\\ud800\n"),
        ("N-Triples", N_TRIPLES.replace("K\\u00F6ln", "\\ud83d\\ude00\\ud800")),
        ("HTML", '<script>{"wgPageName":5,"wgPageName":"\\ud83d\\ude00\\ud800"}</script>'),
    ],
    ids=lambda value: value[:9],
)
def test_escaped_surrogates_are_joined_or_replaced(tmp_path, kind, content):
    assert "\U0001f600\ufffd" in str(FORMATS[kind].rows(tmp_path, content.encode()))


def test_a_reference_that_is_too_long_for_a_character_stays_as_text(tmp_path):
    reference = f"&#{'9' * 5000};"
    [link] = FORMATS["wikitext"].rows(tmp_path, f"[[A|&#233;{reference}]]".encode())
    assert link["anchor"] == f"é{reference}"
