"""Delete what no kept run needs, while other runs and analysts go on."""

import logging
import math
import shutil
import time
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock, Timeout

from kgel.errors import is_retryable, one_line
from kgel.pipeline.runs.builder import remembered
from kgel.pipeline.runs.retention import (
    BEHIND_DOCUMENTS,
    Policy,
    RunHistory,
    recent_defaults,
    runs_behind_documents,
    runs_to_keep,
)
from warehouse import catalog
from warehouse.catalog.archive import archived_run_ids, drop_rows_of
from warehouse.runs.journal import Journal
from warehouse.schema.catalog_tables import SUMMARIES
from warehouse.store.files import beside, is_held, link_or_copy, replacing
from warehouse.store.workspace import FORMAT, Workspace

log = logging.getLogger("kgel")
HASH = "[0-9a-f]" * 20
PARTIAL_SECONDS = 86400
"""A half-written file this old has lost its writer."""


@dataclass(frozen=True)
class PrunePlan:
    kept: dict[str, str]
    """Runs, with the reason."""
    runs: list[str]
    """To be pruned."""
    artifacts: dict[Path, str]
    """To be deleted, each with its stage."""
    leftovers: list[Path]
    """Checkpoints, half-written files, and the keys of deleted artifacts."""


def plan_pruning(workspace: Workspace, policy: Policy) -> PrunePlan:
    histories = RunHistory.of_every_run(Journal(workspace))
    kept = runs_to_keep(workspace, histories, policy)
    runs = [
        run_id
        for run_id, history in histories.items()
        if run_id not in kept and not history.is_pruned
    ]
    unneeded = _unneeded(workspace, policy, histories.keys() - kept.keys())

    needed = runs_behind_documents(workspace)
    for run_id in archived_run_ids(workspace):
        if run_id in needed:
            kept[run_id] = BEHIND_DOCUMENTS
        elif run_id >= f"{policy.since:%Y%m%d-%H%M%S}":  # A run's id begins with its time.
            kept[run_id] = policy.recency
        else:
            runs.append(run_id)
    return PrunePlan(kept, sorted(runs), *unneeded)


def prune(workspace: Workspace, policy: Policy, shown: PrunePlan) -> tuple[int, list[Path]]:
    """Delete no more than was shown. Returns the bytes freed, and what a reader still uses.

    Nothing that it must do before it deletes takes any room, so it works on a full disk.
    """
    records = Journal(workspace)
    with records.deciding():
        histories = RunHistory.of_every_run(records)
        given_up = histories.keys() - runs_to_keep(workspace, histories, policy).keys()
        _retire(workspace, histories, given_up & set(shown.runs))
        with _if_there_is_room():
            catalog.refresh(workspace)  # From here on, no new connection reads their files.
        in_use = {path for file in catalog.files_in_use(workspace) for path in (file, file.parent)}
        with workspace.storing():
            artifacts, leftovers = _unneeded(workspace, policy, given_up)
            doomed = {*artifacts, *leftovers} & {*shown.artifacts, *shown.leftovers}
            freed = bytes_freed(doomed - in_use)
            trash = [moved for path in doomed - in_use if (moved := _move_aside(workspace, path))]
    for path in trash:
        shutil.rmtree(path) if path.is_dir() else path.unlink()
    records.note_change()
    with _if_there_is_room():
        _forget_archived(workspace, set(shown.runs).intersection(archived_run_ids(workspace)))
        if workspace.format == FORMAT:  # The upgrade looks for the inbox's runs where they were.
            catalog.tidy(workspace)
        catalog.refresh(workspace)
    return freed, sorted(doomed & in_use)


@contextmanager
def _if_there_is_room() -> Iterator[None]:
    """Leave the catalog to the next command if the disk is full."""
    try:
        yield
    except Exception as error:
        if not is_retryable(error):
            raise
        log.warning("the catalog is not up to date yet: %s", one_line(error))


def _forget_archived(workspace: Workspace, run_ids: Collection[str]) -> None:
    if run_ids:
        with catalog.rebuilding(workspace):
            drop_rows_of(workspace, list(run_ids))
            for run_id in run_ids:
                Journal(workspace).forget(run_id)


