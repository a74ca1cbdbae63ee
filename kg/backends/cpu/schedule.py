"""Share an epoch among threads so that no two ever hold the same entity.

Rows that two cores both write must travel between their caches, which costs more than the
arithmetic. So each epoch the entities are partitioned anew, into two partitions per thread, and
the partitions meet as in a round-robin tournament. In a round, a thread has one pair of them: it
trains on the triples inside the pair, with negatives from the pair. Nothing races, so a seed and
a thread count fix the result.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from kg.config import TransEConfig
from kg.graph import HEAD, TAIL
from kgel_common.arrays import Ints

MAX_BATCHES_PER_SHARD = 32
"""The most batches that threads train before they average what they learnt about relations."""
MIN_BATCHES_PER_ROUND = 2
"""With fewer for each thread, too many of the batches would be partly empty."""
MIN_ENTITIES_PER_THREAD = 256
"""With fewer, a thread has too narrow a choice of negatives."""


@dataclass(frozen=True)
class Shard:
    """One thread's work between two averagings of the relations."""

    rows: Ints
    """`[count]`: rows of the triples, in the order to train them."""
    samples: Ints
    """`[steps, chunks, negatives]`: the entities that serve as negatives."""
    corrupt_tails: bool
    """Whether the first step corrupts tails. Heads and tails then take turns."""


def useful_threads(config: TransEConfig, entities: int, triples: int, cores: int) -> int:
    """Return the most threads that leave each one whole batches and enough negatives."""
    for threads in range(cores, 1, -1):
        batches = MIN_BATCHES_PER_ROUND * threads * _round_count(threads)
        if triples >= batches * config.batch_size and entities >= MIN_ENTITIES_PER_THREAD * threads:
            return threads
    return 1


def shards(
    triples: Ints, entities: int, config: TransEConfig, threads: int, seed: int
) -> Iterator[list[Shard]]:
    """Yield an epoch as lists of shards. Those in one list share no entity, and can run at once."""
    random = np.random.default_rng(seed)
    partition_of = _partition(triples, entities, 2 * threads, random)
    thread_of, round_of = _tournament(threads)
    buckets = _buckets(triples, partition_of, thread_of, round_of, random)

    for number, thread_of_partition in enumerate(thread_of):
        round_buckets = buckets[number * threads : (number + 1) * threads]
        shuffled = [random.permutation(bucket) for bucket in round_buckets]
        thread_of_entity = thread_of_partition[partition_of]
        pools = [np.flatnonzero(thread_of_entity == thread) for thread in range(threads)]
        longest = max(len(rows) for rows in shuffled)
        pieces = max(math.ceil(longest / (MAX_BATCHES_PER_SHARD * config.batch_size)), 1)
        pieces_by_thread = [np.array_split(rows, pieces) for rows in shuffled]
        for rows_by_thread in zip(*pieces_by_thread, strict=True):
            yield [
                _shard(rows, pool, config, random)
                for rows, pool in zip(rows_by_thread, pools, strict=True)
                if len(rows)
            ]


def _shard(rows: Ints, pool: Ints, config: TransEConfig, random: np.random.Generator) -> Shard:
    """Return a shard of these rows, with negatives that are drawn from `pool`."""
    samples = random.choice(pool, config.sample_shape(len(rows)))
    return Shard(rows, samples, corrupt_tails=bool(random.integers(2)))


def _round_count(threads: int) -> int:
    """Return how many rounds it takes for each partition to meet every other."""
    return 2 * threads - 1


def _partition(
    triples: Ints, entities: int, partitions: int, random: np.random.Generator
) -> np.ndarray:
    """Return a random partition for each entity. Dealing by degree keeps their work even."""
    degree = sum(np.bincount(triples[:, end], minlength=entities) for end in (HEAD, TAIL))
    deals = np.tile(np.arange(partitions, dtype=np.int16), (math.ceil(entities / partitions), 1))
    busiest_first = np.argsort(-degree, kind="stable")
    partition_of = np.empty(entities, np.int16)
    partition_of[busiest_first] = random.permuted(deals, axis=1).ravel()[:entities]
    return partition_of


def _tournament(threads: int) -> tuple[np.ndarray, np.ndarray]:
    """Return who holds each partition, `[rounds, partitions]`, and in which round each two meet.

    This is the circle method: the last partition stays with thread 0, and the others rotate.
    """
    rounds = _round_count(threads)
    partitions = 2 * threads
    thread_of = np.zeros((rounds, partitions), np.int16)
    round_of = np.zeros((partitions, partitions), np.int16)
    for number in range(rounds):
        for thread in range(threads):
            first = (number + thread) % rounds
            second = (number - thread) % rounds if thread else partitions - 1
            thread_of[number, [first, second]] = thread
            round_of[first, second] = round_of[second, first] = number
    return thread_of, round_of


def _buckets(
    triples: Ints,
    partition_of: np.ndarray,
    thread_of: np.ndarray,
    round_of: np.ndarray,
    random: np.random.Generator,
) -> list[Ints]:
    """Return the rows of the triples for each round and thread, at `round * threads + thread`."""
    rounds, partitions = thread_of.shape
    threads = partitions // 2
    heads = partition_of[triples[:, HEAD]]
    tails = partition_of[triples[:, TAIL]]
    any_round = random.integers(rounds, size=len(triples), dtype=np.int16)
    triple_rounds = np.where(heads == tails, any_round, round_of[heads, tails])
    # numpy sorts 16-bit integers by radix, in linear time.
    bucket_of = (triple_rounds * threads + thread_of[triple_rounds, heads]).astype(np.uint16)
    ends = np.bincount(bucket_of, minlength=rounds * threads).cumsum()
    return np.split(np.argsort(bucket_of, kind="stable"), ends[:-1])
