"""The canonical form of a definition, which holds what it does and not how it is spelt."""

from dataclasses import dataclass, field
from functools import cached_property

from kgel.pipeline.fingerprint.definitions import Definition
from warehouse.store.files import digest


@dataclass
class Form:
    """A definition's syntax tree as tokens, and all that the definition leads to.

    Docstrings, imports and most annotations leave no token. A local variable is a number. A
    first-party name is a placeholder, so the tokens do not say what it is called or where it lives.
    """

    tokens: list[str] = field(default_factory=list)
    references: list[Definition] = field(default_factory=list)
    """What each placeholder stands for, in order."""
    attributes: set[str] = field(default_factory=set)
    """The names that it may look up on an object: after a dot, or as a string for `getattr`."""
    files: set[str] = field(default_factory=set)
    """The data files that it may read. Their hashes are among the tokens."""
    registry_entries: list[tuple[set[str], Definition]] = field(default_factory=list)
    """Each dict entry that holds `module:Class` strings, with them. It leaves no token."""
    function_names: list[str] = field(default_factory=list)
    """The names of the functions that it defines."""

    @cached_property
    def digest(self) -> str:
        """A hash of the tokens."""
        return digest(self.tokens)
