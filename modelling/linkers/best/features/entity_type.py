"""Type agreement: whether the text round a mention calls for a team, a place, a film and so on.

A candidate's kind is read from the words that its title adds to the mention, so it needs no types.
"""

from collections.abc import Sequence

import numpy as np

from kgel_common.arrays import Floats, Ints
from modelling.data.vectors import unit
from modelling.linkers.best.batch.terms import Reading
from modelling.linkers.best.formula import wanted_kind
from modelling.linkers.best.local import Measures
from modelling.training.weights import Weights

TOPICS = 12
SIGNS = "\n(),-."


def surroundings(reading: Reading) -> Floats:
    """For each mention: its words, those beside it and their looks, those near it, and its text."""
    context, words = reading.context, reading.words
    tokens, (low, high) = context.tokens, context.document
    spellings = [*tokens.words, "\n"]
    places = np.stack([context.first - 1, context.after, context.first - 2, context.after + 1], 1)
    inside = (places >= low[:, None]) & (places < high[:, None])
    word = np.append(tokens.word, -1)[np.where(inside, places, -1)]
    used, word = np.unique(word, return_inverse=True)
    spellings = [spellings[at] for at in used]
    looks = [[w[0].isdigit(), w[0].isupper(), *(w == sign for sign in SIGNS)] for w in spellings]
    beside = words.centred(words.find_words(spellings))[word[:, :2]]
    parts = [
        np.array(looks, np.float32)
        .reshape(-1, 2 + len(SIGNS))[word]
        .reshape(len(word), 4 * (2 + len(SIGNS))),
        beside.reshape(len(word), 2 * words.dim),
        reading.vectors(reading.mention),
        reading.near_vectors,
        reading.text_vectors[reading.block],
    ]
    return np.hstack(parts)


def from_kind(reading: Reading, networks: Sequence[Weights], which: Ints | int = 0) -> Measures:
    """Each mention is judged by the network that `which` names."""
    around, mention = surroundings(reading), reading.corpus.lists.mention
    fits = np.zeros(len(mention), np.float32)
    for number, network in enumerate(networks):
        kinds = reading.further_words @ (reading.table @ network["second"].T)
        own = np.vecdot(kinds, wanted_kind(network, around)[mention])
        fits += own * np.broadcast_to(which == number, len(around))[mention]
    return {"kind.fit": fits / 2}


def topics(reading: Reading, seed: int) -> Ints:
    """For each mention, its text's cluster by k-means."""
    texts, random = reading.text_vectors, np.random.default_rng(seed)
    centres = texts[random.permutation(len(texts))[:TOPICS]]
    for _ in range(10):
        nearest = (texts @ centres.T).argmax(axis=1)
        centres = unit(np.eye(len(centres), dtype=np.float32)[nearest].T @ texts)
    return nearest[reading.block]
