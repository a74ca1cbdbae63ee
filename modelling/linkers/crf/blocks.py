"""What the network takes: a block of mentions that are decided together, as tensors.

Shapes name a block's `mentions`, their `candidates`, and its distinct `entities` and `words`.

Ment-Norm adds a padding mention with one candidate, which draws the attention of mentions that
have no related neighbour. It comes last, and a shape counts it only where it says `all`.
"""

from dataclasses import dataclass

from torch import Tensor

from kgel_common.arrays import Ints


@dataclass(frozen=True)
class SharedVectors:
    """The vectors that several blocks use, once each, on the device."""

    word_rows: Ints
    """The sorted rows of the store's word vectors that `words` has."""
    words: Tensor
    """[word_rows, dim]"""
    entity_rows: Ints
    """The sorted rows of the store's entity vectors that `entities` has."""
    entities: Tensor
    """[entity_rows, dim]"""
    neighbours: Tensor | None
    """The mean of each entity's neighbours, if related entities are used, [entity_rows, dim]."""


@dataclass(frozen=True)
class Block:
    """Some mentions of one document, with their candidates as a ragged array."""

    candidates: Ints
    """Each candidate's index in the corpus's lists, [candidates]."""
    offsets: Tensor
    """Where each mention's candidates begin, [all mentions + 1]."""
    owner: Tensor
    """Each candidate's mention, [all candidates]."""
    entity: Tensor
    """Each candidate's index in `entities`, [all candidates]. The padding's is one past the end."""
    slots: Tensor
    """Each mention's candidates, padded with its first, [mentions, longest list]."""
    is_filled: Tensor
    """Which of the `slots` are not padding."""
    log_prior: Tensor
    """[candidates]"""
    context: Tensor
    """The words around each mention, as indices in `words`, [mentions, window]."""
    has_word: Tensor
    """Which places of `context` are not padding."""
    surroundings: Tensor
    """The mean vectors before, in and after each mention, [mentions, 3 * mention dim]."""
    graph_scores: Tensor | None
    """For KGEL, the KG score of each pair, [all candidates, all candidates]."""
    gold: Tensor | None
    """In training, each mention's right candidate, [mentions]."""
    vectors: SharedVectors
    entities: Tensor
    """The block's distinct entities, as indices in `vectors.entities`."""
    words: Tensor
    """The block's distinct words, as indices in `vectors.words`."""

    def word_vectors(self) -> Tensor:
        """Return the vectors of the block's words, [words, dim]."""
        return self.vectors.words.index_select(0, self.words)

    def entity_vectors(self) -> Tensor:
        """Return the vectors of the block's entities, [entities, dim]."""
        return self.vectors.entities.index_select(0, self.entities)

    def neighbour_vectors(self) -> Tensor:
        """Return the mean vector of each entity's neighbours, [entities, dim]."""
        assert self.vectors.neighbours is not None
        return self.vectors.neighbours.index_select(0, self.entities)
