"""All the evidence on a corpus, ready to be weighed round after round."""

from collections.abc import Collection

import numpy as np
import pyarrow.compute as pc

from modelling.data.ragged import maxima
from modelling.linkers.best import local
from modelling.linkers.best.batch.terms import Reading
from modelling.linkers.best.features.coherence import Coherence
from modelling.linkers.best.features.coreference import Coreference
from modelling.linkers.best.features.graph import Graph
from modelling.linkers.best.formula import Evidence


class Case:
    def __init__(
        self, reading: Reading, kinds: local.Measures, graph: Graph, without: Collection[str]
    ) -> None:
        self.corpus, self.without = corpus, _ = reading.corpus, without
        self.senses, self.block, self.graph = reading.senses, reading.block, graph
        vectors = {"coherence.title": reading.vectors(reading.title), "transe.block": graph.vectors}
        self.local = local.from_prior(corpus.lists) | local.from_name(reading)
        self.local |= kinds | local.from_title(reading)
        if "description" not in without:
            vectors["coherence.description"] = reading.vectors(reading.description)
            self.local |= local.from_description(reading, vectors["coherence.description"])
        self.resemblance = local.resemblance(reading, self.local["name.covered"])
        self.local = {name: values.astype(np.float32) for name, values in self.local.items()}
        self.joint = graph, Coreference(reading), Coherence(reading, vectors)

        names = np.bincount(self.block, 1 / np.bincount(reading.name)[reading.name])
        self.others = names[self.block] - 1
        self.situation = [
            maxima(corpus.lists.shares, corpus.lists.mention, len(corpus), floor=0.0),
            np.minimum(np.diff(reading.mention.offsets), 3) / 2,
            np.array(pc.utf8_is_upper(reading.spelt)),
            np.log1p(self.others) / 2,
            _says_more_than_order(reading),
            np.log1p(np.diff(reading.text.offsets))[self.block] / 4,
        ]

    def evidence(self, belief: np.ndarray) -> Evidence:
        """A name has one voice in its block, however often it is used."""
        held, measures = self.senses.held(belief), dict(self.local)
        for source in self.joint:
            measures |= source.measures(belief, held)
        names = [name for name in measures if name.partition(".")[0] not in self.without]
        situation = np.array([*self.situation, *self._reach(held)], np.float32).T
        columns = np.array([measures[name] for name in names], np.float32)
        return Evidence(names, columns.T, situation, self.resemblance, self.corpus.lists.mention)

    def _reach(self, held: np.ndarray) -> list[np.ndarray]:
        """How much the graph has to say of each mention and its block. Absent is not unlinked."""
        block, mention = self.block, self.corpus.lists.mention
        most = maxima(self.graph.support("any", held), mention, len(block), floor=0.0)
        shares = np.minimum(most, 1), most / np.maximum(self.others, 1)
        return [
            np.log1p(most),
            *((np.bincount(block, x) / np.bincount(block))[block] for x in shares),
        ]


def _says_more_than_order(reading: Reading) -> np.ndarray:
    """For each mention's block: 0 if its priors are a power of the rank, and up to 1."""
    corpus, block = reading.corpus, reading.block
    long = np.flatnonzero(np.diff(corpus.offsets) > 2)
    first, second, third = np.log(corpus.lists.shares[corpus.offsets[long] + np.arange(3)[:, None]])
    bend = np.minimum(4 * abs((first - third) / np.log(3) - (first - second) / np.log(2)), 1)
    sums, counts = (np.bincount(block[long], x, len(block)) for x in (bend, None))
    return ((sums + 0.1) / (counts + 0.2))[block]
