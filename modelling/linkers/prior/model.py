"""The baseline: every mention means what its name most often means."""

from dataclasses import replace

import numpy as np

from modelling.data.arrays import maxima
from modelling.data.corpus import Corpus, Lists
from modelling.data.predictions import Answers
from modelling.knowledge.store import Knowledge
from modelling.linkers.config import LinkerConfig
from modelling.linkers.interface import Facts, Fit, Lesson, Weights


class Prior:
    def __init__(self, config: LinkerConfig, knowledge: Knowledge, seed: int, device: str) -> None:
        self.knowledge = knowledge

    def fit(self, lesson: Lesson) -> Fit:
        return Fit(weights={}, curve=[], best_epoch=None)

    def load(self, weights: Weights, facts: Facts) -> None:
        """It has none."""

    def answer(self, corpus: Corpus) -> Answers:
        """Where the training corpora label NIL, that is one more meaning of a name."""
        lists, names = corpus.lists, corpus.mentions["mention"]
        nil, types = self.knowledge.usage.nil_of(names)
        if types:
            lists = self._by_aliases(lists, names.to_pylist())
        probability = lists.shares * (1 - nil[lists.mention])
        return Answers(lists, lists.prior, probability, nil, nil_types=types)

    def _by_aliases(self, lists: Lists, names: list[str]) -> Lists:
        """A list of equal priors, as CCKS's format has them, takes those of the alias table."""
        known = self.knowledge.aliases.look_up(names)
        pairs = zip(lists.mention.tolist(), lists.entity.tolist(), strict=True)
        learnt = np.array([known[names[at]].get(lists.names[entity], 0) for at, entity in pairs])
        top, bottom = (maxima(x, lists.mention, len(names)) for x in (lists.prior, -lists.prior))
        return replace(lists, prior=np.where((top == -bottom)[lists.mention], learnt, lists.prior))
