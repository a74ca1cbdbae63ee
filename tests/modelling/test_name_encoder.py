"""The name encoder, its tuning, and the generator that uses it."""

import math

import numpy as np
import pytest
import torch

from kgel_common.errors import ModelError
from modelling.candidates.config import EncoderGeneratorConfig
from modelling.encoders.name_encoder import NameEncoder
from modelling.encoders.name_tuning import TEMPERATURE, marginal_loss
from tests.modelling.contracts import world
from tests.modelling.tiny_encoder import tiny_model, with_encoder
from warehouse.schema import tables as t

ORGANS = {"kidney": "renal", "liver": "hepatic", "heart": "cardiac", "lung": "pulmonary"}
TROUBLES = ["failure", "cyst", "injury", "pain", "abscess"]
UNLISTED = "stone"
"""A trouble that the vocabulary has only with the organs' plain names."""


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return tiny_model(tmp_path_factory.mktemp("model"))


def tables_of(aliases):
    entities = [{"entity": e, "name": e, "node": e} for e in sorted({e for _, e in aliases})]
    rows = [{"alias": alias, "entity": entity, "prior": 1.0} for alias, entity in aliases]
    return {"entities": t.ENTITIES.of(entities), "aliases": t.ALIASES.of(rows)}


def vocabulary():
    aliases = [(f"{organ} {UNLISTED}",) * 2 for organ in ORGANS]
    for organ, adjective in ORGANS.items():
        for trouble in TROUBLES:
            aliases += [(f"{word} {trouble}", f"{organ} {trouble}") for word in (organ, adjective)]
    return tables_of(aliases)


def encoder_of(store):
    return NameEncoder(*store.name_encoder()[:2])


def test_tuning_carries_a_vocabularys_synonyms_over_to_names_that_it_lacks(model):
    def likeness_of_right_entities(steps):
        store = with_encoder(vocabulary(), model, steps, transformer=False)
        wanted = {f"{adjective} {UNLISTED}": f"{o} {UNLISTED}" for o, adjective in ORGANS.items()}
        lists = EncoderGeneratorConfig().create(store).look_up(list(wanted))
        return [found[0].likeness * (found[0].entity == wanted[n]) for n, found in lists.items()]

    assert min(likeness_of_right_entities(steps=0)) == 0
    assert min(likeness_of_right_entities(steps=30)) > 0.8


def test_the_marginal_loss_by_hand():
    vectors = torch.tensor([[1.0, 0], [0.6, 0.8], [0, 1]])
    loss = marginal_loss(vectors, torch.tensor([7, 7, 8]))
    # Each of the two synonyms has the other against the third name, which has no synonym.
    margins = [0.6 - 0, 0.6 - 0.8]
    expected = sum(math.log1p(math.exp(-margin / TEMPERATURE)) for margin in margins)
    assert loss.item() == pytest.approx(expected, rel=1e-5)


def test_a_names_vector_is_the_same_in_any_batch_and_case(model):
    encoder = encoder_of(with_encoder(vocabulary(), model))
    names = ["renal cyst", "Renal-Cyst", "liver pain", "lung", "x" * 500, "?", ""]
    together = encoder.encode(names)
    np.testing.assert_array_equal(together, np.vstack([encoder.encode([name]) for name in names]))
    np.testing.assert_array_equal(together[0], together[1])
    assert together[0] @ together[0] == pytest.approx(1, abs=0.01)


def test_names_in_a_script_that_the_model_cannot_spell_are_compared_by_their_3_grams(model):
    cities = [(name, name) for name in ("Москва", "Владивосток", "Екатеринбург")]
    store = with_encoder(tables_of(cities), model)
    lists = EncoderGeneratorConfig().create(store).look_up(["Владивостоке", "Тбилиси"])
    assert [candidate.entity for candidate in lists["Владивостоке"]] == ["Владивосток"]
    assert lists["Тбилиси"] == []


def test_a_model_that_has_lost_its_encoder_says_so():
    with pytest.raises(ModelError, match=r"lacks name_encoder\.parquet"):
        EncoderGeneratorConfig().create(world.store("entities", "aliases"))


def test_a_model_with_a_decoder_is_refused(tmp_path):
    from transformers import T5Config, T5Model

    config = T5Config(vocab_size=64, d_model=8, d_kv=4, d_ff=8, num_layers=1, num_heads=2)
    T5Model(config).save_pretrained(tiny_model(tmp_path))
    with pytest.raises(ModelError, match="has a decoder"):
        with_encoder(vocabulary(), tmp_path)
