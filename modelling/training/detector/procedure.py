"""The steps of the detector's training: the lexicon, the network, and the threshold."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from kgel_common.collector import collector_paused
from modelling.data.columns import positions_in
from modelling.knowledge.store import KnowledgeStore
from modelling.mentions.first_guess import FirstGuess
from modelling.mentions.lexicon import Lexicon
from modelling.mentions.proposals import Proposals
from modelling.mentions.scorer import Scorer
from modelling.training.detector.augmentation import (
    AUGMENTATIONS,
    RENAMED_SHARE,
    augmented,
    with_well_known_names,
)
from modelling.training.detector.counting import Fold, LexiconCounter
from modelling.training.detector.labels import LabelledTexts
from modelling.training.detector.threshold import with_best_threshold

if TYPE_CHECKING:
    from modelling.training.detector.network import Examples

FOLDS = 6
"""Each is judged by the counts and aliases of the others, so those are nearly as in use."""
MIN_LABELS = 500
"""Fewer labelled mentions are too few for a network, and only correct the guess by their counts."""
MAX_CHARACTERS = 10_000_000
"""The network learns from a sample of this size, since more adds little. All text is counted."""


@dataclass(frozen=True)
class TrainedDetector:
    """What the detector has learnt."""

    lexicon: Lexicon
    scorer: Scorer
    validation_f1: float | None = None


@collector_paused()
def train_detector(
    knowledge: KnowledgeStore,
    training: Sequence[LabelledTexts],
    validation: Sequence[LabelledTexts],
    unlabelled: Sequence[str],
) -> TrainedDetector:
    """Learn from whatever there is, which may be nothing but the knowledge base."""
    folds = _folds(training)
    counter = LexiconCounter(knowledge, folds, unlabelled)
    lexicon = counter.lexicon()
    is_from_wiki = any(not texts.labels_every_use for texts in training)
    scorer = Scorer(counter.lower_case_share, is_from_wiki=is_from_wiki)
    if sum(len(texts.corpus) for texts in training) >= MIN_LABELS:
        from modelling.training.detector.network import fit_network

        scorer = replace(scorer, network=fit_network(list(_examples(scorer, folds, counter))))
    scorer, f1 = with_best_threshold(scorer, validation, knowledge, lexicon)
    return TrainedDetector(lexicon, scorer, f1)


def _folds(corpora: Sequence[LabelledTexts]) -> list[Fold]:
    """Cut each corpus into runs of documents. The copies of a text go to one fold.

    Neighbours often share a source. Apart, they would make it seem that few names are ever new.
    """
    folds: list[list[LabelledTexts]] = [[] for _ in range(FOLDS)]
    for texts in corpora:
        column = texts.corpus.documents["text"]
        number = positions_in(column, column) * FOLDS // max(len(column), 1)
        for fold in np.unique(number):
            folds[fold].append(texts.of_documents(number == fold))
    return [fold for fold in folds if fold]


def _examples(
    scorer: Scorer, folds: Sequence[Fold], counter: LexiconCounter
) -> Iterator["Examples"]:
    """Yield the proposals of a sample of each fold, as they would be in a text that is new."""
    from modelling.training.detector.network import Examples

    random = np.random.default_rng(0)
    characters = sum(part.lengths.sum() for fold in folds for part in fold)
    share = min(MAX_CHARACTERS / characters, 1)
    for number, fold in enumerate(folds):
        knowledge, lexicon = counter.without(number)
        for batch in _sampled(fold, share, knowledge, random):
            proposals = Proposals(batch.texts, knowledge, lexicon)
            guess = FirstGuess(proposals, scorer.lower_case_share)
            columns = scorer.inputs(proposals, guess, batch.subjects(knowledge))
            used = batch.telling_proposals(proposals)
            inputs = np.stack(
                [column[used] for column in columns.values()], 1, dtype=np.float16, casting="unsafe"
            )
            yield Examples(
                list(columns), inputs, guess.scores[used], batch.is_label(proposals)[used]
            )


def _sampled(
    fold: Fold, share: float, knowledge: KnowledgeStore, random: np.random.Generator
) -> Iterator[LabelledTexts]:
    """Yield batches of a share of a fold's documents, as they are and augmented."""
    for part in fold:
        yield from _in_each_form(part, share, random)
        if knowledge.has_popularity and part.labels_every_use:
            renamed = with_well_known_names(part, knowledge, random)
            yield from _in_each_form(renamed, share * RENAMED_SHARE, random)


def _in_each_form(
    texts: LabelledTexts, share: float, random: np.random.Generator
) -> Iterator[LabelledTexts]:
    for change, form_share in AUGMENTATIONS:
        is_drawn = random.random(len(texts.texts)) < share * form_share
        yield from (augmented(batch, change) for batch in texts.of_documents(is_drawn).batches())
