"""Choose the probability that a mention must exceed, on validation data."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from modelling.knowledge.store import KnowledgeStore
from modelling.mentions.lexicon import Lexicon
from modelling.mentions.proposals import Proposals
from modelling.mentions.scorer import Scorer
from modelling.mentions.selection import best_disjoint
from modelling.training.detector.labels import LabelledTexts

THRESHOLDS = np.linspace(0.2, 0.7, 11)
"""Those that are tried, to find the best F1."""
MIN_LABELS = 200
"""Fewer validation mentions would choose by chance, so the scorer keeps its own threshold."""


def with_best_threshold(
    scorer: Scorer, validation: Sequence[LabelledTexts], knowledge: KnowledgeStore, lexicon: Lexicon
) -> tuple[Scorer, float | None]:
    """Return the scorer with the threshold for the best F1 of the spans, and that F1.

    A span raises the expected F1 if its probability is above half of that F1 (Lipton, Elkan and
    Narayanaswamy, 2014). This depends far less on chance than the best of the thresholds tried.
    """
    labels = sum(len(texts.corpus) for texts in validation)
    if labels < MIN_LABELS:
        return scorer, None

    right = np.zeros(len(THRESHOLDS))
    answers = np.zeros(len(THRESHOLDS))
    for batch in (batch for texts in validation for batch in texts.batches()):
        proposals = Proposals(batch.texts, knowledge, lexicon)
        probability = scorer.probabilities(proposals)
        is_label = batch.is_label(proposals)
        is_telling = batch.telling_proposals(proposals)
        for number, threshold in enumerate(THRESHOLDS):
            chosen = best_disjoint(proposals.start, proposals.end, probability - threshold)
            right[number] += is_label[chosen].sum()
            answers[number] += is_telling[chosen].sum()
    f1 = float(np.max(2 * right / (answers + labels)))
    return replace(scorer, threshold=max(f1 / 2, THRESHOLDS[0].item())), f1
