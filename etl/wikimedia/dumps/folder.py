"""Find the XML and SQL dumps in a folder."""

import re
from pathlib import Path

from etl.errors import InputError
from etl.io.files import plain_name, visible_files

SQL_TABLES = ("page", "page_props", "redirect")
"""The tables that titles are mapped from."""
_XML_NAME = re.compile(r"\.xml(-p\d+p\d+)?$")
"""A large wiki's parts are named like `articles1.xml-p1p41242.bz2`."""


def xml_files(path: Path) -> dict[str, Path]:
    """Return the XML dumps at or under `path`, by their names within it."""
    files = visible_files(path)
    return {name: file for name, file in files.items() if _XML_NAME.search(plain_name(file))}


def sql_files(path: Path) -> dict[str, Path]:
    """Return the dump of each of SQL_TABLES, or none at all. Subfolders are not searched."""
    files = sorted(path.iterdir()) if path.is_dir() else []
    by_table = {
        table: [file for file in files if re.search(rf"(^|-){table}\.sql$", plain_name(file))]
        for table in SQL_TABLES
    }
    if not any(by_table.values()):
        return {}
    for table, dumps in by_table.items():
        if len(dumps) != 1:
            names = " and ".join(file.name for file in dumps) or "none"
            raise InputError(f"{path} needs exactly one dump of the table {table}, and has {names}")
    return {table: dumps[0] for table, dumps in by_table.items()}
