"""The baseline: every mention means what its name most often means."""

from dataclasses import replace

import numpy as np

from modelling.candidates.belief import doubted
from modelling.data.corpus import CandidateLists, Corpus
from modelling.data.predictions import Predictions
from modelling.data.ragged import maxima
from modelling.knowledge.name_statistics import ALL_NAMES
from modelling.knowledge.priors import Priors, look_up_priors
from modelling.knowledge.store import NameCounts
from modelling.linkers.interface import LinkerModel

ROUNDING = 1e-6
"""An entity that is as frequent as NIL wins, however the two shares were rounded."""


class Prior(LinkerModel):
    """Picks the candidate with the highest prior, and reads no context."""

    def predict(self, corpus: Corpus) -> Predictions:
        """Score by the prior. A mention is NIL if its candidates are likely mere accidents."""
        return doubted(self._by_prior(corpus), corpus, least_belief=1 / 2)

    def _by_prior(self, corpus: Corpus) -> Predictions:
        """If the training corpora label NIL, each of its types is a meaning."""
        lists = corpus.lists
        [totals] = self.knowledge.name_counts([ALL_NAMES])
        if not totals or not totals.nil:
            return Predictions(lists, lists.prior, lists.shares, np.zeros(len(corpus)))

        names = corpus.mentions["mention"].to_pylist()
        seen = self.knowledge.name_counts(names)
        counts = [count if count and count.uses else totals for count in seen]
        nil_share = np.array([count.nil / count.uses for count in counts])
        type_share = np.array([_share_of_commonest_type(count) for count in counts])
        lists, shares = self._with_learnt_priors(lists, names, counts)
        return Predictions(
            lists,
            score=lists.prior,
            probability=shares * (1 - nil_share[lists.mention]),
            nil_probability=nil_share,
            threshold=nil_share * type_share - ROUNDING,
            nil_types=[count.nil_type or totals.nil_type for count in counts],
            type_probability=type_share,
        )

    def _with_learnt_priors(
        self, lists: CandidateLists, names: list[str], counts: list[NameCounts]
    ) -> tuple[CandidateLists, np.ndarray]:
        """Give each list of equal priors, as CCKS's format has them, its name's in training.

        Also return each candidate's probability, given that its mention is not NIL. Where a name's
        labels say that, an entity which the list lacks leaves its share to no other.
        """
        by_labels = [_label_priors(count) for count in counts]
        by_aliases = look_up_priors(names, self.knowledge)
        learnt = [
            (by_labels[mention] or by_aliases[names[mention]]).get(lists.entity_ids[entity], 0)
            for mention, entity in zip(lists.mention.tolist(), lists.entity.tolist(), strict=True)
        ]
        highest = maxima(lists.prior, lists.mention, len(names))
        lowest = -maxima(-lists.prior, lists.mention, len(names))
        is_flat = (highest == lowest)[lists.mention]
        lists = replace(lists, prior=np.where(is_flat, learnt, lists.prior))
        has_labels = np.array([bool(priors) for priors in by_labels], bool)[lists.mention]
        return lists, np.where(is_flat & has_labels, lists.prior, lists.shares)


def _share_of_commonest_type(counts: NameCounts) -> float:
    """Return the share of a name's NIL mentions that have its commonest type; 1 with no types."""
    return counts.nil_type_uses / counts.nil if counts.nil_type_uses else 1.0


def _label_priors(counts: NameCounts) -> Priors:
    """Return each entity's share of a name's mentions that are not NIL."""
    uses = zip(counts.entities or [], counts.entity_uses or [], strict=True)
    return {entity: count / (counts.uses - counts.nil) for entity, count in uses}
