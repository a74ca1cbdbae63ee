"""The default detector with no labels: the kinds of text that it must read rightly."""

from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from modelling.mentions.config import AliasDetectorConfig
from modelling.mentions.lexicon import Lexicon
from modelling.mentions.proposals import Proposals
from modelling.mentions.selection import best_disjoint
from modelling.training.detector.procedure import train_detector
from tests.modelling.toy import store_of
from warehouse.schema import tables as t

NAMES = """
US|U.S.|Jordan|May|São Paulo|Mercury|Paris|Google|India|Maybe|Ham|Hamburg|York|New York|
New York Times|C|C++|C#|.NET|St. Louis|Disney|Disney+|Huế|Michigan|MI|myocardial infarction|
Addison disease|anomaly|Berlin|Москва|Российская Федерация|Warszawa|서울|القاهرة|ירושלים|
In|Tampere|Нижний Новгород|北京|パリ|กรุงเทพ|ลำปาง|ວຽງຈັນ|केरल
"""
PEOPLE = ["Michael Jordan", "Maeve O'Dowd", "Ann Lloyd-Webber"]


def tables_of(names):
    rows = [{"entity": name, "name": name, "types": ["PER"] * (name in PEOPLE)} for name in names]
    return {"entities": t.ENTITIES.of(rows), "aliases": t.ALIASES.of([])}


TABLES = tables_of([*NAMES.replace("\n", "").split("|"), *PEOPLE])
DETECTOR = AliasDetectorConfig().create(store_of(**TABLES))


def marked(text, detector=DETECTOR):
    """Return a text with only the brackets that the detector puts into it."""
    text = text.replace("[", "").replace("]", "")
    for start, end in reversed(detector.detect([text])[0]):
        text = f"{text[:start]}[{text[start:end]}]{text[end:]}"
    return text


def detector_of(trained, tables):
    learnt = {
        "detector_words": trained.lexicon.word_table,
        "detector_cues": trained.lexicon.cue_table,
        "detector_weights": trained.scorer.to_table(),
    }
    return AliasDetectorConfig().create(store_of(**tables, **learnt))


def detector_from(tables, texts):
    return detector_of(train_detector(store_of(**tables), [], [], texts), tables)


KINDS = {
    "case": [
        "🎉🎉 [Michael Jordan] left [Jordan].",
        "We flew to [SAO PAULO], where mercury is mined.",
        "flights to [sao paulo] and [jordan] for us",
        "It may be that a [U.S.]-based team told us.",
        "In the end, the alloy had no [In] in it.",
    ],
    "beside a capital": [
        "Yesterday [Google] came. On Monday [Paris] voted, and in [Paris] [Google] grew.",
        "[Google] Buys Small [Paris] Firm",
        "Die Firma [Google] hat in [Berlin] Büros.",
    ],
    "white space": [
        "Read the [New York\nTimes] in [New\r\n  York] or [New\xa0York].",
        "> We are in [New\n> York] and [New      York].",
        "What is New\n\n[York] is old.",
    ],
    "broken words": [
        "From [Ham\xadburg], [Ham-\nburg], [Ham\xad\nburg] and [Ham\u200bburg].",
        "A Ham-\nster and a Ham\xadster took the [York]-\n[Paris] train.",
    ],
    "signs": [
        "from [c++] to [c#] and [.net]",
        "We like [C++], [.NET] and [DISNEY+], but not the NET or [Disney].",
        "FLOODS HIT [ST. LOUIS]",
        "It is New. [York] is old.",
    ],
    "marks": ["वह [केरल] से करेला लाया।", "肌にハリがある。", "Từ [Huế] đến nhà chị Huệ, từ [Hue]."],
    "no spaces": ["我在[北京]工作", "[パリ]のパリティ", "ไป[กรุงเทพ]และ[ลำปาง]วันนี้", "ໄປ[ວຽງຈັນ]ມື້ນີ້"],
    "inflection": [
        "Wir lieben [Berlins] Brücken.",
        "Он жил в [Москве], в [Российской Федерации].",
        "Mieszkał w [Warszawie].",
        "나는 [서울에서] 산다",
        "يعيش [بالقاهرة] الآن",
        "הוא גר [בירושלים] היום",
        "Two [anomalies] of [Addison's disease] in [Berlin]'s zoo.",
        "The Parish of Indiana.",
        "Olen [Tampereen] asemalla.",
        "Мы были в [Нижнем Новгороде].",
    ],
    "short forms": [
        "[Maeve O'Dowd] won, and [O'Dowd] was glad.",
        "[Ann Lloyd-Webber] sang. So [Lloyd-Webber]'s fans came.",
        "A [myocardial infarction] ([MI]) was seen. This [MI] was mild.",
        "Machine intelligence (MI) is new. We fund MI in [Michigan].",
    ],
}


