"""The baseline: every mention means what its name most often means."""

from dataclasses import replace

import numpy as np

from modelling.data.corpus import CandidateLists, Corpus
from modelling.data.predictions import Predictions
from modelling.data.ragged import maxima
from modelling.knowledge.name_statistics import nil_statistics
from modelling.knowledge.priors import look_up_priors
from modelling.linkers.interface import LinkerModel


class Prior(LinkerModel):
    """Picks the candidate with the highest prior, and reads no context."""

    def predict(self, corpus: Corpus) -> Predictions:
        """Score by the prior. If the training corpora label NIL, that is one more meaning."""
        lists = corpus.lists
        names = corpus.mentions["mention"].to_pylist()
        nil_probability, nil_types = nil_statistics(names, self.knowledge)
        if nil_types:
            lists = self._with_learnt_priors(lists, names)
        probability = lists.shares * (1 - nil_probability[lists.mention])
        return Predictions(lists, lists.prior, probability, nil_probability, nil_types=nil_types)

    def _with_learnt_priors(self, lists: CandidateLists, names: list[str]) -> CandidateLists:
        """Give each list of equal priors, as CCKS's format has them, those of the alias table."""
        priors = look_up_priors(names, self.knowledge)
        pairs = zip(lists.mention.tolist(), lists.entity.tolist(), strict=True)
        learnt = [priors[names[m]].get(lists.entity_ids[entity], 0) for m, entity in pairs]
        highest = maxima(lists.prior, lists.mention, len(names))
        lowest = -maxima(-lists.prior, lists.mention, len(names))
        is_flat = (highest == lowest)[lists.mention]
        return replace(lists, prior=np.where(is_flat, learnt, lists.prior))