def bytes_freed(paths: Iterable[Path]) -> int:
    """A file counts only if all its hard links go."""
    links: Counter[tuple[int, int, int]] = Counter()
    for path in paths:
        for file in filter(Path.is_file, [path, *path.rglob("*")]):
            stat = file.stat()
            links[stat.st_ino, stat.st_nlink, stat.st_size] += 1
    return sum(size for (_, count, size), going in links.items() if going == count)


def _retire(workspace: Workspace, histories: dict[str, RunHistory], runs: Collection[str]) -> None:
    """A run's records stay if it published a model or data, or if another's lineage has it."""
    records = Journal(workspace)
    cited = {
        given["run_id"]
        for run_id, history in histories.items()
        for attempt in history.attempts
        for given in attempt.inputs.values()
        if given["run_id"] != run_id
    }
    for run_id in runs:
        is_of_a_model = (
            histories[run_id].dags - {"annotate"} or histories[run_id].run.kind == "promote"
        )
        if not (is_of_a_model or run_id in cited):
            with catalog.rebuilding(workspace):
                records.forget(run_id)
            continue
        for entry in (e for ending in histories[run_id].endings for e in ending.published.values()):
            for table in (table for table in SUMMARIES if table.name in entry["views"]):
                file = workspace.artifacts / entry["artifact"] / table.file
                summary = workspace.summaries / entry["artifact"] / table.file
                if file.exists() and not summary.exists():
                    with replacing(summary) as draft:
                        link_or_copy(file, draft)
        records.mark_pruned(run_id)


def _unneeded(
    workspace: Workspace, policy: Policy, given_up: Collection[str]
) -> tuple[dict[Path, str], list[Path]]:
    """The records are read afresh, so a run that has begun since is among the kept."""
    records = Journal(workspace)
    histories = RunHistory.of_every_run(records)
    kept = [
        history
        for run_id, history in histories.items()
        if run_id not in given_up or history.is_alive
    ]
    attempts = [attempt for history in kept for attempt in history.attempts]
    needed = recent_defaults(records, policy).union(*(history.artifacts for history in kept))
    # A stage at work has not recorded its artifacts yet, but it touches each one that it claims.
    at_work = [records.file_of(attempt) for attempt in attempts if attempt.status == "running"]
    busy_since = min(map(_changed, at_work), default=math.inf)

    stages = {a.artifact: a.stage for history in histories.values() for a in history.attempts}
    artifacts = {
        path: stages.get(path.name, "")
        for path in sorted(workspace.artifacts.glob(HASH))
        if path.name not in needed and _changed(path) < busy_since
    }
    keys, since = {attempt.key for attempt in attempts}, policy.since.timestamp()

    def leftovers() -> Iterator[Path]:
        for file in workspace.keys.glob(f"{HASH}.*"):
            known = remembered(workspace, key := file.name.partition(".")[0])
            stays = known and known[0].path.exists() and known[0].path not in artifacts
            if not (stays or key in keys) and _changed(file) < busy_since:
                yield file
        for folder in workspace.work.glob(HASH):
            is_free = not is_held(folder.with_suffix(".lock"))
            if is_free and max(map(_changed, [folder, *folder.glob("*")])) < since:
                yield folder
        for place in ("", "*/", "runs/*/*/"):
            partial = workspace.root.glob(f"{place}.*.partial")
            yield from (path for path in partial if time.time() - _changed(path) > PARTIAL_SECONDS)

    return artifacts, sorted(leftovers())


def _move_aside(workspace: Workspace, path: Path) -> Path | None:
    """At once, so that nobody finds half of it. A checkpoint goes only under its key's lock."""
    with suppress(Timeout, FileNotFoundError):
        if path.parent != workspace.work or path.suffix:
            return path.rename(beside(path))
        with FileLock(path.with_suffix(".lock"), timeout=0):
            return path.rename(beside(path))
    return None


def _changed(path: Path) -> float:
    try:
        return path.lstat().st_mtime
    except FileNotFoundError:
        return math.inf
