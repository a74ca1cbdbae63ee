"""Merge the spellings of a title that has no page, as a wiki's redirects would."""

import re

import pyarrow as pa

from modelling.data.columns import with_columns
from modelling.text.normaliser import normalise_column, symbols
from warehouse.sql import Connection

MIN_LETTERS = 6
"""A shorter title with another case or accent is too often another subject, as `RAM` and `Ram`."""
_NUMBER = re.compile(r"\d+")

_TITLES = """
    SELECT
        coalesce(m.title, a.target) AS title, m.entity, m.qid, coalesce(links, 0) AS links
    FROM (SELECT target, count(*) AS links FROM anchors GROUP BY target) a
    FULL JOIN mappings m ON m.title = a.target
"""
_RIVALS = f"""
    FROM keyed WHERE length(key) >= {MIN_LETTERS}
    WINDOW alike AS (PARTITION BY key)
    QUALIFY count(*) OVER alike > 1 AND bool_or(entity IS NULL) OVER alike
"""
_VARIANTS = """
    CREATE TEMP TABLE variants AS
    SELECT
        title, first(qid) OVER by_standing AS qid, 'spelling variant' AS status,
        first(coalesce(entity, title)) OVER by_standing AS entity
    FROM rivals
    WINDOW by_standing AS (PARTITION BY key, signs ORDER BY entity IS NULL, links DESC, title)
    QUALIFY rivals.entity IS NULL AND row_number() OVER by_standing > 1
"""


def create_variants(db: Connection) -> None:
    """Create the table `variants`, of further `mappings`, for the targets of `anchors`.

    A target that has no page leads to a page that differs from it only in case, accents, spaces or
    punctuation. With no such page, it leads to the most linked of those spellings.
    """
    titles = db.sql(_TITLES).to_arrow_table()
    db.register("keyed", with_columns(titles, key=normalise_column(titles["title"])))
    rivals = db.sql(_RIVALS).to_arrow_table()
    signs = pa.array(map(_signs, rivals["title"].to_pylist()), pa.string())
    db.register("rivals", with_columns(rivals, signs=signs))
    db.execute(_VARIANTS)


def _signs(title: str) -> str:
    """Return what tells like titles apart: `C++` from `C`, and `1.10` from `11.0`."""
    return " ".join([*symbols(title), *_NUMBER.findall(title)])
