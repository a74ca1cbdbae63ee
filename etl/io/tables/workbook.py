"""Read a sheet of an Excel workbook as rows of text."""

import io
import re
import zipfile
import zlib
from collections.abc import Iterator
from itertools import islice
from pathlib import PurePosixPath
from string import ascii_uppercase
from typing import Any

import pyarrow as pa
from lxml import etree
from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from etl.errors import InputError
from etl.io.files import ZIP_ERRORS, open_bytes
from etl.io.tables.header import format_cells
from etl.io.tables.schema import TableFile

MAX_BYTES = 1 << 30
"""The largest workbook, packed or unpacked, since it is read whole."""
MAX_CELLS = 50_000_000
"""From A1 to a sheet's last row and column. Calamine takes 32 bytes for each, even if empty."""
BLOCK_BYTES = 1 << 20
"""Read at a time, since one read of MAX_BYTES would reserve them all."""
BATCH_CELLS = 1 << 20
"""Turned into Arrow at a time, which bounds the memory of their Python strings."""
EXACT_DIGITS = 15
"""Excel keeps this many digits of a number, so a longer id has lost its last ones."""
EXACT_BELOW = 10**EXACT_DIGITS
_ERRORS = CalamineError, etree.XMLSyntaxError, zlib.error, KeyError, EOFError, OSError, *ZIP_ERRORS
"""What the libraries raise for a damaged workbook."""
_PADDED = re.compile(r'(?:"(?P<quoted>[^"]*)"|\\(?P<escaped>.))?(?P<zeros>00+)').fullmatch
"""A number format that shows an id with leading zeros, such as `0000` or `"E-"000`."""

Padding = tuple[str, int]
"""What such a format puts before a number, and how many digits it shows."""


