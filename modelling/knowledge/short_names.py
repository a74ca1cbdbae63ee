"""The entities whose names may be cut short to a word or to initials, in memory."""

from collections.abc import Sequence
from itertools import islice

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from modelling.data.ragged import expand


class ShortNames:
    """An index of the table `short_names`, whose rows of one key are together."""

    def __init__(self, table: pa.Table) -> None:
        self._table = table.select(["entity", "weight"]).combine_chunks()
        keys = pc.run_end_encode(table["key"].combine_chunks())
        self._run_of = {key: run for run, key in enumerate(keys.values.to_pylist())}
        # One more run, which is empty, stands for every unknown key.
        self._offsets = np.array([0, *keys.run_ends.to_pylist(), len(table)])

    def of(self, keys: Sequence[str]) -> list[dict[str, float]]:
        """Return each key's entities with their weights."""
        run = np.array([self._run_of.get(key, len(self._run_of)) for key in keys], np.int64)
        start = self._offsets[run]
        stop = self._offsets[run + 1]
        _, rows = expand(start, stop)
        found = zip(*self._table.take(rows).to_pydict().values(), strict=True)
        return [dict(islice(found, size)) for size in (stop - start).tolist()]