@pytest.mark.parametrize("text", [text for texts in KINDS.values() for text in texts])
def test_mentions_are_found_with_only_a_vocabulary(text):
    assert marked(text) == text


def test_a_match_is_judged_by_the_entity_of_the_alias_that_is_spelt_like_it():
    # Berlín has one meaning, so over both aliases the village has the most of the priors.
    rows = [("Berlin", "city", 0.7), ("Berlin", "state", 0.3), ("Berlín", "village", 1.0)]
    entities = ["city", "state", "village"]
    knowledge = store_of(
        entities=t.ENTITIES.of([{"entity": entity, "name": entity} for entity in entities]),
        aliases=t.ALIASES.of([dict(zip(t.ALIASES.names[:3], row, strict=True)) for row in rows]),
    )
    proposals = Proposals(["Berlin, BERLIN or Berlín"], knowledge, Lexicon.of(knowledge))
    expected = knowledge.find_entities(["city", "city", "village"])
    assert proposals.entity_row.tolist() == expected.tolist()


def test_unlabelled_text_shows_which_words_are_common_and_which_are_rare():
    texts = [f"Note {n}: on Monday we may go, and it may rain. " * 10 for n in range(100)]
    detector = detector_from(TABLES, texts)
    text = "May we ask Zelda Jordan or Jordan Smithers to be in [Jordan] Monday?"
    assert marked(text, detector) == text != marked(text)


def test_unlabelled_text_shows_that_a_vocabularys_names_are_common_nouns():
    tables = tables_of(["Asthma", "Cystic Fibrosis"])
    detector = detector_from(tables, [f"Child {n} has cystic fibrosis." for n in range(5)])
    text = "She has [asthma]."
    assert marked(text, detector) == text != marked(text, detector_from(tables, []))


def test_a_common_noun_may_have_two_vowels_for_one_but_not_a_proper_name():
    tables = tables_of(["Tumor", "Celiac Disease", "Brown Tumour"])
    detector = detector_from(tables, [f"Child {n} has celiac disease." for n in range(5)])
    text = "She has [coeliac disease] and a [tumour]."
    assert marked(text, detector) == text
    assert marked("We met Tumour.", detector_from(tables, [])) == "We met Tumour."


SPANS = st.tuples(st.integers(0, 8), st.integers(1, 4), st.integers(-2, 5))


@given(st.lists(SPANS, max_size=7))
def test_no_other_choice_of_disjoint_spans_gains_more(spans):
    start, length, gain = np.array(spans, np.int64).reshape(-1, 3).T
    end = start + length

    def are_apart(chosen):
        return all(end[a] <= start[b] or end[b] <= start[a] for a, b in combinations(chosen, 2))

    choices = (c for n in range(len(spans) + 1) for c in combinations(range(len(spans)), n))
    best = best_disjoint(start, end, gain)
    assert are_apart(best)
    assert gain[best].sum() == max(gain[list(c)].sum() for c in choices if are_apart(c))
