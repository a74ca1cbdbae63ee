"""Which errors are the user's to mend, and which may pass."""

from etl.errors import InputError, PassingError
from kg.errors import ModelError
from warehouse.errors import WorkspaceError


class ProjectError(Exception):
    """The project's settings, or a command's arguments, are wrong."""


_OURS = (ProjectError, InputError, ModelError, WorkspaceError)
_BAD_PATHS = (FileExistsError, IsADirectoryError, NotADirectoryError, PermissionError)

USER_ERRORS = (*_OURS, *_BAD_PATHS)
PASSING_ERRORS = (PassingError, OSError, MemoryError)
"""An overloaded server, a full disk or a busy machine. Only these are retried."""


def one_line(error: BaseException) -> str:
    text = " ".join(str(error).split())
    is_ours = isinstance(error, (*_OURS, PassingError))
    return text if is_ours else f"{type(error).__name__}: {text}".removesuffix(": ")
