"""Candidates for names that are no alias, and what the `prior` linker makes of them."""

import pyarrow as pa
import pytest

from modelling.candidates.config import LikenessGeneratorConfig
from modelling.candidates.lists import generated_out_of_fold, with_candidates
from modelling.linkers.prior.config import PriorConfig
from tests.modelling.toy import corpus, store_of
from warehouse.schema import interim
from warehouse.schema import tables as t

NAMES = [
    *("Berlin", "Москва", "Рим", "Российская Федерация", "서울", "القاهرة", "ירושלים", "C++", "C#"),
    *("Leukemia, Myeloid", "myocardial infarction", "renal failure", "Michigan", "Iran", "Iraq"),
    *("diabetes type 1", "diabetes type 2", "West Virginia", "Kansas", "Kanpur"),
]


def knowing(names, aliases=(), **more):
    """Return a store whose entities' ids are their names."""
    rows = [dict(zip(t.ALIASES.names, row, strict=True)) for row in aliases]
    entities = t.ENTITIES.of([{"entity": name, "name": name} for name in names])
    return store_of(entities=entities, aliases=t.ALIASES.of(rows), **more)


KNOWN = knowing(
    NAMES,
    [("MI", "Michigan", 1.0, 1.0)],
    popularity=pa.table({"entity": ["Kansas", "Kanpur"], "popularity": [9.0, 1.0]}),
    word_synonyms=interim.WORD_SYNONYMS.of([{"word": "kidney", "synonym": "renal"}]),
)


def linked(text, knowledge=KNOWN):
    """Return the corpus and the predictions for a text whose mentions are in square brackets."""
    marked = corpus(text.replace("]", "||]")).unlisted()
    found = with_candidates(marked, LikenessGeneratorConfig().create(knowledge))
    return found, PriorConfig().create(knowledge, 1, "cpu").predict(found)


def entities(text, knowledge=KNOWN):
    return linked(text, knowledge)[1].entity.to_pylist()


VARIANTS = [
    ("Berlins", "Berlin"),
    ("Москве", "Москва"),
    ("Риме", "Рим"),
    ("Российской Федерации", "Российская Федерация"),
    ("서울에서", "서울"),
    ("بالقاهرة", "القاهرة"),
    ("בירושלים", "ירושלים"),
    ("myeloid leukaemias", "Leukemia, Myeloid"),
    ("myocardail infarction", "myocardial infarction"),
    ("type 2 diabetes", "diabetes type 2"),
    ("Iraqi", "Iraq"),
    ("W.Va.", "West Virginia"),
    ("Kan.", "Kansas"),
    ("c#", "C#"),
]


@pytest.mark.parametrize(("name", "entity"), VARIANTS)
def test_a_variant_finds_its_entity_among_others_or_alone(name, entity):
    assert entities(f"[{name}]") == entities(f"[{name}]", knowing([entity])) == [entity]


@pytest.mark.parametrize("name", ["Zorblatt", "Bergen", "heart failure", "type", "?", "x" * 999])
def test_a_name_that_is_like_nothing_is_nil(name):
    assert entities(f"[{name}]") == [None]


def test_a_contraction_keeps_the_start_of_a_word_or_its_last_letter():
    known = knowing(["Florida", "Flanders", "Finland"])
    assert set(linked("[Fla.]", known)[0].lists.entity_ids) == {"Florida", "Flanders"}


def test_a_proper_name_also_gets_the_entities_whose_names_begin_with_it():
    team = "Panama national under-21 association football team"
    known = knowing(["Panama", team, "Panamarenko Foundation for Contemporary Art"])
    assert linked("[Panama]", known)[0].lists.entity_ids == ["Panama", team]
    assert linked("[panama]", known)[0].lists.entity_ids == ["Panama"]


def test_a_long_list_loses_only_its_unlikely_tail():
    towns = [f"Town{number}" for number in range(60)]
    priors = [0.03] * 30 + [0.0001] * 30
    aliases = [("Newton", town, prior, 100.0) for town, prior in zip(towns, priors, strict=True)]
    found, _ = linked("[Newton]", knowing(towns, aliases))
    assert set(found.lists.entity_ids) == set(towns[:30])


def test_a_word_may_be_a_synonym_of_the_aliass():
    assert entities("[kidney failure]") == ["renal failure"]


def test_a_word_has_the_synonyms_of_its_shorter_spelling():
    synonyms = interim.WORD_SYNONYMS.of([{"word": "tumor", "synonym": "neoplasm"}])
    known = knowing(["bone neoplasm", "bone cyst"], word_synonyms=synonyms)
    assert entities("[bone tumour]", known) == ["bone neoplasm"]


def test_a_rare_word_counts_for_more_than_a_common_one():
    common = interim.NAME_WORDS.of([{"word": "syndrome", "entities": 50, "optional": 0.0}])
    names = ["syndrome", "Rett", *(f"Other{number}" for number in range(50))]
    assert entities("[Rett syndrome]", knowing(names, name_words=common)) == ["Rett"]


@pytest.mark.parametrize(("uses", "is_offered"), [(10.0, True), (1000.0, False)])
def test_a_much_used_name_gets_its_longer_names_only_if_most_entities_are_little_used(
    uses, is_offered
):
    teams = [f"Wales under-{age} team" for age in range(15, 35)]
    knowledge = knowing(["Wales", *teams], [("Wales", "Wales", 1.0, uses)])
    found, _ = linked("[Wales] won", knowledge)
    assert sorted(found.candidates["entity"].to_pylist()) == ["Wales", *teams * is_offered]


def test_confidence_falls_with_likeness():
    found, predictions = linked("[renal failure], [renal failures], [acute renal failures]")
    exact, inflected, longer = predictions.confidence
    assert exact == 1 > inflected > longer
    assert found.candidates["found_by"].to_pylist() == ["alias", "likeness", "likeness"]
    assert found.candidates["matched"].to_pylist() == [None, "renal failure", "renal failure"]


@pytest.mark.parametrize(
    ("text", "entity"),
    [
        ("In [MI]", "Michigan"),
        ("Myocardial infarctions (MI). This [MI]", "myocardial infarction"),
        ("A myocardial infarction (MI). An [old MI]", "myocardial infarction"),
        ("Multiple inheritance (MI). Such [MI]", None),
    ],
)
def test_a_definition_wins_over_an_alias(text, entity):
    assert entities(text) == [entity]


def test_only_a_title_has_a_qualifier():
    titles = store_of(
        entities=t.ENTITIES.of([{"entity": "Paris,_Texas"}]), aliases=t.ALIASES.of([])
    )
    assert titles.spellings(["paris"]) == [[("Paris", "Paris,_Texas", None)]]
    assert KNOWN.spellings(["leukemia"]) == [[]]


def test_a_training_document_gets_no_candidate_from_its_own_labels():
    texts = ["[Hauptstadt|Berlin|]"] * 29 + ["[Spreeathen|Berlin|]"]
    aliases = [("Hauptstadt", "Berlin", 1.0, 29.0), ("Spreeathen", "Berlin", 1.0, 1.0)]
    generator = LikenessGeneratorConfig().create(knowing(["Berlin"], aliases))
    found = generated_out_of_fold(corpus(*texts).unlisted(), generator)
    assert found["mention_id"].to_pylist() == list(range(29))
    assert max(found["uses"].to_pylist()) < 29
