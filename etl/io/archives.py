"""Unpack a tar or a zip, unless it would fill the disk."""

import lzma
import tarfile
import zipfile
import zlib
from collections.abc import Iterable
from pathlib import Path

from etl.errors import InputError
from etl.io.files import ZIP_ERRORS

MOST_BYTES = 4 << 30
MOST_FILES = 200_000
_ERRORS = *ZIP_ERRORS, tarfile.TarError, zlib.error, lzma.LZMAError, EOFError, OSError, IndexError


def unpack(path: Path, folder: Path) -> None:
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


def _check_size(path: Path, sizes: Iterable[int]) -> None:
    total = 0
    for count, size in enumerate(sizes, 1):
        if (total := total + size) > MOST_BYTES or count > MOST_FILES:
            raise InputError(
                f"{path} holds over {MOST_BYTES >> 30} GB or {MOST_FILES:,} files; "
                "unpack it and name the folder"
            )
