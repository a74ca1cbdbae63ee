"""Write a set of files into a folder of the user's, without losing any of theirs."""

import json
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from kgel.errors import ProjectError

LISTING = ".kgel-files.json"
"""The file that lists the files which kgel has written into a folder."""


@contextmanager
def replacing_files(folder: Path, patterns: Sequence[str]) -> Iterator[Path]:
    """Yield a draft folder, whose files then replace those in `folder` that match `patterns`.

    If kgel did not write one of those, nothing is written.
    """
    folder.mkdir(parents=True, exist_ok=True)
    listing = folder / LISTING
    listed = set(json.loads(listing.read_text())) if listing.exists() else set()
    old = {file.name for pattern in patterns for file in folder.glob(pattern)}
    if foreign := sorted(old - listed):
        raise ProjectError(
            f"{folder} has {foreign[0]}, which kgel did not write: choose another --out"
        )
    with _draft_in(folder) as draft:
        yield draft
        new = {file.name for file in draft.iterdir()}
        listing.write_text(json.dumps(sorted(listed | new)))
        for name in old:  # First, so that a kill never leaves two runs' files mixed.
            (folder / name).unlink(missing_ok=True)
        for name in sorted(new):
            (draft / name).replace(folder / name)
        listing.write_text(json.dumps(sorted((listed - old) | new)))


@contextmanager
def _draft_in(folder: Path) -> Iterator[Path]:
    """Keep other commands out of a folder, and yield an empty one in it, which is then deleted."""
    draft = folder / ".draft"
    try:
        with FileLock(folder / ".lock", timeout=0):
            shutil.rmtree(draft, ignore_errors=True)
            draft.mkdir()
            try:
                yield draft
            finally:
                shutil.rmtree(draft, ignore_errors=True)
    except Timeout:
        raise ProjectError(f"another kgel command is writing to {folder}") from None
