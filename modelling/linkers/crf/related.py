"""Related entities: the vectors of an entity's neighbours in the graph (KGEL, section 5.6)."""

from collections.abc import Sequence

import numpy as np

from kgel_common.arrays import Floats, Ints
from modelling.knowledge.store import KnowledgeStore


def neighbour_means(
    knowledge: KnowledgeStore, store_rows: Ints, vector_rows: Ints, sources: Sequence[str] | None
) -> Floats:
    """Return the mean vector of each entity's neighbours (equation 20), [entities, dim].

    The entities are given by their rows in the store and in its entity vectors. One that has no
    vector, or no neighbour with a vector, gets its own, so that any blend leaves it as it is.
    """
    vectors = knowledge.entity_vectors
    owner, neighbour = knowledge.neighbours(store_rows, sources)
    distinct, index = np.unique(neighbour, return_inverse=True)
    ids = knowledge.entities(distinct, "entity")["entity"].to_pylist()
    neighbour_rows = vectors.find(ids)[index]

    is_usable = (vector_rows[owner] >= 0) & (neighbour_rows >= 0)
    sums = vectors.sums(owner[is_usable], neighbour_rows[is_usable], len(store_rows))
    counts = np.bincount(owner[is_usable], minlength=len(store_rows)).astype(np.float32)[:, None]
    return np.where(counts > 0, sums / np.maximum(counts, 1), vectors.take(vector_rows))
