"""Senses: the candidates of a batch, with the repeated mentions of a name counted once."""

from dataclasses import dataclass

import numpy as np

from kgel_common.arrays import Ints
from modelling.data.corpus import CandidateLists
from modelling.data.indices import grouped, pair_keys
from modelling.knowledge.descriptions import CandidateEntities


@dataclass(frozen=True)
class Senses:
    """A sense is one entity under one name. Each array is [senses] unless it says otherwise."""

    mention: Ints
    """The first mention that has the sense."""
    name: Ints
    block: Ints
    entity: Ints
    """Its index in the batch's `entities`, where an entity with two descriptions counts twice."""
    identity: Ints
    """A number for the entity's id, whatever description it came with."""
    of_candidate: Ints
    """Each candidate's sense, [candidates]."""
    candidate_weight: np.ndarray
    """One over the number of mentions that have the candidate's name, [candidates]."""

    @classmethod
    def of(
        cls,
        lists: CandidateLists,
        mention_name: Ints,
        name_block: Ints,
        entities: CandidateEntities,
    ) -> "Senses":
        """Group the candidates by name and entity."""
        candidate_name = mention_name[lists.mention]
        keys = pair_keys(candidate_name, lists.entity)
        first, of_candidate = grouped(keys)
        return cls(
            mention=lists.mention[first],
            name=candidate_name[first],
            block=name_block[candidate_name[first]],
            entity=entities.of_candidate[first],
            identity=lists.entity[first],
            of_candidate=of_candidate,
            candidate_weight=1 / np.bincount(mention_name)[candidate_name],
        )

    def __len__(self) -> int:
        return len(self.name)
