"""The inputs that only the NIL classifier has. Each returns a number for each mention."""

import numpy as np
import pyarrow.compute as pc

from modelling.data.ragged import ranks
from modelling.data.vectors import dots
from modelling.linkers.best.batch import Batch, Posterior, once_per_batch
from modelling.linkers.best.features.name import covered
from modelling.linkers.best.features.prior import LOG_PRIOR_SCALE

CANDIDATE_COUNT_SCALE = 2
"""Brings the log of a list's length, which is seldom over 50, to between 0 and 2."""
BARE_ID = r"^\S*\d\S*$"
"""A title of one word with a digit, such as Q90. It says nothing of what the entity is called."""


def top_posterior(batch: Batch, posterior: Posterior) -> np.ndarray:
    """Return the highest posterior in the mention's list."""
    return batch.max_by_mention(posterior.of_candidate)


def runner_up(batch: Batch, posterior: Posterior) -> np.ndarray:
    """Return the second highest posterior in the mention's list."""
    is_top = ranks(batch.candidate_mention, -posterior.of_candidate) == 0
    return batch.max_by_mention(posterior.of_candidate * ~is_top)


def top_popularity(batch: Batch, posterior: Posterior) -> np.ndarray:
    """Return the log of the popularity that the mention's entity is expected to have."""
    logs = np.log(batch.knowledge.popularity(batch.entities.rows))[batch.candidate_entity]
    return batch.sum_by_mention(posterior.of_candidate * logs) / LOG_PRIOR_SCALE


def top_degree(batch: Batch, posterior: Posterior) -> np.ndarray:
    """Return the log of the number of edges that the mention's entity is expected to have."""
    subgraph = batch.subgraph
    logs = np.log1p(subgraph.degree * subgraph.is_known)[batch.senses.of_candidate]
    return batch.sum_by_mention(posterior.of_candidate * logs) / LOG_PRIOR_SCALE


def candidate_count(batch: Batch) -> np.ndarray:
    """Return the log of the number of the mention's candidates."""
    return np.log1p(np.diff(batch.corpus.offsets)) / CANDIDATE_COUNT_SCALE


@once_per_batch
def name_match(batch: Batch) -> np.ndarray:
    """Return the largest share of the mention's terms in any candidate's title or description.

    A candidate that was found by its alias matches in full, and so does one with a bare id. So does
    a mention with no terms.
    """
    terms = batch.terms
    entity = batch.candidate_entity
    in_description = terms.mention.share_in(batch.candidate_mention, terms.description, entity)
    has_bare_id = np.array(pc.match_substring_regex(batch.titles, BARE_ID))[entity]
    match = np.maximum.reduce([covered(batch), in_description, has_bare_id])
    can_differ = np.array(batch.corpus.mentions["listed"], bool) & (terms.mention.sizes > 0)
    return np.where(can_differ, batch.max_by_mention(match), 1.0)


def any_name_match(batch: Batch) -> np.ndarray:
    """Return whether `name_match` is above 0."""
    return name_match(batch) > 0


def names_another(batch: Batch) -> np.ndarray:
    """Return whether `name_match` is 0, though the mention is the very name of some entity."""
    is_another = ~any_name_match(batch)
    if not batch.knowledge.has("names"):
        return np.zeros_like(is_another)
    spellings = batch.knowledge.spellings(batch.mention_keys.filter(is_another).to_pylist())
    is_another[is_another] = [any(prior is None for _, _, prior in of_key) for of_key in spellings]
    return is_another


def like_name(batch: Batch) -> np.ndarray:
    """Return the highest cosine between the word vectors of the mention and of a title."""
    mentions = batch.terms.vectors(batch.terms.mention)
    titles = batch.title_vectors.rows
    return batch.max_by_mention(
        dots(titles, batch.candidate_entity, mentions, batch.candidate_mention)
    )
