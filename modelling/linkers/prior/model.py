"""The baseline: every mention means what its name most often means."""

from dataclasses import replace

import numpy as np

from modelling.data.arrays import maxima
from modelling.data.corpus import CandidateLists, Corpus
from modelling.data.predictions import Predictions
from modelling.knowledge.store import KnowledgeStore
from modelling.linkers.config import LinkerConfig
from modelling.linkers.interface import Facts, TrainingData, TrainingResult, Weights


class Prior:
    def __init__(
        self, config: LinkerConfig, knowledge: KnowledgeStore, seed: int, device: str
    ) -> None:
        self.knowledge = knowledge

    def fit(self, lesson: TrainingData) -> TrainingResult:
        return TrainingResult(weights={}, curve=[], best_epoch=None)

    def load(self, weights: Weights, facts: Facts) -> None:
        """It has none."""

    def predict(self, corpus: Corpus) -> Predictions:
        """Where the training corpora label NIL, that is one more meaning of a name."""
        lists, names = corpus.lists, corpus.mentions["mention"]
        nil, types = self.knowledge.usage.nil_of(names)
        if types:
            lists = self._by_aliases(lists, names.to_pylist())
        probability = lists.shares * (1 - nil[lists.mention])
        return Predictions(lists, lists.prior, probability, nil, nil_types=types)

    def _by_aliases(self, lists: CandidateLists, names: list[str]) -> CandidateLists:
        """A list of equal priors, as CCKS's format has them, takes those of the alias table."""
        known = self.knowledge.aliases.look_up(names)
        pairs = zip(lists.mention.tolist(), lists.entity.tolist(), strict=True)
        learnt = np.array([known[names[at]].get(lists.names[entity], 0) for at, entity in pairs])
        top, bottom = (maxima(x, lists.mention, len(names)) for x in (lists.prior, -lists.prior))
        return replace(lists, prior=np.where((top == -bottom)[lists.mention], learnt, lists.prior))
