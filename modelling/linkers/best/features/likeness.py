"""The group `likeness`: how the generator found the candidate. All are 0 for a listed one."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from modelling.candidates.by_alias import BY_DEFINITION, BY_SHORT_FORM
from modelling.linkers.best.batch import Batch

LIKENESS_SCALE = 4
"""The likenesses of a list's candidates differ by a few tenths."""


def name(batch: Batch) -> np.ndarray:
    """Return the likeness of its nearest name to the mention or its long form, from 0 down."""
    return LIKENESS_SCALE * (batch.corpus.likeness - 1)


def in_text(batch: Batch) -> np.ndarray:
    """Return whether it was found by a long form or a definition of the mention in the text."""
    ways = pa.array([BY_DEFINITION, BY_SHORT_FORM])
    return np.array(pc.is_in(batch.corpus.candidates["found_by"], ways))
