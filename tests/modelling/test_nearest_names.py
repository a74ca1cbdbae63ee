"""The nearest names by character 3-grams."""

import math
import random
import subprocess
import sys
from collections import Counter

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from modelling.knowledge import nearest_names
from modelling.knowledge.nearest_names import NearestNames
from modelling.text.normaliser import normalise
from modelling.text.tokeniser import words

TEXTS = st.text("aabAé1я -", max_size=12)


def found(names, query, count=3):
    nearest = NearestNames(pa.array(names, pa.string())).search([query], count)
    return [names[name] for name in nearest.name]


def plain_cosines(names, query):
    def grams(text):
        padded = [f" {word} " for word in normalise(words(text))]
        return Counter(word[at : at + 3] for word in padded for at in range(len(word) - 2))

    having = Counter(gram for name in names for gram in grams(name))

    def unit(text):
        vector = {
            gram: count * (1 + math.log((1 + len(names)) / (1 + having[gram])))
            for gram, count in grams(text).items()
        }
        return {gram: value / math.hypot(*vector.values()) for gram, value in vector.items()}

    asked = unit(query)
    return [sum(value * asked.get(gram, 0) for gram, value in unit(n).items()) for n in names]


@settings(max_examples=60, deadline=None, derandomize=True)
@given(st.lists(TEXTS, max_size=8), st.lists(TEXTS, max_size=3), st.integers(0, 5))
def test_the_best_names_are_those_of_the_formula_whatever_the_other_queries(names, queries, count):
    index = NearestNames(pa.array(names, pa.string()))
    together = index.search(queries, count)
    for number, query in enumerate(queries):
        alone = index.search([query], count)
        assert alone.name.tolist() == together.name[together.query == number].tolist()
        assert alone.cosine.tolist() == together.cosine[together.query == number].tolist()

        cosines = plain_cosines(names, query)
        best = sorted(filter(None, cosines), reverse=True)[:count]
        assert alone.cosine == pytest.approx(best, abs=1e-5)
        assert [cosines[name] for name in alone.name] == pytest.approx(best, abs=1e-5)
        assert len(set(alone.name)) == len(best)


@pytest.mark.parametrize(("size", "count"), [(1, 3), (300, 300), (8192, 1), (20_001, 12)])
def test_the_kernel_gives_the_same_bits_as_numpy(monkeypatch, size, count):
    chance = random.Random(size)
    # So few letters make many ties, and many 3-grams that a name has twice.
    texts = ["".join(chance.choices("abcd ", k=chance.randrange(12))) for _ in range(size + 40)]
    index = NearestNames(pa.array(texts[:size]))
    queries = [*texts[size - 1 :], "xyz"]
    plain = index.search(queries, count)

    monkeypatch.setattr(nearest_names, "WORK_BEFORE_KERNEL", 0)
    monkeypatch.delattr(nearest_names, "best_names")
    np.testing.assert_equal(tuple(index.search(queries, count)), tuple(plain))


@pytest.mark.parametrize(
    ("query", "wanted", "other"),
    [
        ("Cancer, Breast", "breast cancer", "breast cancers"),
        ("leukaemia", "Leukemia", "Anaemia"),
        ("SAO PAOLO", "São Paulo", "Paola"),
        ("vitamin d", "Vitamin D", "Vitamin C"),
        ("x", "X", "X ray"),
        ("Москве", "Москва", "Минск"),
        ("北京市", "北京", "京北"),
        ("กรุงเทพ", "กรุงเทพมหานคร", "กรุงโซล"),
        ("서울시", "서울", "부산시"),
        ("दिल्ली में", "दिल्ली", "दाल"),
    ],
)
def test_a_variant_finds_its_name_first(query, wanted, other):
    assert found([other, wanted, "something else"], query)[0] == wanted


def test_a_name_has_a_cosine_of_1_with_its_own_words_and_the_earlier_of_equals_wins():
    index = NearestNames(pa.array(["Rio Grande", "Sul do Rio Grande", "Rio Grande do Sul"]))
    nearest = index.search(["rio grande do sul"], 2)
    assert nearest.name.tolist() == [1, 2]
    assert nearest.cosine.tolist() == [1, 1]


def test_an_index_from_mapped_files_answers_alike(tmp_path):
    index = NearestNames(pa.array(["Lisboa", "Lisbon", "Porto"]))
    mapped = {}
    for name, table in index.tables().items():
        with pa.ipc.new_file(tmp_path / name, table.schema) as writer:
            writer.write_table(table)
        mapped[name] = pa.ipc.open_file(pa.memory_map(str(tmp_path / name))).read_all()
    queries = ["Lisbonne", "Oporto"]
    nearest = NearestNames.from_tables(mapped).search(queries, 2)
    assert nearest.name.tolist() == [1, 0, 2]
    np.testing.assert_equal(tuple(nearest), tuple(index.search(queries, 2)))


def test_a_first_answer_does_not_wait_for_numba():
    program = (
        "import sys, pyarrow; from modelling.knowledge.nearest_names import NearestNames;"
        "NearestNames(pyarrow.array(['Lisboa'] * 1000)).search(['Lisbon'] * 100, 5);"
        "sys.exit('numba' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", program], check=True)
