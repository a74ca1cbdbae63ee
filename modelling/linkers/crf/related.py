"""Related entities (KGEL, section 5.6)."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse

from kgel_common.arrays import Floats
from modelling.knowledge.store import KnowledgeStore


def neighbour_means(knowledge: KnowledgeStore, sources: Sequence[str] | None) -> Floats:
    """For each entity vector, the mean of those that share a triple with it (equation 20).

    An entity with no such neighbour gets its own vector, so any blend leaves it as it is.
    """
    vectors = knowledge.entity_vectors
    entities = np.arange(knowledge.entity_count)
    row = vectors.find(knowledge.entities(entities, "entity")["entity"].to_pylist())
    owner, neighbour = knowledge.neighbours(entities, sources)
    usable = (row[owner] >= 0) & (row[neighbour] >= 0)
    cells = np.ones(usable.sum(), np.float32), (row[owner[usable]], row[neighbour[usable]])
    links = sparse.csr_array(cells, shape=(len(vectors.rows),) * 2)
    counts = links.sum(axis=1)[:, None]
    return np.where(counts > 0, links @ vectors.rows / np.maximum(counts, 1), vectors.rows)
