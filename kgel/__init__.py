"""Entity linking with knowledge graph embeddings."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from kgel.linker import Linker

__all__ = ["Linker"]


def __getattr__(name: str) -> Any:
    """Import `Linker` on first use, so that the DAGs and the command line start quickly."""
    if name != "Linker":
        raise AttributeError(f"module 'kgel' has no attribute {name!r}")
    from kgel.linker import Linker

    return Linker
