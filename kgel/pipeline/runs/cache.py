"""The cache: for each key, the artifact that it last gave and what that build counted."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from warehouse.errors import WorkspaceError
from warehouse.runs.events import StageRecord
from warehouse.store.artifacts import ID_LENGTH, Artifact
from warehouse.store.files import digest, read_json, write_json
from warehouse.store.workspace import Workspace

KEY_LENGTH = ID_LENGTH
"""A key has as many hexadecimal digits as an artifact's id."""
CACHED_FIELDS = ("artifact", "rows_in", "rows_out", "rows_rejected", "device", "notes")
"""What an entry keeps of the record of the attempt that built its artifact."""


@dataclass(frozen=True)
class CacheEntry:
    """What a key last gave."""

    artifact: Artifact
    """It may since have been damaged or pruned."""
    fields: dict[str, Any]
    """The `CACHED_FIELDS`, for the record of an attempt that reuses it."""


def key_of(parts: Mapping[str, Any]) -> str:
    """Return the key that stands for these named parts."""
    return digest(parts)[:KEY_LENGTH]


def read_entry(workspace: Workspace, key: str) -> CacheEntry | None:
    """Return a key's entry, or None if it has none that can be read."""
    try:
        fields = dict(read_json(_file(workspace, key)))
    except FileNotFoundError, WorkspaceError:
        return None
    return CacheEntry(Artifact(workspace.artifacts / fields["artifact"]), fields)


def write_entry(workspace: Workspace, key: str, record: StageRecord) -> None:
    """Store under a key what an attempt has built."""
    write_json(_file(workspace, key), {name: getattr(record, name) for name in CACHED_FIELDS})


def claim_intact(workspace: Workspace, stage: str, artifact_id: str) -> Artifact:
    """Return a stage's artifact, claimed so that pruning spares it. Raise if it is damaged."""
    artifact = Artifact(workspace.artifacts / artifact_id)
    if not artifact.claim(workspace):
        raise WorkspaceError(
            f"{artifact.path}, the artifact of {stage}, is damaged or gone: "
            "a new run from the start rebuilds it"
        )
    return artifact


def _file(workspace: Workspace, key: str) -> Path:
    return workspace.keys / f"{key}.json"
