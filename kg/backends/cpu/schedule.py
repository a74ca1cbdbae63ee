"""Share an epoch among threads so that no two ever hold the same entity.

Rows that two cores both write must travel between their caches, which costs more than the
arithmetic. So the entities are dealt anew each epoch into two parts per thread, and the parts
meet as in a round-robin tournament. In a round, a thread has one pair of parts: it trains on
the triples inside the pair, with negatives from the pair. Nothing races, so a seed and a
thread count fix the result.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from kg.config import TransEConfig
from kgel_common.arrays import Ints

BATCHES_APART = 32
"""The most batches that threads train before they pool what they learnt about relations."""


@dataclass(frozen=True)
class Share:
    """One thread's work between two meetings."""

    picks: Ints
    """Rows of the triples, in the order to train them."""
    samples: Ints
    """Negatives, by step and chunk."""
    tails: bool
    """Whether the first step corrupts tails. Steps then take turns."""


def useful_threads(config: TransEConfig, entities: int, triples: int, cores: int) -> int:
    """As many threads as leave each one whole batches, and a fair choice of negatives."""
    return max(
        threads
        for threads in range(1, cores + 1)
        if threads == 1
        or (
            triples >= 2 * config.batch_size * threads * (2 * threads - 1)
            and entities >= 256 * threads
        )
    )


def shares(
    triples: Ints, entities: int, config: TransEConfig, threads: int, seed: int
) -> Iterator[list[Share]]:
    """An epoch as a series of lists. The shares in a list touch different entities."""
    random = np.random.default_rng(seed)
    part = _deal(triples, entities, 2 * threads, random)
    thread_of, round_of = _tournament(threads)

    heads, tails = part[triples[:, 0]], part[triples[:, 2]]
    any_round = random.integers(len(thread_of), size=len(triples), dtype=np.int16)
    rounds = np.where(heads == tails, any_round, round_of[heads, tails])
    slots = (rounds * threads + thread_of[rounds, heads]).astype(np.uint16)
    ends = np.bincount(slots, minlength=len(thread_of) * threads).cumsum()
    buckets = np.split(np.argsort(slots, kind="stable"), ends[:-1])

    for number, holder in enumerate(thread_of):
        mine = [random.permutation(b) for b in buckets[number * threads : (number + 1) * threads]]
        pools = [np.flatnonzero(holder[part] == thread) for thread in range(threads)]
        pieces = -(-max(map(len, mine)) // (BATCHES_APART * config.batch_size))
        for together in zip(*(np.array_split(picks, pieces or 1) for picks in mine), strict=True):
            yield [
                Share(
                    picks=picks,
                    samples=random.choice(pool, config.sample_shape(len(picks))),
                    tails=bool(random.integers(2)),
                )
                for picks, pool in zip(together, pools, strict=True)
                if len(picks)
            ]


def _deal(triples: Ints, entities: int, parts: int, random: np.random.Generator) -> np.ndarray:
    """A random part for each entity. Dealing the busiest first keeps the parts' work even."""
    degree = sum(np.bincount(triples[:, end], minlength=entities) for end in (0, 2))
    hands = np.tile(np.arange(parts, dtype=np.int16), (-(-entities // parts), 1))
    part = np.empty(entities, np.int16)
    part[np.argsort(-degree, kind="stable")] = random.permuted(hands, axis=1).ravel()[:entities]
    return part


def _tournament(threads: int) -> tuple[np.ndarray, np.ndarray]:
    """Who holds each part in each round, and the round in which each two parts meet."""
    rounds = 2 * threads - 1
    thread_of = np.zeros((rounds, rounds + 1), np.int16)
    round_of = np.zeros((rounds + 1, rounds + 1), np.int16)
    for number in range(rounds):
        for thread in range(threads):
            a, b = (number + thread) % rounds, (number - thread) % rounds if thread else rounds
            thread_of[number, [a, b]] = thread
            round_of[a, b] = round_of[b, a] = number
    return thread_of, round_of
