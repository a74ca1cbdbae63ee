"""Documents with their mentions and candidates, as the linkers take them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from kgel_common.arrays import Ints
from modelling.data.columns import positions_in, with_columns
from modelling.data.ragged import offsets_of

FOLDS = 10
"""Without one fold, nine tenths of the labels are left: nearly what a model will have."""
MAX_TOUCHING_GAP = 2
"""Characters: a space with a comma or a bracket."""
PRIOR_SMOOTHING = 1e-9
"""Added to each prior, so that a list whose priors are all 0 shares its probability evenly."""


@dataclass(frozen=True)
class CandidateLists:
    """Every mention's candidates as a ragged array, each list with its highest prior first.

    Each array has the shape [candidates].
    """

    entity_ids: list[str]
    """The distinct entities."""
    mention: Ints
    """The mention that each candidate is for."""
    entity: Ints
    """Each candidate's entity, as an index into `entity_ids`."""
    prior: np.ndarray
    """The probability of the entity, given the mention's name alone."""

    def take(self, which: np.ndarray) -> "CandidateLists":
        """Return the candidates that a mask or an array of indices picks."""
        return CandidateLists(
            self.entity_ids, self.mention[which], self.entity[which], self.prior[which]
        )

    @cached_property
    def shares(self) -> np.ndarray:
        """The priors, scaled to add up to 1 in each list."""
        prior = self.prior + PRIOR_SMOOTHING
        return prior / np.bincount(self.mention, prior)[self.mention]

    def table(self, **columns: np.ndarray | pa.Array) -> pa.Table:
        """Return the candidates as a table of mention_id, entity, prior and further `columns`."""
        entity = pa.array(self.entity_ids, pa.string()).take(self.entity)
        return pa.table(
            {"mention_id": self.mention, "entity": entity, "prior": self.prior, **columns}
        )


@dataclass(frozen=True)
class Corpus:
    """A batch of documents to train on or to link. Its length is its number of mentions."""

    documents: pa.Table
    """doc_id and text."""
    mentions: pa.Table
    """doc_id, start_offset, end_offset, mention, listed and, if labelled, gold and nil_types.

    A mention's id is its row. A document's mentions are together, in the order of the text.
    `listed` says whether its candidates came with it.
    """
    candidates: pa.Table
    """The columns of `modelling.candidates.lists.SCHEMA`; by mention, and then by falling prior."""

    def __len__(self) -> int:
        return len(self.mentions)

    @cached_property
    def document(self) -> Ints:
        """Each mention's row in `documents`, [mentions]."""
        return positions_in(self.mentions["doc_id"], self.documents["doc_id"])

    @cached_property
    def touches_previous(self) -> np.ndarray:
        """Whether at most MAX_TOUCHING_GAP parts each mention from the one before, [mentions]."""
        end_before = np.roll(self.mentions["end_offset"].to_numpy(), 1)
        gap = self.mentions["start_offset"].to_numpy() - end_before
        return (gap <= MAX_TOUCHING_GAP) & (np.diff(self.document, prepend=-1) == 0)

    @cached_property
    def fold(self) -> Ints:
        """Each document's fold, or -1 if it has no mentions, [documents].

        A fold is a run of documents in their file's order, since neighbours often share a source.
        """
        in_order = self.document[np.diff(self.document, prepend=-1) != 0]
        fold = np.full(len(self.documents), -1)
        fold[in_order] = np.arange(len(in_order)) * FOLDS // max(len(in_order), 1)
        return fold

    @cached_property
    def lists(self) -> CandidateLists:
        """The candidates as arrays."""
        entity = pc.dictionary_encode(self.candidates["entity"].combine_chunks())
        return CandidateLists(
            entity_ids=entity.dictionary.to_pylist(),
            mention=np.array(self.candidates["mention_id"], np.int64),
            entity=np.array(entity.indices, np.int64),
            prior=np.array(self.candidates["prior"], np.float64),
        )

    @cached_property
    def likeness(self) -> np.ndarray:
        """How like each candidate's nearest name is to its mention, [candidates]. 1 if listed."""
        return np.array(self.candidates["likeness"].fill_null(1.0), np.float64)

    @cached_property
    def offsets(self) -> Ints:
        """Where each mention's candidates begin in `lists`, [mentions + 1]."""
        return offsets_of(self.lists.mention, len(self))

    @cached_property
    def gold(self) -> Ints:
        """Each mention's gold entity as an index into `lists.entity_ids`, or -1, [mentions]."""
        return positions_in(
            self.mentions["gold"], pa.chunked_array([self.lists.entity_ids], pa.string())
        )

    @cached_property
    def is_gold(self) -> np.ndarray:
        """Whether each candidate is its mention's gold entity, [candidates]."""
        return self.lists.entity == self.gold[self.lists.mention]

    @cached_property
    def is_nil(self) -> np.ndarray:
        """Whether each mention is labelled NIL, [mentions]."""
        return np.array(self.mentions["gold"].is_null(), bool)

    def of_documents(self, is_chosen: np.ndarray) -> "Corpus":
        """Return the part of the corpus whose documents a mask of shape [documents] picks."""
        part = self.of_mentions(is_chosen[self.document])
        return Corpus(self.documents.filter(is_chosen), part.mentions, part.candidates)

    def of_mentions(self, is_kept: np.ndarray) -> "Corpus":
        """Return the same documents, with the mentions that a mask of shape [mentions] picks."""
        candidates = self.candidates.filter(is_kept[self.lists.mention])
        new_id = is_kept.cumsum() - 1
        candidates = with_columns(
            candidates, mention_id=new_id[candidates["mention_id"].to_numpy()]
        )
        return Corpus(self.documents, self.mentions.filter(is_kept), candidates)

    def unlisted(self) -> "Corpus":
        """Return the corpus as it would be had it come with no candidates."""
        mentions = with_columns(self.mentions, listed=np.zeros(len(self), bool))
        return Corpus(self.documents, mentions, self.candidates.slice(0, 0))
