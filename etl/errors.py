"""Errors in what comes from outside. Only a `TransientError` is worth a retry."""


class InputError(Exception):
    """A file or a reply is wrong, and will be until someone mends it."""


class TransientError(Exception):
    """A server is unreachable or overloaded. The same request may work later."""


class DocumentError(InputError, ValueError):
    """A document that was sent to be linked is malformed."""
