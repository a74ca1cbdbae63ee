"""The baseline: every mention means what its name most often means."""

from modelling.answers import Answers
from modelling.corpus import Corpus
from modelling.knowledge import Knowledge
from modelling.model import Facts, Fit, Lesson, Weights


class Prior:
    def __init__(self, knowledge: Knowledge) -> None:
        self.knowledge = knowledge

    def fit(self, lesson: Lesson) -> Fit:
        return Fit(weights={}, curve=[], best_epoch=None)

    def load(self, weights: Weights, facts: Facts) -> None:
        """It has none."""

    def answer(self, corpus: Corpus) -> Answers:
        """Where the training corpora label NIL, that is one more meaning of a name."""
        lists = corpus.lists
        nil, types = self.knowledge.usage.nil_of(corpus.mentions["mention"])
        probability = lists.shares * (1 - nil[lists.mention])
        return Answers(lists, lists.prior, probability, nil, nil_types=types)
