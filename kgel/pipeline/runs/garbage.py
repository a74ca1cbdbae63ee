"""Find the files of a workspace that no kept run needs."""

import math
import time
from collections.abc import Collection, Iterator
from pathlib import Path

from kgel.pipeline.runs.cache import KEY_LENGTH, read_entry
from kgel.pipeline.runs.retention import Policy, read_histories, recent_defaults
from warehouse.runs.journal import Journal
from warehouse.store.files import is_held
from warehouse.store.workspace import Workspace

ANY_HASH = "[0-9a-f]" * KEY_LENGTH
"""The glob pattern of a key or an artifact's id."""
MAX_PARTIAL_SECONDS = 24 * 60 * 60
"""A half-written file that is older than this has lost its writer."""


class Garbage:
    """What may be deleted if the runs `given_up` are pruned.

    The records are read afresh, so a run that has begun since that choice is among the kept.
    """

    def __init__(self, workspace: Workspace, policy: Policy, given_up: Collection[str]) -> None:
        self._workspace = workspace
        self._policy = policy
        self._journal = Journal(workspace)
        self._histories = read_histories(self._journal)
        self._kept = [
            history
            for run_id, history in self._histories.items()
            if run_id not in given_up or history.is_alive
        ]
        self._kept_attempts = [attempt for history in self._kept for attempt in history.attempts]
        self._busy_since = self._oldest_running_attempt()

        self.artifacts = self._artifacts()
        """The folders of artifacts, each with the stage that made it if that is known."""
        self.leftovers = sorted([*self._cache_entries(), *self._checkpoints(), *self._partials()])
        """Cache entries of deleted artifacts, checkpoints and half-written files."""

    def _oldest_running_attempt(self) -> float:
        """Return when the oldest attempt that is still running began, or infinity if none is.

        It has not recorded its artifacts yet, but it touches each one that it claims. So whatever
        has changed since then must stay.
        """
        running = [attempt for attempt in self._kept_attempts if attempt.status == "running"]
        times = [_changed_at(self._journal.file_of(attempt)) for attempt in running]
        return min(times, default=math.inf)

    def _artifacts(self) -> dict[Path, str]:
        needed = recent_defaults(self._journal, self._policy)
        for history in self._kept:
            needed |= history.artifacts
        stages = {
            attempt.artifact: attempt.stage
            for history in self._histories.values()
            for attempt in history.attempts
        }
        return {
            path: stages.get(path.name, "")
            for path in sorted(self._workspace.artifacts.glob(ANY_HASH))
            if path.name not in needed and _changed_at(path) < self._busy_since
        }

    def _cache_entries(self) -> Iterator[Path]:
        """Yield the files of each key that no kept run used, unless its artifact stays."""
        used_keys = {attempt.key for attempt in self._kept_attempts}
        for file in self._workspace.keys.glob(f"{ANY_HASH}.*"):
            key = file.name[:KEY_LENGTH]
            entry = read_entry(self._workspace, key)
            folder = entry.artifact.path if entry else None
            stays = folder and folder.exists() and folder not in self.artifacts
            if not (stays or key in used_keys) and _changed_at(file) < self._busy_since:
                yield file

    def _checkpoints(self) -> Iterator[Path]:
        """Yield the work folders that nobody holds, and that are older than the policy's days."""
        since = self._policy.since.timestamp()
        for folder in self._workspace.work.glob(ANY_HASH):
            is_free = not is_held(folder.with_suffix(".lock"))
            if is_free and max(map(_changed_at, [folder, *folder.glob("*")])) < since:
                yield folder

    def _partials(self) -> Iterator[Path]:
        for folders in ("", "*/", "runs/*/*/"):
            for path in self._workspace.root.glob(f"{folders}.*.partial"):
                if time.time() - _changed_at(path) > MAX_PARTIAL_SECONDS:
                    yield path


def _changed_at(path: Path) -> float:
    """Return when a path was last changed. One that is gone counts as too new to delete."""
    try:
        return path.lstat().st_mtime
    except FileNotFoundError:
        return math.inf
