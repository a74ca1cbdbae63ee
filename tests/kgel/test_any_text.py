"""No text crashes a linker, or makes it take more memory than its size calls for."""

import sys
import tracemalloc
import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from kgel import Linker
from tests.projects import Project

MODELS = ("prior", "kgel", "best", "rsvn")
NAMES = ["Michael Jordan", "Jordan", "NBA", "Michael", "London"]


@pytest.fixture(scope="module")
def linkers(tmp_path_factory):
    project = Project.sample(tmp_path_factory.mktemp("text") / "sample", MODELS)
    project.build("models.rsvn.epochs=1")
    return {model: Linker.load(project.root, model) for model in MODELS}


def require_sound(linker, texts, explain=False):
    for text, reply in zip(texts, linker.link(texts, explain=explain), strict=True):
        for mention in reply["mentions"]:
            assert mention["mention"] == text[mention["start"] : mention["end"]]
            assert mention["candidates"]
            assert 0 <= mention["confidence"] <= 1


@pytest.mark.parametrize("sign", "™℠№℃₨")
def test_a_sign_within_a_name_does_not_hide_it(linkers, sign):
    [reply] = linkers["prior"].link(f"We met Michael{sign} Jordan.")
    assert [mention["entity"] for mention in reply["mentions"]] == ["Michael_Jordan"]


pieces = st.sampled_from([*NAMES, " ", "-", "\n"]) | st.characters(exclude_categories=["Cs"])


@pytest.mark.parametrize("model", MODELS)
@given(st.lists(st.lists(pieces, max_size=12).map("".join), max_size=8))
def test_names_among_any_characters(linkers, model, texts):
    require_sound(linkers[model], texts, explain=True)


@pytest.mark.parametrize("step", [37, pytest.param(1, marks=pytest.mark.slow)])
def test_every_assigned_character_in_and_round_a_name(linkers, step):
    characters = map(chr, range(0, sys.maxunicode + 1, step))
    assigned = [c for c in characters if unicodedata.category(c) not in ("Cs", "Cn", "Co")]
    require_sound(linkers["best"], [f"{c}Michael{c} Jordan{c} N{c}BA" for c in assigned])


@pytest.mark.parametrize("joiner", "-_.")
def test_mentions_within_one_long_token_take_memory_in_line_with_their_number(linkers, joiner):
    def peak(repeats):
        tracemalloc.start()
        [reply] = linkers["best"].link((f"London{joiner}Venus{joiner}" * repeats + " ") * 2)
        _, most = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        assert len(reply["mentions"]) == 4 * repeats
        return most

    assert peak(1000) < 6 * peak(250)
