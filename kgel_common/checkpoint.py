"""Training state that survives a kill."""

import json
import os
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

State = tuple[dict[str, Any], dict[str, np.ndarray]]
"""Metadata that JSON can hold, and named arrays."""
DEFAULT_SECONDS = 20.0
"""Between two saves: a kill loses little, and saving takes a small share of the time."""


class Checkpoint:
    """A training's state in one file, which is replaced whole. With no `path`, nothing is kept.

    `owner` names the training's data and settings: another training's file is ignored. `every` is
    the least time between two saves, in seconds.
    """

    def __init__(self, path: Path | None, owner: str, every: float = DEFAULT_SECONDS) -> None:
        self.path = path
        self.owner = owner
        self.every = every
        self._saved_at = time.monotonic()

    def load(self) -> State | None:
        """Return the saved state, or None if there is none of this owner's."""
        if self.path is None or not self.path.exists():
            return None
        with np.load(self.path) as file:
            # The entry `facts` is the one that is JSON, and not an array of the state.
            owner, metadata = json.loads(file["facts"].item())
            if owner != self.owner:
                return None
            return metadata, {name: file[name] for name in file.files if name != "facts"}

    def save_if_due(self, state: Callable[[], State]) -> None:
        """Save what `state` returns, if enough time has passed. Otherwise it is not called."""
        if self.path is None or time.monotonic() - self._saved_at < self.every:
            return
        metadata, arrays = state()
        draft = self.path.with_suffix(".partial")
        with draft.open("wb") as file:
            np.savez(file, allow_pickle=False, facts=json.dumps([self.owner, metadata]), **arrays)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(self.path)
        self._saved_at = time.monotonic()
