"""The files of the first-party packages, read once so that every hash sees the same bytes."""

import hashlib
import os
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from importlib.util import find_spec
from pathlib import Path

PACKAGES = ("kgel", "etl", "kg", "kgel_common", "modelling", "warehouse")
"""The packages whose code a stage can run."""


@dataclass(frozen=True)
class Source:
    """Python files and the data files beside them."""

    files: Mapping[str, bytes]
    """Each file's content, by a path that starts with its package, such as `kg/graph.py`."""

    @cached_property
    def digest(self) -> str:
        """A hash that any change to any file changes."""
        total = hashlib.sha256()
        for path, content in sorted(self.files.items()):
            total.update(f"{path!a} {len(content)}\n".encode())
            total.update(content)
        return total.hexdigest()

    def files_under(self, folder: str) -> list[str]:
        """Return the paths of the files in a folder and its subfolders, sorted."""
        prefix = f"{folder}/"
        return sorted(path for path in self.files if path.startswith(prefix))


def is_first_party(module: str) -> bool:
    """Return whether a dotted name is within one of PACKAGES."""
    return module.partition(".")[0] in PACKAGES


def read_source() -> Source:
    """Read PACKAGES from where Python would import them."""
    files: dict[str, bytes] = {}
    for package in PACKAGES:
        spec = find_spec(package)
        assert spec and spec.origin
        _read_folder(str(Path(spec.origin).parent), package, files)
    return Source(files)


def _read_folder(folder: str, name: str, files: dict[str, bytes]) -> None:
    """Add a folder's files to `files`. Every command pays for this, so it avoids `pathlib`."""
    with os.scandir(folder) as entries:
        for entry in entries:
            if entry.name.startswith(".") or entry.name == "__pycache__":
                continue
            if entry.is_dir():
                _read_folder(entry.path, f"{name}/{entry.name}", files)
            elif entry.is_file():
                with open(entry, "rb", buffering=0) as file:  # noqa: PTH123
                    files[f"{name}/{entry.name}"] = file.read()
