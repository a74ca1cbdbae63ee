"""Rank a mention's candidates, and join lists that were found in different ways."""

from collections.abc import Iterable, Sequence
from operator import attrgetter

from modelling.candidates.interface import Candidate

MAX_CANDIDATES = 400
"""Bounds the time that a name of very many meanings takes to link."""


def ranked(candidates: Iterable[Candidate]) -> list[Candidate]:
    """Return the likeliest candidates by falling prior."""
    by_entity = sorted(candidates, key=attrgetter("entity"))  # That order decides a tie.
    return sorted(by_entity, key=attrgetter("prior"), reverse=True)[:MAX_CANDIDATES]


def blended(own: list[Candidate], others: Sequence[Candidate], share: float) -> list[Candidate]:
    """Return a ranked list in which `others` have this share of the prior, or all if it is alone.

    An entity that was found twice is described by the likelier find, or else by the earlier.
    """
    if not others:
        return own
    scale = (share if own else 1.0) / (sum(one.prior for one in others) or 1.0)
    joined = {one.entity: Candidate(one.entity, one.prior * (1 - share), *one[2:]) for one in own}
    for other in others:
        earlier = joined.get(other.entity)
        prior = min(other.prior * scale + (earlier.prior if earlier else 0.0), 1.0)
        best = earlier if earlier and earlier.likeness >= other.likeness else other
        joined[other.entity] = Candidate(other.entity, prior, *best[2:])
    return ranked(joined.values())
