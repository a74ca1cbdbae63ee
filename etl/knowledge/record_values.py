"""Check the fields of an entity record, whichever format gave them."""

import ast
import math
import re
from contextlib import suppress
from typing import Any

from etl.knowledge.titles import QID_PATTERN, tidy, without_mesh_prefix

_CONTROL = re.compile(r"[\x00-\x1f]").search
_PRINTED_LIST = re.compile(r"""\[\s*(?:['"0-9].*)?\]""").fullmatch
"""A list as a data frame writes it into a cell."""
_THOUSANDS = re.compile(
    r"[1-9]\d{0,2}(?P<sign>[,. \u00a0\u202f'])\d{3}(?:(?P=sign)\d{3})*(?:(?!(?P=sign))[.,]\d+)?"
).fullmatch
"""A number whose digits may be in groups of three."""
_UNCLEAR = re.compile(r"[1-9]\d{0,2}[.,]\d{3}").fullmatch
"""`1.234` is a little over one in some countries, and over a thousand in others."""

Row = dict[str, Any]
"""A record as its file has it: the values of its fields, and its `line`."""


def find_decimal_sign(rows: list[Row]) -> str | None:
    """Return the decimal sign of some rows' popularities, if one of them shows what it is."""
    for row in rows:
        text = row.get("popularity")
        if isinstance(text, str) and not _UNCLEAR(text) and (signs := re.findall("[.,]", text)):
            is_decimal = signs.count(signs[-1]) == 1
            return signs[-1] if is_decimal else ".,".replace(signs[-1], "")
    return None


def parse_record(row: Row, qid: str | None, decimal_sign: str | None) -> dict[str, Any]:
    """Return a row in the columns of RECORDS, or raise a `ValueError` that says what is wrong."""
    entity = row["entity"]
    if type(entity) not in (str, int) or not str(entity).strip():
        raise ValueError("the record has no title, entity or id")
    title = str(entity).strip()
    if _CONTROL(title):
        raise ValueError(f"{entity!r} holds a tab, a line break or another control character")
    for column in ("description", "name"):
        if not isinstance(row[column], str | None):
            raise ValueError(f"the {column} is not text")
    if qid and not re.match(QID_PATTERN, qid):
        raise ValueError(f"{qid!r} is not a QID")
    name = (row["name"] or "").strip() or None
    # Titles hold commas, and so may the ids of a vocabulary in which this one does.
    between_ids = "[|;,]" if name and "," not in title else "[|;]"
    alt_ids = _parse_list(row, "alt_ids", between_ids, takes_numbers=True)
    alt_ids += [without_mesh_prefix(known_as) for known_as in (title, *alt_ids)]
    return {
        "title": title if name else tidy(title),
        "name": name,
        "qid": qid,
        "description": row["description"] or None,
        "types": _parse_list(row, "types", "[|;,]"),
        "aliases": _parse_list(row, "aliases", "[|;]"),
        "alt_ids": [alt_id for alt_id in dict.fromkeys(alt_ids) if alt_id != title],
        "parents": _parse_list(row, "parents", between_ids, takes_numbers=True),
        "popularity": _parse_popularity(row.get("popularity"), decimal_sign),
    }


def _parse_list(row: Row, column: str, separators: str, takes_numbers: bool = False) -> list[str]:
    """Return the items of a list, or of text that the pattern `separators` splits."""
    items = row.get(column)
    if takes_numbers and type(items) is int:
        items = [items]
    if not items:
        return []
    if isinstance(items, str):
        items = _split(items, separators)
    item_types = (str, int) if takes_numbers else (str,)
    if not isinstance(items, list) or not all(type(item) in item_types for item in items):
        raise ValueError(f"{column} is not a list of text")
    return [text for item in items if (text := str(item).strip())]


def _split(cell: str, separators: str) -> list[Any]:
    if _PRINTED_LIST(cell):
        with suppress(SyntaxError, ValueError, TypeError, RecursionError, MemoryError):
            return [str(item) for item in ast.literal_eval(cell)]
    return re.split(separators, cell)


def _parse_popularity(value: Any, decimal_sign: str | None) -> float | None:
    """Return a number of 0 or more, or None for an empty value."""
    if value is None or value == "":
        return None
    text = str(value).strip()
    if isinstance(value, str) and (grouped := _THOUSANDS(text)):
        if _UNCLEAR(text) and not decimal_sign:
            raise ValueError(f"the popularity {value!r} is unclear; leave out any thousands sign")
        if not _UNCLEAR(text) or grouped["sign"] != decimal_sign:
            text = text.replace(grouped["sign"], "")
    with suppress(ValueError):
        number = float(text.replace(",", "."))
        if math.isnan(number):
            return None
        if 0 <= number < math.inf:
            return number
    raise ValueError(f"the popularity {value!r} is not a number of 0 or more")
