"""Tell the errors that the user must mend from those that are worth a retry, and word them."""

import errno
import os
import re

from etl.errors import InputError, TransientError
from kgel.secrets import masked_text
from kgel_common.errors import ModelError
from warehouse.errors import WorkspaceError


class ProjectError(Exception):
    """The project's settings, or a command's arguments, are wrong."""


class CheckError(ProjectError):
    """A data check failed on the output of `stage`."""

    def __init__(self, message: str, stage: str) -> None:
        super().__init__(message)
        self.stage = stage


_KGEL_ERRORS = (ProjectError, InputError, ModelError, WorkspaceError)
_PATH_ERRORS = (FileExistsError, IsADirectoryError, NotADirectoryError, PermissionError)
USER_ERRORS = (*_KGEL_ERRORS, *_PATH_ERRORS)
"""The errors that the user must mend. They are shown as one line, and never retried."""
_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
"""The system's codes for a full disk, a spent quota, and a file at its size limit."""
_GPU_FULL = re.compile(r"CUDA\b.{0,16}out of memory|(CUBLAS|CUDNN)_STATUS_ALLOC_FAILED")
"""How torch, Triton and NVIDIA's libraries say so. All raise some kind of `RuntimeError`."""
_GPU_REQUEST = re.compile(r"Tried to allocate ([\d.]+ \w+)")


def is_retryable(error: BaseException) -> bool:
    """Return whether Airflow should retry: true for network faults, a full disk or low memory."""
    if isinstance(error, USER_ERRORS):
        return False
    if isinstance(error, TransientError | OSError | MemoryError):
        return True
    return _is_disk_full(error) or _is_gpu_full(error)


def _is_gpu_full(error: BaseException) -> bool:
    """Return whether a GPU ran out of memory, which another process may have held."""
    return isinstance(error, RuntimeError) and bool(_GPU_FULL.search(str(error)))


def _is_disk_full(error: BaseException) -> bool:
    """Return whether a library's own error comes from a full disk.

    DuckDB and safetensors give no code, but they quote the system's words for it.
    """
    if getattr(error, "sqlite_errorname", None) == "SQLITE_FULL":
        return True
    return any(os.strerror(code) in str(error) for code in _NO_ROOM)


def one_line(error: BaseException) -> str:
    """Return an error's message as one line, with no password in it."""
    if _is_gpu_full(error):
        request = _GPU_REQUEST.search(str(error))
        amount = f" for {request[1]} more" if request else ""
        return (
            f"the GPU has no free memory{amount}: stop what else uses it, "
            'choose a smaller batch or model, or set device = "cpu"'
        )
    text = masked_text(" ".join(str(error).split()))
    if isinstance(error, (*_KGEL_ERRORS, TransientError)):
        return text
    return f"{type(error).__name__}: {text}".removesuffix(": ")
