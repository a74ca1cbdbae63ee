"""Which errors are the user's to mend, and which may pass."""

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


_OURS = (ProjectError, InputError, ModelError, WorkspaceError)
_BAD_PATHS = (FileExistsError, IsADirectoryError, NotADirectoryError, PermissionError)

USER_ERRORS = (*_OURS, *_BAD_PATHS)
_DISK_IS_FULL = re.compile("No space left on device|disk is full|quota exceeded|File too large")


def is_retryable(error: BaseException) -> bool:
    """An overloaded server, a full disk or a busy machine. Only these are retried.

    DuckDB, SQLite and safetensors each report a full disk by an error of their own.
    """
    is_known = isinstance(error, TransientError | OSError | MemoryError)
    return not isinstance(error, USER_ERRORS) and (
        is_known or bool(_DISK_IS_FULL.search(str(error)))
    )


def one_line(error: BaseException) -> str:
    """Return an error's message as one line, with no password in it."""
    text = masked_text(" ".join(str(error).split()))
    is_ours = isinstance(error, (*_OURS, TransientError))
    return text if is_ours else f"{type(error).__name__}: {text}".removesuffix(": ")
