"""Candidates from the aliases that mean what a name does, however they are spelt."""

from typing import Any

import numpy as np

from kgel_common.arrays import Floats, Ints
from modelling.candidates.by_likeness import MIN_LIKENESS, LikenessGenerator, Match
from modelling.candidates.likeness import likenesses
from modelling.data.columns import to_matrix
from modelling.data.vectors import dots
from modelling.encoders.name_encoder import NameEncoder
from modelling.knowledge.store import KnowledgeStore

NEAREST_ALIASES = 40
"""So many aliases are taken for a name. One entity often has a dozen of them."""
COSINE_SHARE = 0.6
"""Of a likeness. The rest is by the names' words, since an encoder overlooks one that is rare.
With less, a name with a synonym for one of two words would be too unlike to link in plain text."""
COSINES_AT_ONCE = 1 << 23
"""Bounds the memory of a search, to about 100 MB."""


class EncoderGenerator(LikenessGenerator):
    """Also finds aliases by a name encoder, whose cosine is part of every likeness."""

    def __init__(self, config: Any, knowledge: KnowledgeStore) -> None:
        super().__init__(config, knowledge)
        tables = knowledge.name_encoder()
        self._encoder = NameEncoder(tables.parts, tables.features)
        self._aliases = tables.vectors["name"].to_pylist()
        self._row_of = {alias: row for row, alias in enumerate(self._aliases)}
        self._vectors = to_matrix(tables.vectors["vector"])

    def matches(self, names: list[str]) -> list[Match]:
        """Return the aliases that are near each name, by the encoder or by their spelling."""
        if not names:
            return []
        vectors = self._encoder.encode(names)
        number_of = {name: number for number, name in enumerate(names)}
        by_spelling = super().matches(names)
        spelt_query = np.array([number_of[match.name] for match in by_spelling], np.int64)
        spelt_row = np.array([self._row_of[match.alias] for match in by_spelling], np.int64)
        query, row = nearest(vectors, self._vectors, NEAREST_ALIASES)

        found = [np.append(spelt_query, query), np.append(spelt_row, row)]
        (query, row), pair = np.unique(found, axis=1, return_inverse=True)
        cosines = dots(vectors, query, self._vectors, row).clip(max=1)
        mentions = [names[number] for number in query.tolist()]
        aliases = [self._aliases[number] for number in row.tolist()]
        by_words = likenesses(mentions, aliases, cosines, self.knowledge)
        np.maximum.at(by_words, pair[: len(by_spelling)], [match.likeness for match in by_spelling])
        likeness = COSINE_SHARE * cosines + (1 - COSINE_SHARE) * by_words
        matches = map(Match, mentions, aliases, likeness.tolist())
        return [match for match in matches if match.likeness >= MIN_LIKENESS]


def nearest(queries: Floats, vectors: Floats, count: int) -> tuple[Ints, Ints]:
    """Return the index of a query and a row, for the `count` nearest `vectors` of each query."""
    count = min(count, len(vectors))
    rows = np.empty((len(queries), count), np.int64)
    size = max(COSINES_AT_ONCE // len(vectors), 1)
    for start in range(0, len(queries), size):
        cosines = queries[start : start + size] @ vectors.T
        rows[start : start + size] = np.argpartition(cosines, -count)[:, -count:]
    return np.repeat(np.arange(len(queries)), count), rows.ravel()
