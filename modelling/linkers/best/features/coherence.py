"""The group `coherence`: how like the candidate is to what the block's other names mean.

One national cricket team in a text, for example, makes another likelier.
"""

import numpy as np

from kgel_common.arrays import Ints
from modelling.data.indices import grouped, pair_keys, search, take_or
from modelling.linkers.best.batch import Batch, Posterior, once_per_batch
from modelling.linkers.best.features.similarity import similarity_to_block


def terms(batch: Batch, posterior: Posterior) -> np.ndarray:
    """Return the log of how many other names have each of its extra terms too, on average."""
    votes = posterior.votes[batch.extra_terms.owner]
    in_block, in_name = _term_groups(batch)
    of_block = np.bincount(in_block, votes)[in_block]
    of_name = np.bincount(in_name, votes)[in_name]
    return _mean_over_terms(batch, np.log1p(np.maximum(of_block - of_name, 0)))


def beside(batch: Batch, posterior: Posterior) -> np.ndarray:
    """Return how likely the mentions just before and after are to have its extra terms too."""
    in_mention, in_previous, in_next = _terms_of_neighbours(batch)
    probability = np.bincount(in_mention, posterior.of_candidate[batch.extra_terms.owner])
    shared = take_or(probability, in_previous, 0) + take_or(probability, in_next, 0)
    return _mean_over_terms(batch, shared)


def title(batch: Batch, posterior: Posterior) -> np.ndarray:
    """Return the cosine of its title's word vector with the mean of the other names' titles."""
    return similarity_to_block(batch, posterior, batch.title_vectors)


def description(batch: Batch, posterior: Posterior) -> np.ndarray:
    """Return the cosine of its description's word vector with the mean of the other names'."""
    return similarity_to_block(batch, posterior, batch.description_vectors)


def _mean_over_terms(batch: Batch, values: np.ndarray) -> np.ndarray:
    """Return the mean value of each candidate's extra terms, or 0 if it has none."""
    return batch.extra_terms.sums(values) / np.maximum(batch.extra_terms.sizes, 1)


@once_per_batch
def _term_groups(batch: Batch) -> tuple[Ints, Ints]:
    """Number each item of `extra_terms` by its block and term, and by its name and term."""
    extra = batch.extra_terms
    mention = batch.candidate_mention[extra.owner]
    by_block = pair_keys(batch.mention_block[mention], extra.term)
    by_name = pair_keys(batch.mention_name[mention], extra.term)
    return grouped(by_block)[1], grouped(by_name)[1]


@once_per_batch
def _terms_of_neighbours(batch: Batch) -> tuple[Ints, Ints, Ints]:
    """Number each item of `extra_terms` by its mention and term.

    Also return the number of the same term in the previous mention and in the next. That is -1 if
    the mention lacks the term, has the same name, or is in another block.
    """
    extra = batch.extra_terms
    mention = batch.candidate_mention[extra.owner]
    keys = pair_keys(mention, extra.term)
    first, in_mention = grouped(keys)
    keys = keys[first]
    mention = mention[first]
    term = extra.term[first]

    def in_neighbour(step: int) -> Ints:
        neighbour = np.clip(mention + step, 0, batch.mention_count - 1)
        is_same_block = batch.mention_block[neighbour] == batch.mention_block[mention]
        is_other_name = batch.mention_name[neighbour] != batch.mention_name[mention]
        number = search(pair_keys(neighbour, term), keys)
        return np.where(is_same_block & is_other_name, number, -1)[in_mention]

    return in_mention, in_neighbour(-1), in_neighbour(1)
