"""What the features that compare vectors share."""

import numpy as np
from scipy import sparse

from modelling.data.ragged import offsets_of
from modelling.data.vectors import dots, unit
from modelling.linkers.best.averages import centred
from modelling.linkers.best.batch import Batch, EntityVectors, Posterior, once_per_batch

COSINE_SCALE = 4
"""The cosines of a block's candidates differ by a few tenths."""


def similarity_to_block(batch: Batch, posterior: Posterior, vectors: EntityVectors) -> np.ndarray:
    """Return the cosine of each candidate with what its block's other names mean, [candidates].

    A name's vector is the mean of its senses' vectors, weighted by their posterior. The cosine is
    measured against the mean of the block's senses.
    """
    senses = batch.senses
    is_known = vectors.is_known[senses.entity]
    name = senses.name[is_known]
    entity = senses.entity[is_known]

    weights = posterior.of_sense.astype(np.float32)[is_known]
    cells = (weights, entity, offsets_of(name, len(batch.name_block)))  # Senses are sorted by name.
    of_name = sparse.csr_array(cells, (len(batch.name_block), len(vectors.rows))) @ vectors.rows
    of_block = _names_of_blocks(batch) @ of_name
    of_other_names = unit(of_block[batch.name_block] - of_name)

    cosine = np.zeros(len(senses))
    cosine[is_known] = dots(vectors.rows, entity, of_other_names, name)
    return COSINE_SCALE * centred(cosine, senses.block, is_known)[senses.of_candidate]


@once_per_batch
def _names_of_blocks(batch: Batch) -> sparse.csr_array:
    """Return a matrix that has a 1 where a block has a name, [blocks, names]."""
    name_count = len(batch.name_block)
    cells = (np.ones(name_count, np.float32), (batch.name_block, np.arange(name_count)))
    return sparse.csr_array(cells, (batch.block_count, name_count))
