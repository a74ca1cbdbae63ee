"""The error that this package raises."""


class WorkspaceError(Exception):
    """The workspace cannot be used as asked."""
