"""Evidence for a candidate from its own mention and the text around it.

More of any measure is better, and what is missing counts as 0. So a model with positive weights
cannot learn that an odd candidate, or a described one, tends to be right.
"""

import numpy as np
import pyarrow.compute as pc

from kgel_common.arrays import Floats, Ints
from modelling.data.arrays import places
from modelling.data.corpus import CandidateLists
from modelling.data.ragged import maxima, ranks
from modelling.data.vectors import dots
from modelling.linkers.best.batch.bags import capitals
from modelling.linkers.best.batch.terms import RAREST, Reading
from modelling.text.normaliser import normalise_column

Measures = dict[str, np.ndarray]
"""By `kind.measure`, a number for each candidate."""
LEAST_PRIOR = 1e-4
SHORT_TEXT = 40
"""Terms."""


def from_prior(lists: CandidateLists) -> Measures:
    mention, share = lists.mention, lists.shares
    rank = ranks(mention, -share)
    tied = np.flatnonzero((np.diff(share, prepend=0) != 0) | (rank == 0))
    rank = np.repeat(rank[tied], np.diff(tied, append=len(rank)))
    return {
        "prior.log": np.log(share + LEAST_PRIOR) / 4,
        "prior.share": share,
        "prior.rank": -np.log1p(rank),
        "prior.first": rank == 0,
    }


def from_name(reading: Reading) -> Measures:
    mention, profile = reading.corpus.lists.mention, reading.profiles.of_candidate
    spelt, whole, short = map(
        normalise_column, (reading.spelt, reading.titles, reading.short_titles)
    )
    initials = capitals(reading.short_titles)
    same = {
        name: places(titles, spelt)[profile] == places(spelt, spelt)[mention]
        for name, titles in (("whole", whole), ("short", short), ("initials", initials))
    }
    count = len(mention)
    owner, at = reading.mention.spread(mention)
    in_title = reading.title.has(profile[owner], reading.mention.term[at])
    covered = _mean(in_title, owner, count)
    owner, at = reading.short_title.spread(profile)
    in_mention = reading.mention.has(mention[owner], reading.short_title.term[at])
    return {
        "name.whole": same["whole"],
        "name.short": same["short"] | same["whole"],
        "name.covered": np.maximum(covered, same["initials"]),
        "name.covering": np.maximum(_mean(in_mention, owner, count), same["initials"]),
    }


def resemblance(reading: Reading, covered: np.ndarray) -> np.ndarray:
    """For each mention, whether any candidate goes by its name at all.

    One from the aliases does. A bare id, such as Q90, cannot be judged, so it may.
    """
    mention, profile = reading.corpus.lists.mention, reading.profiles.of_candidate
    owner, at = reading.mention.spread(mention)
    in_description = reading.description.has(profile[owner], reading.mention.term[at])
    is_bare = np.array(pc.match_substring_regex(reading.titles, r"^\S*\d\S*$"))
    fit = np.maximum(
        np.maximum(covered, is_bare[profile]), _mean(in_description, owner, len(mention))
    )
    listed = np.array(reading.corpus.mentions["listed"])
    return np.where(listed, maxima(fit, mention, len(listed), floor=0.0), 1.0)


def from_title(reading: Reading) -> Measures:
    """By the title's words that the mention lacks. A long text holds more of them by chance."""
    mention = reading.corpus.lists.mention
    owner, term, count = reading.further.owner, reading.further.term, len(mention)
    block, weight = reading.block[mention[owner]], reading.weight[term] / RAREST
    chance = np.log(np.maximum(np.diff(reading.text.offsets) / SHORT_TEXT, 1))[block] / RAREST
    in_text, is_near = reading.text.has(block, term), reading.near.has(mention[owner], term)
    found, missing, near, surprise = (
        np.bincount(owner, values, count)
        for values in (
            weight * in_text,
            weight * ~in_text,
            weight * is_near,
            np.maximum(weight - chance, 0) * in_text,
        )
    )
    return {
        "title.found": surprise,
        "title.whole": np.sqrt(surprise) * found / np.maximum(found + missing, 1e-6),
        "title.missing": -np.sqrt(missing),
        "title.near": near,
    }


def from_description(reading: Reading, descriptions: Floats) -> Measures:
    """How much better it fits than the other descriptions in its block do."""
    mention, profile = reading.corpus.lists.mention, reading.profiles.of_candidate
    block, bags = reading.block[mention], reading.description
    sizes = np.diff(bags.offsets)[profile]
    owner, at = bags.spread(profile)
    in_text = reading.text.has(block[owner], bags.term[at])
    owner, term = owner[in_text], bags.term[at[in_text]]
    weight = reading.weight[term] / RAREST * ~reading.mention.has(mention[owner], term)
    is_near = reading.near.has(mention[owner], term)
    measures = {
        "description.found": 2 * np.bincount(owner, weight, len(mention)) / np.sqrt(sizes + 4),
        "description.near": 4
        * np.bincount(owner, weight * is_near, len(mention))
        / np.sqrt(sizes + 4),
        "description.like_text": 4 * dots(descriptions, profile, reading.text_vectors, block),
    }
    return {name: centred(values, block, sizes > 0) for name, values in measures.items()}


def centred(values: np.ndarray, group: Ints, known: np.ndarray) -> np.ndarray:
    """Less the mean of the known values in its group, and 0 where it is unknown."""
    means = _mean(values[known], group[known], group.max(initial=-1) + 1)
    return (values - means[group]) * known


def _mean(values: np.ndarray, owner: Ints, count: int) -> np.ndarray:
    return np.bincount(owner, values, count) / np.maximum(np.bincount(owner, minlength=count), 1)
