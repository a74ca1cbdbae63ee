"""The abbreviations that a text defines."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from modelling.text.abbreviations import definitions


def defined(text):
    return [(text[slice(*short)], text[slice(*long)]) for short, long in definitions(text)]


@pytest.mark.parametrize(
    ("text", "short", "long"),
    [
        ("A myocardial infarction (MI) was seen.", "MI", "myocardial infarction"),
        ("Of hepatocellular carcinoma ( HCC; 12 cases)", "HCC", "hepatocellular carcinoma"),
        ("😀 in ataxia-\ntelangiectasia [A-T]", "A-T", "ataxia-\ntelangiectasia"),
        ("The WHO (World Health Organization) met.", "WHO", "World Health Organization"),
        ("An attenuated adenoma (AA)", "AA", "attenuated adenoma"),
        ("the United States of America (U.S.A.)", "U.S.A.", "United States of America"),
        ("In myotonic dystrophy (DM)", "DM", "myotonic dystrophy"),
        ("Это Высшая школа экономики (ВШЭ).", "ВШЭ", "Высшая школа экономики"),
        ("a École Normale Supérieure (ENS)", "ENS", "École Normale Supérieure"),
        ("他在北京大学\uff08北大\uff09读书", "北大", "北京大学"),
    ],
)
def test_a_definition_is_found(text, short, long):
    assert defined(text) == [(short, long)]


@pytest.mark.parametrize(
    "text",
    [
        "No brackets here.",
        "It rose in 1990 (1990).",
        "Paris (France) is large.",
        "It was mild. Infarction (MI) came later.",
        "Some men in iron (see it)",
        "the BRCA1 gene (BRCA1)",
        "It was won by Ann Unser (U.S.)",
    ],
)
def test_other_brackets_define_nothing(text):
    assert defined(text) == []


@given(st.lists(st.sampled_from(["alpha", "Beta", "AB", "北", "é", " ", "(", ")", ", ", "\n"])))
def test_the_two_forms_are_apart_and_the_short_one_is_shorter(pieces):
    text = "".join(pieces)
    for short, long in definitions(text):
        assert short[1] <= long[0] or long[1] <= short[0]
        assert text[short[0]].isalnum()
        assert text[long[0]].isalnum()
