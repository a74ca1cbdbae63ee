"""Which file of a dump's folder holds what."""

import re
from pathlib import Path

from etl.errors import InputError
from etl.io.files import plain_name, visible_files

SQL_TABLES = ("page", "page_props", "redirect")


def xml_files(path: Path) -> dict[str, Path]:
    """A large wiki's parts are named like `articles1.xml-p1p41242.bz2`."""
    files = visible_files(path).items()
    return {
        name: file for name, file in files if re.search(r"\.xml(-p\d+p\d+)?$", plain_name(file))
    }


def sql_files(path: Path) -> dict[str, Path]:
    """By table: all three, or none. Folders within are not looked into."""
    files = sorted(path.iterdir()) if path.is_dir() else []
    found = {
        table: [file for file in files if re.search(rf"(^|-){table}\.sql$", plain_name(file))]
        for table in SQL_TABLES
    }
    for table, some in found.items() if any(found.values()) else ():
        if len(some) != 1:
            which = " and ".join(file.name for file in some) or "none"
            raise InputError(f"{path} needs exactly one dump of the table {table}, and has {which}")
    return {table: some[0] for table, some in found.items() if some}
