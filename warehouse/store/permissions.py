"""Keep a workspace no more readable than the files whose content it holds."""

import logging
import stat
from collections.abc import Iterable
from functools import cache
from pathlib import Path

log = logging.getLogger("kgel")

# Masks of the bits of a mode that may stay.
_OPEN_TO_ALL = 0o7777
_OPEN_TO_GROUP = 0o7770
_OPEN_TO_OWNER = 0o7700


def restrict_to_readers_of(root: Path, files: Iterable[Path]) -> None:
    """Close the folder `root` to its group, or to others, if one of the files is closed to them."""
    root_stat = root.stat()
    shared_folders = {root, *root.parents}

    def access(path: Path, group_bit: int, others_bit: int) -> int:
        """Return the bits of `root`'s mode that may stay, going by this path alone."""
        path_stat = path.stat()
        if path_stat.st_mode & others_bit:
            return _OPEN_TO_ALL
        is_for_the_group = path_stat.st_mode & group_bit and path_stat.st_gid == root_stat.st_gid
        return _OPEN_TO_GROUP if is_for_the_group else _OPEN_TO_OWNER

    @cache
    def folder_access(folder: Path) -> int:
        """Return the bits that may stay, going by a folder and all those above it."""
        if folder in shared_folders:
            return _OPEN_TO_ALL  # Whoever reaches the workspace gets through it too.
        return access(folder, stat.S_IXGRP, stat.S_IXOTH) & folder_access(folder.parent)

    real_folder = cache(Path.resolve)
    mode = stat.S_IMODE(root_stat.st_mode)
    for file in files:
        try:
            folder = file.resolve().parent if file.is_symlink() else real_folder(file.parent)
            allowed = access(file, stat.S_IRGRP, stat.S_IROTH) & folder_access(folder)
        except FileNotFoundError, PermissionError:  # Nothing of it is read, or left to go by.
            allowed = _OPEN_TO_ALL
        if mode & ~allowed:
            mode &= allowed
            root.chmod(mode)
            log.warning("%s is private, so the workspace now has the mode %03o", file, mode)


def file_mode(root: Path) -> int:
    """Return the mode of a read-only file for just those who may read the folder `root`."""
    return root.stat().st_mode & (stat.S_IRUSR | stat.S_IRGRP | stat.S_IROTH)
