"""Keep the triples around a knowledge base. The large tables are only ever scanned."""

from pathlib import Path
from typing import Literal

import pyarrow as pa

from warehouse.sql import Connection


def filter_triples(db: Connection, keep: Literal["both", "either"]) -> tuple[pa.Table, pa.Table]:
    """The triples with both ends or either end among the entities; and the nodes that were found.

    Reads the views `nodes`, `relations`, `edges`, `entities` and `redirects`.
    """
    sql = Path(__file__).with_suffix(".sql").read_text()
    # The small table is always on the right. Left alone, the planner may hash the large one.
    db.execute("SET disabled_optimizers = 'build_side_probe_side,join_order'")
    db.execute(sql.replace("{joined_by}", "AND" if keep == "both" else "OR"))
    return db.table("kept").to_arrow_table(), db.sql("SELECT node FROM wanted").to_arrow_table()
