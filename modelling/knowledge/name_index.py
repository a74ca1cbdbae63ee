"""The names of a knowledge base in memory, sorted by their normalised form."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from itertools import islice

import pyarrow as pa
import pyarrow.compute as pc

from modelling.knowledge.store import Spelling
from modelling.text.normaliser import normalise_column, unqualified

COLUMNS = ["alias", "entity", "prior"]


class NameIndex:
    """The aliases, and each entity's own name with and without its qualifier."""

    def __init__(self, aliases: pa.Table, entities: pa.Table) -> None:
        """`aliases` has alias, entity and prior. `entities` has entity and name."""
        full_names = entities["name"]
        short_names = unqualified(full_names)
        no_priors = pa.nulls(len(entities), pa.float64())
        short = pa.table([short_names, entities["entity"], no_priors], COLUMNS)
        full = pa.table([full_names, entities["entity"], no_priors], COLUMNS)
        qualified = full.filter(pc.not_equal(short_names, full_names))
        names = pa.concat_tables([aliases.select(COLUMNS), short, qualified])

        keys = normalise_column(names["alias"])
        keys = pc.if_else(pc.equal(keys, ""), names["alias"], keys)  # A name of only signs.
        order = pc.sort_indices(keys)
        self._keys: list[str] = keys.take(order).to_pylist()
        self._names = names.take(order).combine_chunks()

    def next_keys(self, keys: Sequence[str]) -> list[str]:
        """Return, for each key, the first one of the index that does not sort before it, or ""."""
        positions = (bisect_left(self._keys, key) for key in keys)
        count = len(self._keys)
        return [self._keys[position] if position < count else "" for position in positions]

    def spellings(self, keys: Sequence[str]) -> list[list[Spelling]]:
        """Return the names that have each key."""
        ranges = [range(bisect_left(self._keys, k), bisect_right(self._keys, k)) for k in keys]
        rows = pa.array([row for rows in ranges for row in rows], pa.int64())
        columns = [column.to_pylist() for column in self._names.take(rows).columns]
        found = zip(*columns, strict=True)
        return [list(islice(found, len(rows))) for rows in ranges]
