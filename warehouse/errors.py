"""What can be wrong with a workspace."""


class WorkspaceError(Exception):
    """The workspace cannot be used as asked."""
