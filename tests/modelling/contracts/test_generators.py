"""What every candidate generator must do. Each kind in the registry runs with default settings."""

from itertools import accumulate

import pytest
from hypothesis import given
from hypothesis import strategies as st

from modelling.candidates.interface import CandidateGenerator, MarkedText
from modelling.candidates.registry import GENERATORS
from modelling.components import config_class
from tests.modelling.contracts import world
from tests.modelling.tiny_encoder import tiny_model, with_encoder

KNOWLEDGE = world.store("entities", "aliases")
NAMES = ["Jordan", "Michael Jordan", "Bulls", "CB", "Chicago Bulls", "SAO PAULO", "北京", "😀", "?"]
NAMES += ["Jordans", "Bulls Chicago", "(CB)", "C.B.", "Chicago"]
DOCUMENTS = st.lists(st.lists(st.sampled_from(NAMES) | st.text(min_size=1), max_size=4), max_size=3)


def marked(names):
    """Return a text that is these names with a space between each two."""
    starts = accumulate((len(name) + 1 for name in names), initial=0)
    spans = [(start, start + len(name)) for start, name in zip(starts, names, strict=False)]
    return MarkedText(" ".join(names), spans)


@pytest.fixture(params=GENERATORS, scope="module")
def generator(request, tmp_path_factory):
    knowledge = KNOWLEDGE
    if request.param == "encoder":
        knowledge = with_encoder(world.tables(), tiny_model(tmp_path_factory.mktemp("model")))
    return config_class(GENERATORS, request.param)(kind=request.param).create(knowledge)


def test_it_has_the_interface(generator):
    assert isinstance(generator, CandidateGenerator)


def test_an_alias_or_an_entitys_own_name_finds_it(generator):
    expected = [(alias, entity) for alias, entity, _ in world.ALIASES]
    expected += [("São Paulo", "São_Paulo"), ("北京", "北京")]
    for name, entity in expected:
        [candidates] = generator.generate([marked([name])])
        assert entity in [candidate.entity for candidate in candidates], name


@given(DOCUMENTS)
def test_each_mention_gets_distinct_known_entities_by_falling_prior(generator, documents):
    lists = generator.generate([marked(names) for names in documents])
    assert len(lists) == sum(map(len, documents))
    for candidates in lists:
        entities = [candidate.entity for candidate in candidates]
        priors = [candidate.prior for candidate in candidates]
        assert len(set(entities)) == len(entities)
        assert (KNOWLEDGE.find_entities(entities) >= 0).all()
        assert priors == sorted(priors, reverse=True)
        assert all(0 <= prior <= 1 for prior in priors)
        assert all(0 < candidate.likeness <= 1 for candidate in candidates)


@given(DOCUMENTS)
def test_a_text_does_not_depend_on_the_others(generator, documents):
    texts = [marked(names) for names in documents]
    alone = [candidates for text in texts for candidates in generator.generate([text])]
    assert generator.generate(texts) == alone
