"""Training state that survives a kill."""

import json
import os
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

State = tuple[dict[str, Any], dict[str, np.ndarray]]
"""Facts that JSON can hold, and named arrays."""


class Checkpoint:
    """One file, replaced whole. It belongs to one `owner`: a name for the data and settings."""

    def __init__(self, path: Path | None, owner: str, every: float = 20.0) -> None:
        self.path, self.owner, self.every = path, owner, every
        self.saved = time.monotonic()

    def load(self) -> State | None:
        if self.path is None or not self.path.exists():
            return None
        with np.load(self.path) as file:
            owner, facts = json.loads(file["facts"].item())
            if owner != self.owner:
                return None
            return facts, {name: file[name] for name in file.files if name != "facts"}

    def save_if_due(self, state: Callable[[], State]) -> None:
        if self.path is None or time.monotonic() - self.saved < self.every:
            return
        facts, arrays = state()
        draft = self.path.with_suffix(".partial")
        with draft.open("wb") as file:
            np.savez(file, allow_pickle=False, facts=json.dumps([self.owner, facts]), **arrays)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(self.path)
        self.saved = time.monotonic()
