"""Tell, without building anything, which stages a run would build and why."""

from collections.abc import Mapping
from typing import Any

from kgel.pipeline.runs import cache, keys
from kgel.pipeline.runs.parts import split
from kgel.pipeline.stage import Stage
from warehouse.runs.events import StageRecord, now
from warehouse.runs.journal import Journal
from warehouse.store.artifacts import Artifact
from warehouse.store.workspace import Workspace


class DryRun:
    """Looks stages up in the cache, given the hashes of the run's sources."""

    def __init__(self, workspace: Workspace, sources: Mapping[str, keys.Files]) -> None:
        self.workspace = workspace
        self.sources = sources
        self._reused: dict[str, str] = {}
        """The artifact of each stage so far that would be reused."""

    def reason_to_build(self, stage: Stage) -> str | None:
        """Return why a stage would be built, or None if it would be reused.

        Ask in the plan's order, since a stage's key depends on the artifacts upstream of it.
        """
        if not stage.is_cached:
            return "for whatever is new"
        if rebuilt := [name for name in stage.upstream if name not in self._reused]:
            return f"follows {', '.join(rebuilt)}"
        if stage.has_parts:
            return self._reason_of_parts(stage)
        key_parts = keys.key_parts(stage, self._reused, self.sources, now())
        entry = cache.read_entry(self.workspace, cache.key_of(key_parts))
        if entry and entry.artifact.is_intact(self.workspace):
            self._reused[stage.name] = entry.artifact.id
            return None
        return self._change_since_last_build(stage, key_parts)

    def _reason_of_parts(self, stage: Stage) -> str | None:
        """Return the first reason to build a part of the stage, or to join the parts."""
        artifacts = self.workspace.artifacts
        inputs = {name: Artifact(artifacts / self._reused[name]) for name in stage.upstream}
        parts, joined = split(stage, inputs)
        for part in (*parts, joined):
            if reason := self.reason_to_build(part):
                return reason
        return None

    def _change_since_last_build(self, stage: Stage, key_parts: dict[str, Any]) -> str:
        if not (last := self._last_success(stage)):
            return "never built"
        names = sorted(key_parts.keys() | last.key_parts.keys())
        changed = [name for name in names if key_parts.get(name) != last.key_parts.get(name)]
        return f"changed: {', '.join(changed)}" if changed else "its artifact is damaged or pruned"

    def _last_success(self, stage: Stage) -> StageRecord | None:
        journal = Journal(self.workspace)
        for run_id in reversed(journal.run_ids()):
            for attempt in reversed(journal.attempts(run_id, stage.name)):
                if attempt.status == "succeeded":
                    return attempt
        return None
