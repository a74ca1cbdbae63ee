"""Write a set of files into a folder of the user's, without losing any of theirs."""

import json
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from kgel.errors import ProjectError

WRITTEN = ".kgel-files.json"


@contextmanager
def filling(folder: Path, patterns: Sequence[str]) -> Iterator[Path]:
    """A draft folder whose files replace all that match `patterns`, if kgel wrote those."""
    folder.mkdir(parents=True, exist_ok=True)
    listing, draft = folder / WRITTEN, folder / ".draft"
    ours = set(json.loads(listing.read_text())) if listing.exists() else set()
    old = {file.name for pattern in patterns for file in folder.glob(pattern)}
    if theirs := sorted(old - ours):
        raise ProjectError(
            f"{folder} has {theirs[0]}, which kgel did not write: choose another --out"
        )
    try:
        with FileLock(folder / ".lock", timeout=0):
            shutil.rmtree(draft, ignore_errors=True)
            draft.mkdir()
            try:
                yield draft
                names = sorted(file.name for file in draft.iterdir())
                listing.write_text(json.dumps(sorted({*ours, *names})))
                for name in old:  # First, so that a kill never leaves two runs' files mixed.
                    (folder / name).unlink(missing_ok=True)
                for name in names:
                    (draft / name).replace(folder / name)
                listing.write_text(json.dumps(sorted({*(ours - old), *names})))
            finally:
                shutil.rmtree(draft, ignore_errors=True)
    except Timeout:
        raise ProjectError(f"another kgel command is writing to {folder}") from None
