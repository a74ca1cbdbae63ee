"""The spelling of titles and QIDs."""

import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from etl.knowledge.titles import capitalise, normalise, tidy, wikidata_ids


@pytest.mark.parametrize(
    ("typed", "title"),
    [
        (" Big Bang ", "Big_Bang"),
        ("https://de.m.wikipedia.org/wiki/K%C3%B6ln?useskin=vector", "Köln"),
        ("en.wikipedia.org/wiki/%22Heroes%22", '"Heroes"'),
        ("http://en.wikipedia.org/wiki/Guess_Who?_(film)", "Guess_Who?_(film)"),
        ("https://en.wikipedia.org/wiki/It%2527s", "It%27s"),
        ("AC/DC", "AC/DC"),
        ("https://en.wikipedia.org/wiki/AC/DC#History", "AC/DC"),
        ("http://en.wikipedia.org/wiki/C#", "C#"),
        ("https://en.wikipedia.org/w/index.php?title=C%2B%2B+syntax&oldid=7", "C++_syntax"),
        ("Big\u00a0Bang", "Big_Bang"),
        ("Ko\u0308ln", "Köln"),
    ],
)
def test_tidy(typed, title):
    assert tidy(typed) == title


@pytest.mark.parametrize(
    "title", ["", "#x", "a[b", "%41", "&nope;", "../a", "a/./b", "~~~", "é" * 128]
)
def test_invalid_titles(title):
    assert normalise(title) is None


@given(st.text(" _:#&;%a\u00a0\u200eé/.", max_size=12) | st.text())
def test_normalising_twice_changes_nothing(text):
    title = normalise(text)
    assert title is None or normalise(title) == title


def test_capitals_follow_the_language():
    cases = [("izmir", "tr"), ("izmir", "en"), ("ßeta", "de"), ("თბილისი", "ka")]
    assert [capitalise(*case) for case in cases] == ["İzmir", "Izmir", "ßeta", "თბილისი"]


def test_wikidata_ids():
    typed = ["q5", "wd:Q5", "<http://www.wikidata.org/prop/direct/P31>", "quark", None]
    assert wikidata_ids(pa.array(typed)).to_pylist() == ["Q5", "Q5", "P31", "quark", None]


@given(st.text("aZ0(),.'!-_/: "))
def test_a_plain_title_is_normalised_as_any_other(title):
    assert normalise(title) == normalise(f"{title} ")
