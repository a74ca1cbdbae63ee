"""The group `encoder`: what an encoder that a wiki's links have trained makes of the candidate."""

import numpy as np

from modelling.data.vectors import dots
from modelling.encoders.context_encoder import (
    context_features,
    encode_contexts,
    encode_entities,
    entity_features,
)
from modelling.linkers.best.batch import Batch


def fit(batch: Batch) -> np.ndarray:
    """Return the log odds that the context encoder adds to the candidate's prior."""
    table = batch.knowledge.encoder
    stored = batch.knowledge.entities(batch.entities.rows, "entity", "types")
    ids = stored["entity"].fill_null("").to_pylist()
    offered = encode_entities(entity_features(ids, batch.titles, stored["types"]), table)
    wanted = encode_contexts(context_features(batch.context), table)
    return dots(offered, batch.candidate_entity, wanted, batch.candidate_mention)
