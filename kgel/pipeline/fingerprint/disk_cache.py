"""Keep fingerprints on disk, since parsing a stage's code takes longer than reusing the stage."""

import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path

from kgel.config.location import cache_folder
from warehouse.errors import WorkspaceError
from warehouse.store.files import digest, read_json, write_json

_BESIDE_BYTECODE = Path(__file__).parent / "__pycache__" / "fingerprints"


def cached_on_disk(name: str, version: str, compute: Callable[[], str]) -> str:
    """Return the value that is kept under `name` for this `version`, or compute and keep it.

    A name has one file, which is replaced whole, so processes need no lock and old versions do
    not pile up. A file that cannot be read or written costs only time.
    """
    # Two installations, or two Pythons, would otherwise keep replacing each other's files.
    file_name = f"{digest([name, __file__, sys.version])}.json"
    for folder in _folders():
        with suppress(OSError, WorkspaceError):
            match read_json(folder / file_name):
                case [kept_version, str(value)] if kept_version == version:
                    return value

    value = compute()
    for folder in _folders():
        with suppress(OSError):
            write_json(folder / file_name, [version, value])
            break
    return value


def _folders() -> Iterator[Path]:
    """Yield the installation's own folder, then the user's, for one that is read-only."""
    yield _BESIDE_BYTECODE
    with suppress(RuntimeError):  # The user has no home folder.
        yield cache_folder() / "fingerprints"
