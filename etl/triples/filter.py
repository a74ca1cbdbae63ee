"""Keep the triples around a knowledge base. The large tables are only ever scanned."""

from pathlib import Path
from typing import Literal

import pyarrow as pa

from etl.knowledge.resolver import create_node_lookup, create_spelt_nodes
from warehouse.sql import Connection


def filter_triples(db: Connection, keep: Literal["both", "either"]) -> tuple[pa.Table, pa.Table]:
    """Return the triples with both ends or either end among the entities, and the nodes found.

    It reads the views `nodes`, `relations`, `edges`, `entities` and `redirects`.
    """
    # The small table is always on the right. Left alone, the planner may hash the large one.
    db.execute("SET disabled_optimizers = 'build_side_probe_side,join_order'")
    create_spelt_nodes(db)
    create_node_lookup(db)
    sql = Path(__file__).with_suffix(".sql").read_text()
    db.execute(sql.replace("{and_or}", "AND" if keep == "both" else "OR"))
    triples = db.table("kept_triples").to_arrow_table()
    return triples, db.sql("SELECT node FROM inside").to_arrow_table()
