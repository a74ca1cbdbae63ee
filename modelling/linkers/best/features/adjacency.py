"""Compare a candidate's vector with those of the mentions beside its own."""

import numpy as np
from scipy import sparse

from modelling.data.vectors import dots, unit
from modelling.linkers.best.averages import centred
from modelling.linkers.best.batch import ADJACENT_MENTIONS, Batch, EntityVectors, Posterior
from modelling.linkers.best.features.similarity import COSINE_SCALE


def similarity_to_adjacent(
    batch: Batch, posterior: Posterior, vectors: EntityVectors
) -> np.ndarray:
    """Return each candidate's cosine with what the adjacent mentions mean, [candidates]."""
    entity = batch.candidate_entity
    cells = (posterior.of_candidate.astype(np.float32), entity, batch.corpus.offsets)
    of_mention = sparse.csr_array(cells, (batch.mention_count, len(vectors.rows))) @ vectors.rows

    of_adjacent = np.zeros_like(of_mention)
    for gap in range(1, ADJACENT_MENTIONS + 1):
        is_same_block = batch.mention_block[gap:] == batch.mention_block[:-gap]
        is_other_name = batch.mention_name[gap:] != batch.mention_name[:-gap]
        weight = np.where(is_same_block & is_other_name, np.float32(1 / gap), 0)[:, None]
        of_adjacent[gap:] += weight * of_mention[:-gap]
        of_adjacent[:-gap] += weight * of_mention[gap:]

    cosine = dots(vectors.rows, entity, unit(of_adjacent), batch.candidate_mention)
    return COSINE_SCALE * centred(cosine, batch.candidate_block, vectors.is_known[entity])
