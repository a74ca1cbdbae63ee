"""Give every mention its candidates, for a corpus and for `Linker` alike."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from etl.knowledge.resolver import resolve
from modelling.data.arrays import places, ranks
from modelling.data.corpus import runs
from modelling.knowledge.store import KnowledgeStore
from warehouse.schema.tables import CANDIDATES

SCHEMA = pa.schema(
    CANDIDATES.arrow.field(n) for n in ("mention_id", "entity", "prior", "description")
)


def candidates_for(
    mentions: pa.Table, listed: pa.Table, redirects: pa.Table, knowledge: KnowledgeStore
) -> pa.Table:
    """A mention's own list, as entities, or else that of its aliases. Best prior first."""
    own = listed.select(SCHEMA.names).set_column(1, "entity", resolve(listed["entity"], redirects))
    lists = [own.cast(SCHEMA)]
    if not pc.all(mentions["listed"], min_count=0).as_py():
        lists.append(_from_aliases(mentions, knowledge))
    return _merged(pa.concat_tables(lists))


def _from_aliases(mentions: pa.Table, knowledge: KnowledgeStore) -> pa.Table:
    names, listed = mentions["mention"].to_pylist(), mentions["listed"].to_pylist()
    documents = runs(places(mentions["doc_id"], mentions["doc_id"]))
    found = knowledge.aliases.candidates([names[run.start : run.stop] for run in documents])
    rows = [(at, *pair) for at, pairs in enumerate(found) if not listed[at] for pair in pairs]
    columns = [[row[at] for row in rows] for at in range(3)]
    return pa.table([*columns, pa.nulls(len(rows), pa.string())], schema=SCHEMA)


def _merged(listed: pa.Table) -> pa.Table:
    """Titles that lead to one entity add up. Ties keep their order."""
    mention = listed["mention_id"].to_numpy().astype(np.int64)
    pair = mention * len(listed) + places(listed["entity"], listed["entity"])
    _, first, group = np.unique(pair, return_index=True, return_inverse=True)
    prior = np.bincount(group, listed["prior"].to_numpy(), len(first))
    order = np.lexsort((first, -prior, mention[first]))
    merged = listed.take(first[order]).set_column(2, "prior", [np.minimum(prior[order], 1.0)])
    return merged.append_column("rank", [ranks(mention[first[order]]) + 1])
