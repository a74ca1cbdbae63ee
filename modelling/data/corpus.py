"""Documents with their mentions and candidates, as the linkers take them."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from kgel_common.arrays import Ints
from modelling.data.arrays import offsets_of, places, with_columns


@dataclass(frozen=True)
class CandidateLists:
    """Each mention's candidates, end to end, best prior first."""

    names: list[str]
    """The distinct entities."""
    mention: Ints
    entity: Ints
    """A place in `names`."""
    prior: np.ndarray

    def take(self, which: np.ndarray) -> "CandidateLists":
        return CandidateLists(
            self.names, self.mention[which], self.entity[which], self.prior[which]
        )

    @cached_property
    def shares(self) -> np.ndarray:
        """The priors, made to add up to 1 in each list."""
        prior = self.prior + 1e-9
        return prior / np.bincount(self.mention, prior)[self.mention]

    def table(self, **columns: np.ndarray | pa.Array) -> pa.Table:
        entity = pa.array(self.names, pa.string()).take(self.entity)
        return pa.table(
            {"mention_id": self.mention, "entity": entity, "prior": self.prior, **columns}
        )


@dataclass(frozen=True)
class Corpus:
    documents: pa.Table
    """doc_id, text"""
    mentions: pa.Table
    """doc_id, start_offset, end_offset, mention and, if labelled, gold and nil_types.

    A mention's id is its row. A document's mentions are together, in the order of the text.
    """
    candidates: pa.Table
    """mention_id, entity, prior, description; by mention, and then by falling prior."""

    def __len__(self) -> int:
        return len(self.mentions)

    @cached_property
    def document(self) -> Ints:
        """Each mention's row in `documents`."""
        return places(self.mentions["doc_id"], self.documents["doc_id"])

    @cached_property
    def lists(self) -> CandidateLists:
        entity = pc.dictionary_encode(self.candidates["entity"].combine_chunks())
        return CandidateLists(
            names=entity.dictionary.to_pylist(),
            mention=np.array(self.candidates["mention_id"], np.int64),
            entity=np.array(entity.indices, np.int64),
            prior=np.array(self.candidates["prior"], np.float64),
        )

    @cached_property
    def offsets(self) -> Ints:
        """Where each mention's candidates begin in `lists`."""
        return offsets_of(self.lists.mention, len(self))

    @cached_property
    def gold(self) -> Ints:
        """Each mention's gold entity as a place in `lists.names`, or -1."""
        return places(self.mentions["gold"], pa.chunked_array([self.lists.names], pa.string()))

    @cached_property
    def is_gold(self) -> np.ndarray:
        """For each candidate."""
        return self.lists.entity == self.gold[self.lists.mention]

    @cached_property
    def is_nil(self) -> np.ndarray:
        """Whether each mention is labelled NIL."""
        return np.array(self.mentions["gold"].is_null(), bool)

    def of_documents(self, chosen: np.ndarray) -> "Corpus":
        """The part with the documents that `chosen` marks."""
        kept = chosen[self.document]
        candidates = self.candidates.filter(kept[self.lists.mention])
        number = (kept.cumsum() - 1)[candidates["mention_id"].to_numpy()]
        candidates = with_columns(candidates, mention_id=number)
        return Corpus(self.documents.filter(chosen), self.mentions.filter(kept), candidates)


def runs(values: Ints) -> list[range]:
    """The stretches over which `values` stays the same."""
    edges = np.flatnonzero(np.diff(values, prepend=-1, append=-1)).tolist()
    return [range(start, stop) for start, stop in pairwise(edges)]
