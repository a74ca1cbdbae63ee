"""Evidence from how like a candidate is to what the other names of its block are believed to be."""

import numpy as np
from scipy import sparse

from kgel_common.arrays import Floats
from modelling.data.indices import search
from modelling.data.vectors import dots, unit
from modelling.linkers.best.batch.terms import Reading
from modelling.linkers.best.local import Measures, centred


class Coherence:
    def __init__(self, reading: Reading, vectors: dict[str, Floats]) -> None:
        """`vectors` has, by the measure that they give, a row for each profile."""
        self.senses, self.vectors, self.further = reading.senses, vectors, reading.further
        self.known = {
            kind: np.vecdot(rows, rows)[self.senses.profile] > 0 for kind, rows in vectors.items()
        }
        mention, term = reading.corpus.lists.mention[self.further.owner], self.further.term
        block, name = reading.block, reading.name
        keys, self._in_mention = np.unique(mention << 32 | term, return_inverse=True)
        self._in_name, self._in_block = (
            np.unique(group[mention] << 32 | term, return_inverse=True)[1]
            for group in (name, block)
        )
        self._beside = []
        for step in (-1, 1):
            other = np.clip(mention + step, 0, len(block) - 1)
            counts = (block[other] == block[mention]) & (name[other] != name[mention])
            self._beside.append(np.where(counts, search(other << 32 | term, keys), -1))

    def measures(self, belief: np.ndarray, held: np.ndarray) -> Measures:
        return self._shared_terms(belief) | {
            name: self._likeness(name, held) for name in self.vectors
        }

    def _shared_terms(self, belief: np.ndarray) -> Measures:
        """One national cricket team makes another likelier."""
        owner, sizes = self.further.owner, np.maximum(np.diff(self.further.offsets), 1)
        voiced = (belief * self.senses.voice)[owner]
        block, name = (np.bincount(at, voiced)[at] for at in (self._in_block, self._in_name))
        mentions = np.append(np.bincount(self._in_mention, belief[owner]), 0)
        found = {
            "coherence.terms": np.log1p(np.maximum(block - name, 0)),
            "coherence.beside": sum(mentions[at] for at in self._beside),
        }
        return {measure: np.bincount(owner, x, len(belief)) / sizes for measure, x in found.items()}

    def _likeness(self, kind: str, held: np.ndarray) -> np.ndarray:
        senses, vectors, known = self.senses, self.vectors[kind], self.known[kind]
        names = senses.name.max(initial=-1) + 1
        weights = held.astype(np.float32)[known], (senses.name[known], senses.profile[known])
        own = sparse.csr_array(weights, (names, len(vectors))) @ vectors
        block = np.zeros(names, np.int64)
        block[senses.name] = senses.block
        members = np.ones(names, np.float32), (block, np.arange(names))
        totals = sparse.csr_array(members, (block.max(initial=-1) + 1, names)) @ own
        likeness = np.zeros(len(held))
        likeness[known] = dots(
            vectors, senses.profile[known], unit(totals[block] - own), senses.name[known]
        )
        return 4 * centred(likeness, senses.block, known)[senses.of_candidate]
