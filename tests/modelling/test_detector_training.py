"""What the detector learns from labels, on made-up texts whose rules are known."""

import random

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from modelling.mentions.config import AliasDetectorConfig
from modelling.mentions.word_evidence import WordEvidence
from modelling.text.layout import Layout
from modelling.training.detector.augmentation import with_well_known_names
from modelling.training.detector.counting import LexiconCounter
from modelling.training.detector.labels import LabelledTexts
from modelling.training.detector.procedure import train_detector
from modelling.upgrade import upgrade_tables
from tests.modelling.test_mentions import detector_of, marked, tables_of
from tests.modelling.toy import corpus, store_of

TOWNS = [f"{a}{b}ton" for a in "BCDFGHKLMN" for b in ("al", "er", "ix", "om", "un", "ay", "ed")]
UNSEEN = ["Zorton", "Quilton", "Vexton"]
TABLES = tables_of([*TOWNS, *UNSEEN, "Hope"])


def labelled(count, seed, sentences, every_use=True):
    """Return texts of three sentences, in which `@` is a labelled town and `#` one that is not."""
    draw = random.Random(seed)
    texts = []
    for number in range(count):
        parts = []
        for sentence in draw.choices(sentences, k=3):
            town = draw.choice(TOWNS)
            parts.append(sentence.replace("@", f"[{town}|{town}|]").replace("#", town))
        texts.append(f"{' '.join(parts)} That is note {seed}{number}.")
    return LabelledTexts(corpus(*texts), every_use)


def trained(training, validation=(), tables=TABLES):
    result = train_detector(store_of(**tables), [training], validation, [])
    return result, detector_of(result, tables)


SENTENCES = ["We drove to @ today.", "It rained in @.", "We met Mr # there.", "I saw Hope go."]


@pytest.fixture(scope="module")
def learnt():
    return trained(labelled(400, 1, SENTENCES), [labelled(150, 2, SENTENCES)])


@pytest.mark.parametrize(
    "text",
    [
        "We met Mr Zorton there. We drove to [Quilton] today.",
        "I saw Hope go. It rained in [Vexton].",
        "we met mr zorton there. it rained in [quilton].",
        "We met Mr\nZorton there. It rained in\n[Vexton].",
    ],
)
def test_it_learns_names_and_contexts_and_carries_them_to_other_names(learnt, text):
    result, detector = learnt
    assert marked(text, detector) == text
    assert result.validation_f1 > 0.99


def test_it_finds_a_name_that_is_no_alias_if_the_labels_have_its_like():
    _, detector = trained(labelled(400, 1, SENTENCES), tables=tables_of(TOWNS[::2]))
    text = "We met Mr Yarlton there. We drove to [Wimpton] today."
    assert marked(text, detector) == text


def test_a_few_labels_overturn_the_guess_for_their_names():
    result, detector = trained(labelled(12, 1, SENTENCES))
    assert result.scorer.network is None
    assert marked("I saw Hope go to Zorton.", detector) == "I saw Hope go to [Zorton]."


def test_it_counts_where_words_stand_in_names():
    names = ["Port Ay", "Port Bee", "Port Cee", "Old Port", "Ay, Port"]
    knowledge = store_of(**tables_of(names))
    counter = LexiconCounter(knowledge, [[LabelledTexts(corpus("No name."))]], [])
    places = WordEvidence(Layout(["Port"]), counter.lexicon()).places_in_names
    assert places["opens_name"] == pytest.approx(3 * places["closes_name"])
    assert places["closes_name"] > 0


def test_well_known_names_take_the_place_of_labels_and_the_rest_of_the_text_stays():
    knowledge = store_of(**tables_of(["Rome", "Rio de Janeiro"]))
    texts = LabelledTexts(corpus("From [Balton|B|] to [Ay|A|].", "No name.", "[Derton|D|]!"))
    renamed = with_well_known_names(texts, knowledge, np.random.default_rng(0))

    labels = renamed.corpus.mentions.to_pylist()
    spans = [(row["start_offset"], row["end_offset"]) for row in labels]
    names = [
        renamed.texts[document][slice(*span)]
        for document, span in zip(renamed.corpus.document, spans, strict=True)
    ]
    assert set(names) <= {"Rome", "Rio de Janeiro"}
    assert renamed.texts == [f"From {names[0]} to {names[1]}.", "No name.", f"{names[2]}!"]


def test_a_wikis_unlinked_repeats_are_not_taken_for_non_mentions():
    sentences = ["We drove to @, and liked # so much that # is home now."]
    text = "We drove to [Alton], and liked [Alton] so much that [Alton] is home now."
    text = text.replace("Alton", TOWNS[0])
    _, from_wiki = trained(labelled(200, 1, sentences, every_use=False))
    _, from_corpus = trained(labelled(200, 1, sentences))
    assert marked(text, from_wiki) == text != marked(text, from_corpus)


def test_a_released_models_link_probabilities_still_count(tmp_path):
    usage = {"name": ["", "Hope", "Zorton …"], "found": [20, 9, 9], "marked": [20, 0, 0]}
    pq.write_table(pa.table(usage), tmp_path / "usage.parquet")
    tables = TABLES | upgrade_tables({"usage": tmp_path / "usage.parquet"})
    detector = AliasDetectorConfig().create(store_of(**tables))
    assert marked("I saw Hope go to Zorton.", detector) == "I saw Hope go to [Zorton]."