def read_rows(file: TableFile) -> Iterator[pa.Table]:
    """Yield batches of the rows that are not blank, as `cells` (a list of text) and `line`."""
    rows = _filled_rows(file)
    for first in rows:
        batch = [first, *islice(rows, BATCH_CELLS // len(first["cells"]))]
        yield pa.Table.from_pylist(batch)


def _filled_rows(file: TableFile) -> Iterator[dict[str, Any]]:
    """Yield the `cells` and `line` of each row of the chosen sheet that is not blank."""
    with open_bytes(file.path) as stream:
        blocks = iter(lambda: stream.read(BLOCK_BYTES), b"")
        content = b"".join(islice(blocks, MAX_BYTES // BLOCK_BYTES))
    try:
        archive = zipfile.ZipFile(io.BytesIO(content))
        if sum(member.file_size for member in archive.infolist()) > MAX_BYTES:
            raise InputError(f"{file.path} unpacks to over {MAX_BYTES >> 30} GB; save it as CSV")
        book = CalamineWorkbook.from_filelike(io.BytesIO(content))
        name = _choose_sheet(book, archive, file)
        paddings = _scan_sheet(archive, name, file)
        sheet = book.get_sheet_by_name(name, load_merged_cells=False)
        values = sheet.to_python(skip_empty_area=False)
    except _ERRORS as error:
        raise InputError(f"{file.path} cannot be read as an Excel workbook: {error}") from None
    first_column = sheet.start[1] if sheet.start else 0
    for line, row in enumerate(values, 1):
        cells = [
            _as_text(value, paddings.get((line, column))) for column, value in enumerate(row, 1)
        ]
        if "".join(cells).strip():
            yield {"cells": cells[first_column:], "line": line}


def _choose_sheet(book: CalamineWorkbook, archive: zipfile.ZipFile, file: TableFile) -> str:
    """Return the sheet that the user named, or else the only visible one that is not empty."""
    if file.options.sheet in book.sheet_names:
        return str(file.options.sheet)
    if file.options.sheet is not None:
        raise InputError(
            f"{file.path} has no sheet {file.options.sheet!r}, but {format_cells(book.sheet_names)}"
        )
    filled_sheets = [
        sheet.name
        for sheet in book.sheets_metadata
        if sheet.typ == SheetTypeEnum.WorkSheet
        and sheet.visible == SheetVisibleEnum.Visible
        and any(_filled_cells(archive, sheet.name))
    ]
    if not filled_sheets:
        raise InputError(f"{file.path} has no visible sheet with anything in it")
    if len(filled_sheets) > 1:
        remedy = f": name one in {file.setting}.sheet" if file.setting else ""
        raise InputError(f"{file.path} has the sheets {format_cells(filled_sheets)}{remedy}")
    return filled_sheets[0]


def _as_text(value: object, padding: Padding | None) -> str:
    """Return a cell's value as text. A whole number has no `.0`, and a date is as in ISO 8601."""
    if isinstance(value, bool) or not isinstance(value, int | float):
        return str(value)
    if abs(value) >= EXACT_BELOW or value % 1:
        return f"{value:.{EXACT_DIGITS}g}"
    prefix, digits = padding or ("", 0)
    return prefix + str(int(value)).zfill(digits)


def _scan_sheet(
    archive: zipfile.ZipFile, name: str, file: TableFile
) -> dict[tuple[int, int], Padding]:
    """Refuse too large a sheet, and return its cells' paddings by row and column from 1.

    Calamine gives no number formats, and without them the id that Excel shows as 0002 would be 2.
    """
    styles = _padded_styles(archive)
    paddings = {}
    height = 0
    width = 0
    for row, column, style in _filled_cells(archive, name):
        height = max(height, row)
        width = max(width, column)
        if height * width > MAX_CELLS:
            raise InputError(
                f"{file.path}: the sheet {name!r} spans over {MAX_CELLS:,} cells; save it as CSV"
            )
        if style in styles:
            paddings[row, column] = styles[style]
    return paddings


def _filled_cells(archive: zipfile.ZipFile, name: str) -> Iterator[tuple[int, int, int]]:
    """Yield the row, column and style of each cell of a sheet that holds something."""
    number = 0
    with archive.open(_sheet_member(archive, name)) as stream:
        for _, row in etree.iterparse(stream, tag="{*}row"):
            number = int(row.get("r", number + 1))
            column = 0
            for cell in row:
                column = _column_number(cell.get("r", "")) or column + 1
                if len(cell):
                    yield number, column, int(cell.get("s", 0))
            row.clear()


def _column_number(reference: str) -> int:
    """Return the column of a cell such as `AB12`, from 1."""
    number = 0
    for letter in reference.rstrip("0123456789").upper():
        number = number * len(ascii_uppercase) + ord(letter) - ord("A") + 1
    return number


def _sheet_member(archive: zipfile.ZipFile, name: str) -> str:
    """Return the name within the zip of a sheet's XML."""
    sheets = etree.fromstring(archive.read("xl/workbook.xml")).iter("{*}sheet")
    ids = {sheet.get("name"): sheet.xpath("string(@*[local-name() = 'id'])") for sheet in sheets}
    links = etree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    targets = {link.get("Id"): link.get("Target", "") for link in links}
    return str(PurePosixPath("xl", targets[ids[name]])).lstrip("/")


def _padded_styles(archive: zipfile.ZipFile) -> dict[int, Padding]:
    """Return the styles that show leading zeros, by their numbers."""
    if "xl/styles.xml" not in archive.namelist():
        return {}
    styles = etree.fromstring(archive.read("xl/styles.xml"))
    paddings = {}
    for number_format in styles.iterfind("{*}numFmts/{*}numFmt"):
        if padded := _PADDED(number_format.get("formatCode", "")):
            prefix = padded["quoted"] or padded["escaped"] or ""
            paddings[number_format.get("numFmtId")] = prefix, len(padded["zeros"])
    return {
        number: paddings[style.get("numFmtId")]
        for number, style in enumerate(styles.iterfind("{*}cellXfs/{*}xf"))
        if style.get("numFmtId") in paddings
    }
