"""Candidates for a name, and labels from the names that have one meaning."""

from itertools import accumulate, pairwise

import pytest

from modelling.candidates.config import AliasGeneratorConfig
from modelling.candidates.interface import MarkedText
from modelling.knowledge.priors import look_up_priors
from modelling.training.self_labels import self_labelled
from tests.modelling.toy import store_of
from warehouse.schema import tables as t

ALIASES = [
    ("US", "United_States", 1.0),
    ("U.S.", "United_States", 1.0),
    ("Us", "Us_(film)", 1.0),
    ("Jordan", "Jordan", 0.9),
    ("Jordan", "Jordan_River", 0.1),
    ("C++", "C++", 1.0),
    ("北京", "Beijing", 1.0),
    ("May", "May", 1.0),
    ("Berlin", "Berlin", 1.0),
    ("Berlín", "Berlín_(El_Salvador)", 1.0),
]
OTHERS = [
    "São_Paulo",
    "Michael_Jordan",
    "Alan_Turing",
    "World_Health_Organization",
    "Mercury_(planet)",
]


def knowing(**more):
    names = sorted({entity for _, entity, _ in ALIASES} | set(OTHERS))
    people = {"Michael_Jordan", "Alan_Turing"}
    return store_of(
        entities=t.ENTITIES.of([{"entity": e, "types": ["PER"] * (e in people)} for e in names]),
        aliases=t.ALIASES.of([dict(zip(t.ALIASES.names[:3], row, strict=True)) for row in ALIASES]),
        **more,
    )


KNOWN = knowing()


def candidates(documents):
    """Return the candidates of each name of each document, which is a list of names."""
    texts = []
    for names in documents:
        ends = list(accumulate(map(len, names), initial=0))
        texts.append(MarkedText("".join(names), list(pairwise(ends))))
    return AliasGeneratorConfig().create(KNOWN).generate(texts)


@pytest.mark.parametrize(
    ("name", "priors"),
    [
        ("US", {"United_States": 1.0, "Us_(film)": 0.01}),
        ("u s", {"United_States": 2 / 3, "Us_(film)": 1 / 3}),
        ("SAO  PAULO", {"São_Paulo": 1.0}),
        ("BERLIN", {"Berlin": 1.0, "Berlín_(El_Salvador)": 0.01 / 2}),
        ("berlín", {"Berlín_(El_Salvador)": 1.0, "Berlin": 0.01 / 2}),
        ("mercury", {"Mercury_(planet)": 1.0}),
        ("Mercury (planet)", {"Mercury_(planet)": 1.0}),
        ("Turing", {"Alan_Turing": 1.0}),
        ("?", {}),
    ],
)
def test_an_alias_as_spelt_or_else_one_like_it(name, priors):
    assert look_up_priors([name], KNOWN)[name] == pytest.approx(priors)


@pytest.mark.parametrize(
    ("text", "entity"),
    [
        ("turkey won", "country"),
        ("TURKEY WON", "country"),
        ("turkey is what Ann ate", "bird"),
        ("bath time", "tub"),
        ("BATH TIME", "tub"),
    ],
)
def test_in_a_text_of_one_case_a_name_has_its_usual_case(text, entity):
    rows = [
        ("Turkey", "country", 9),
        ("turkey", "bird", 2),
        ("Bath", "city", 2),
        ("bath", "tub", 9),
    ]
    aliases = [{"alias": name, "entity": e, "prior": 1.0, "weight": uses} for name, e, uses in rows]
    entities = t.ENTITIES.of([{"entity": row["entity"]} for row in aliases])
    knowledge = store_of(entities=entities, aliases=t.ALIASES.of(aliases))
    marked = MarkedText(text, [(0, text.index(" "))])
    [found] = AliasGeneratorConfig().create(knowledge).generate([marked])
    assert found[0].entity == entity


def test_a_short_form_takes_the_meaning_of_its_long_form_in_the_same_document():
    documents = [
        ["Jordan", "Michael Jordan", "WHO", "World Health Organization"],
        ["Jordan", "WHO"],
    ]
    tops = [some[0][0] if some else None for some in candidates(documents)]
    assert tops == [*["Michael_Jordan"] * 2, *["World_Health_Organization"] * 2, "Jordan", None]


def test_a_defined_abbreviation_is_labelled_as_its_long_form_and_not_as_its_alias():
    text = "The World Health Organization (WHO) and Urban Studies (US) met. Then US left WHO."
    [(rewritten, labels)] = self_labelled([text], KNOWN)
    names = ["World Health Organization", "WHO", "WHO"]
    assert [(rewritten[start:end], entity) for start, end, entity in labels] == [
        (name, "World_Health_Organization") for name in names
    ]


def test_an_unambiguous_alias_is_disguised_as_an_ambiguous_one_and_keeps_its_label():
    texts = ["The Jordan River is far from Jordan and São Paulo."] * 20
    results = {
        (text, tuple((text[a:b], entity) for a, b, entity in labels))
        for text, labels in self_labelled(texts, KNOWN)
    }
    assert results == {
        (
            texts[0].replace("Jordan River", name),
            ((name, "Jordan_River"), ("São Paulo", "São_Paulo")),
        )
        for name in ("Jordan River", "Jordan")
    }
