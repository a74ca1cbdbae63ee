"""The baseline: every mention means what its name most often means."""

import pyarrow as pa

from modelling.corpus import Corpus
from modelling.model import Fit, Lesson, Weights


class Prior:
    def fit(self, lesson: Lesson) -> Fit:
        return Fit(weights={}, curve=[], best_epoch=None)

    def load(self, weights: Weights) -> None:
        """It has none."""

    def score(self, corpus: Corpus) -> pa.Table:
        return corpus.lists.table(score=corpus.lists.prior)
