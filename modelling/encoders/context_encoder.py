"""A small dual encoder of a mention's context and of an entity, which a wiki's links train.

Each side is a weighted sum of the vectors of its **features**. A context's are the tokens round
the mention, and an entity's are its id, its types and the words of its name. So it learns, for
example, that "beat" comes before a title with "team", and an entity that it never saw has a vector.
"""

from collections.abc import Iterable
from enum import IntEnum
from zlib import crc32

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from kgel_common.arrays import Floats, Ints
from modelling.data.indices import pair_keys, take_or
from modelling.data.ragged import ranks
from modelling.encoders.context import Context
from modelling.knowledge.feature_vectors import FeatureVectors
from modelling.text.normaliser import stems
from modelling.text.tokeniser import is_content, words_of_column


class Kind(IntEnum):
    """What a feature is. Its key is this and a hash of its spelling."""

    WORD = 0
    SECOND_BEFORE = 1
    BEFORE = 2
    AFTER = 3
    SECOND_AFTER = 4
    NAME_WORD = 5
    ENTITY = 6
    TYPE = 7


NO_FEATURE = -1
SLOT_KINDS = np.array([Kind.SECOND_BEFORE, Kind.BEFORE, Kind.AFTER, Kind.SECOND_AFTER])
SLOT_DISTANCES = np.array([-2, -1, 1, 2])
"""The tokens at these distances count with their place, even if they are stop words or signs."""
NEAR_DISTANCES = np.append(np.arange(-14, 0), np.arange(1, 15))
"""Those of about the mention's sentence."""
FAR_DISTANCES = np.append(np.arange(-170, -14, 8), np.arange(22, 171, 8))
"""An even sample of about its paragraph."""
CONTEXT_WEIGHTS = np.repeat(
    [0.5, 0.2, 0.1], [len(SLOT_DISTANCES), len(NEAR_DISTANCES), len(FAR_DISTANCES)]
).astype(np.float32)
"""The weight of each feature of a context, with which the three groups count about equally."""
MAX_NAME_WORDS = 7
MAX_TYPES = 2
"""An entity's further words and types are left out."""


def context_features(context: Context) -> Ints:
    """Return the keys of each mention's features, [mentions, len(CONTEXT_WEIGHTS)]."""
    tokens = context.tokens
    spellings = zip(stems(tokens.words), tokens.words, strict=True)
    hashes = _hashes(stem or sign for stem, sign in spellings)[tokens.word]
    as_words = np.where(tokens.where(is_content), hashes, NO_FEATURE)
    in_slots = take_or(hashes, _positions(context, SLOT_DISTANCES), NO_FEATURE)
    others = _positions(context, np.append(NEAR_DISTANCES, FAR_DISTANCES))
    return np.hstack([_keys(SLOT_KINDS, in_slots), take_or(as_words, others, NO_FEATURE)])


def entity_features(ids: Iterable[str], names: pa.ChunkedArray, types: pa.ChunkedArray) -> Ints:
    """Return the keys of each entity's features, [entities, 1 + MAX_NAME_WORDS + MAX_TYPES]."""
    owner, word, spellings = words_of_column(names)
    name_words = _padded(_hashes(stems(spellings))[word], owner, len(names), MAX_NAME_WORDS)
    type_hashes = _hashes(pc.list_flatten(types).to_pylist())
    type_owner = np.array(pc.list_parent_indices(types), np.int64)
    return np.hstack(
        [
            _keys(Kind.ENTITY, _hashes(ids)[:, None]),
            _keys(Kind.NAME_WORD, name_words),
            _keys(Kind.TYPE, _padded(type_hashes, type_owner, len(names), MAX_TYPES)),
        ]
    )


def entity_weights(rows: Ints) -> Floats:
    """Return the weights of entities' features, given their rows or -1, so that none stands out."""
    is_known = rows >= 0
    return (is_known / np.sqrt(is_known.sum(axis=1, keepdims=True).clip(1))).astype(np.float32)


def context_weights(rows: Ints) -> Floats:
    """Return the weights of contexts' features, given their rows or -1."""
    return CONTEXT_WEIGHTS * (rows >= 0)


def encode_contexts(features: Ints, table: FeatureVectors) -> Floats:
    """Return the vectors of some `context_features`, [mentions, dim]."""
    rows = table.find(features)
    return table.sums(rows, context_weights(rows))


def encode_entities(features: Ints, table: FeatureVectors) -> Floats:
    """Return the vectors of some `entity_features`, [entities, dim]."""
    rows = table.find(features)
    return table.sums(rows, entity_weights(rows))


def _positions(context: Context, distances: Ints) -> Ints:
    """Return the token at each distance from each mention, or -1 beyond its document."""
    before = context.first[:, None] + distances
    position = np.where(distances < 0, before, context.after[:, None] - 1 + distances)
    start, stop = context.document
    return np.where((position >= start[:, None]) & (position < stop[:, None]), position, -1)


def _hashes(spellings: Iterable[str]) -> Ints:
    return np.fromiter(map(crc32, map(str.encode, spellings)), np.int64)


def _keys(kind: Kind | Ints, hashes: Ints) -> Ints:
    return np.where(hashes == NO_FEATURE, NO_FEATURE, pair_keys(np.array(kind, np.int64), hashes))


def _padded(hashes: Ints, owner: Ints, count: int, width: int) -> Ints:
    """Return ragged lists of hashes as a matrix, [count, width], cut or padded."""
    place = ranks(owner)
    fits = place < width
    matrix = np.full((count, width), NO_FEATURE)
    matrix[owner[fits], place[fits]] = hashes[fits]
    return matrix
