"""Map titles from a file of known pairs."""

from pathlib import Path

import pyarrow.compute as pc

from etl.errors import InputError
from etl.io.read_log import ReadLog
from etl.io.tables.options import NO_OPTIONS, TableOptions
from etl.io.tables.reader import drop, read_table
from etl.io.tables.schema import Field, TableFile
from etl.knowledge.titles import ANY_QID, QID_PATTERN, capitalise, normalise, tidy, wikidata_ids
from etl.wikimedia.title_mapping import TitleMapping

FIELDS = (
    Field("title", "entity page article wikipedia wikipediatitle pagetitle url"),
    Field(
        "qid",
        "wikidata wikidataid wikidataqid item wikibaseitem",
        may_be_empty=True,
        pattern=ANY_QID,
    ),
)


def read_known(
    path: Path, language: str, read_log: ReadLog, options: TableOptions = NO_OPTIONS
) -> dict[str, TitleMapping]:
    """Read mappings by normalised, capitalised title. An empty QID means a page with no item."""
    rows = read_table(TableFile(path, FIELDS, "mapping.table", options), read_log)
    rows = rows.set_column(1, "qid", wikidata_ids(rows["qid"]))
    malformed = pc.invert(pc.match_substring_regex(rows["qid"], QID_PATTERN))
    rows = drop(rows, malformed, "{qid!r} is not a QID", path, read_log)

    mappings: dict[str, TitleMapping] = {}
    for spelling, qid, line in zip(*(column.to_pylist() for column in rows.columns), strict=True):
        title = normalise(tidy(spelling))
        if title is None:
            read_log.reject(path, line, f"{spelling!r} is not a valid title")
            continue
        title = capitalise(title, language)
        first = mappings.setdefault(title, TitleMapping("mapped" if qid else "no item", title, qid))
        if first.qid != qid:
            read_log.reject(path, line, f"{title!r} has {first.qid or 'no QID'} on an earlier line")
    read_log.check()
    if not mappings:
        raise InputError(f"{path} has no titles")
    return mappings
