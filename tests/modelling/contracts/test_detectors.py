"""What every mention detector must do. Each kind in the registry runs with default settings."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from modelling.components import config_class
from modelling.mentions.interface import MentionDetector
from modelling.mentions.registry import DETECTORS
from tests.modelling.contracts import world

PIECES = ["Jordan", "Michael", "U.S.", "北京", "é", "😀", " ", "\r\n", "-", "Amman", "went to"]
TEXTS = st.lists(st.lists(st.sampled_from(PIECES), max_size=12).map("".join), max_size=3)


@pytest.fixture(params=DETECTORS, scope="module")
def detector(request):
    config = config_class(DETECTORS, request.param)(kind=request.param)
    return config.create(world.store(), "cpu")


def test_it_has_the_interface(detector):
    assert isinstance(detector, MentionDetector)


def test_it_finds_plain_names_at_their_offsets_in_characters(detector):
    text = "😀 Last week Michael Jordan flew to Amman."
    [spans] = detector.detect([text])
    assert [text[start:end] for start, end in spans] == ["Michael Jordan", "Amman"]


def test_it_finds_nothing_where_there_is_nothing(detector):
    assert detector.detect([]) == []
    assert detector.detect(["", " \n", "and so it was"]) == [[], [], []]


@settings(max_examples=15)
@given(TEXTS)
def test_spans_are_in_order_and_do_not_depend_on_the_other_texts(detector, texts):
    together = detector.detect(texts)
    assert together == [detector.detect([text])[0] for text in texts]
    for text, spans in zip(texts, together, strict=True):
        edges = [0, *(edge for span in spans for edge in span), len(text)]
        assert edges == sorted(edges)
        assert all(type(start) is int and start < end for start, end in spans)
