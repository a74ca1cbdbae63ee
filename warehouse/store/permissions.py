"""Keep a workspace no more readable than the files whose content it holds."""

import logging
import stat
from collections.abc import Iterable
from functools import cache
from pathlib import Path

log = logging.getLogger("kgel")


def restrict_to_readers_of(root: Path, files: Iterable[Path]) -> None:
    """Close the folder `root` to its group, or to others, if one of the files is closed to them."""
    status = root.stat()
    shared_folders = {root, *root.parents}

    def access(path: Path, group_bit: int, others_bit: int) -> int:
        """Return the bits of `root`'s mode that may stay, going by this path alone."""
        own = path.stat()
        if own.st_mode & others_bit:
            return 0o7777
        is_for_the_group = own.st_mode & group_bit and own.st_gid == status.st_gid
        return 0o7770 if is_for_the_group else 0o7700

    @cache
    def folder_access(folder: Path) -> int:
        if folder in shared_folders:
            return 0o7777  # Whoever reaches the workspace gets through it too.
        return access(folder, stat.S_IXGRP, stat.S_IXOTH) & folder_access(folder.parent)

    real_folder = cache(Path.resolve)
    mode = stat.S_IMODE(status.st_mode)
    for file in files:
        try:
            folder = file.resolve().parent if file.is_symlink() else real_folder(file.parent)
            allowed = access(file, stat.S_IRGRP, stat.S_IROTH) & folder_access(folder)
        except (FileNotFoundError, PermissionError):  # Nothing of it is read, or left to go by.
            allowed = 0o7777
        if mode & ~allowed:
            mode &= allowed
            root.chmod(mode)
            log.warning("%s is private, so the workspace now has the mode %03o", file, mode)


def file_mode(root: Path) -> int:
    """Return the mode of a read-only file for just those who may read the folder `root`."""
    return root.stat().st_mode & 0o444
