"""Unpack a tar or a zip, unless it would fill the disk."""

import lzma
import tarfile
import zipfile
import zlib
from collections.abc import Iterable
from pathlib import Path

from etl.errors import InputError
from etl.io.files import ZIP_ERRORS

MAX_UNPACKED_GB = 4
MAX_FILES = 200_000
"""A small archive can hold enough bytes, or enough files, to fill a disk."""
_ERRORS = *ZIP_ERRORS, tarfile.TarError, zlib.error, lzma.LZMAError, EOFError, OSError, IndexError
"""What the libraries raise for a damaged archive."""


def unpack(path: Path, folder: Path) -> None:
    """Extract a tar or a zip into `folder`. One that is damaged or too large is an `InputError`."""
    try:
        if zipfile.is_zipfile(path):
            with zipfile.ZipFile(path) as zipped:
                _check_size(path, (member.file_size for member in zipped.infolist()))
                zipped.extractall(folder)
        else:
            with tarfile.open(path) as tar:
                _check_size(path, (member.size for member in tar))
                tar.extractall(folder, filter="data")
    except _ERRORS as error:
        cause = str(error).partition("\n")[0].rstrip(":")
        raise InputError(f"{path} cannot be unpacked as a whole tar or zip: {cause}") from None


def _check_size(path: Path, member_sizes: Iterable[int]) -> None:
    """Refuse an archive at the first member that takes it past a limit."""
    total_bytes = 0
    for count, size in enumerate(member_sizes, 1):
        total_bytes += size
        if total_bytes > MAX_UNPACKED_GB * 2**30 or count > MAX_FILES:
            raise InputError(
                f"{path} holds over {MAX_UNPACKED_GB} GB or {MAX_FILES:,} files; "
                "unpack it and name the folder"
            )
