"""Delete what no kept run needs, while other runs and analysts go on."""

import logging
import shutil
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock, Timeout

from kgel.errors import is_retryable, one_line
from kgel.pipeline.runs.garbage import Garbage
from kgel.pipeline.runs.retention import Policy, Retention, RunHistory
from warehouse import catalog
from warehouse.catalog.archive import archived_run_ids, drop_rows_of
from warehouse.runs.journal import Journal
from warehouse.schema.catalog_tables import SUMMARIES
from warehouse.store.files import beside, link_or_copy, replacing
from warehouse.store.workspace import FORMAT, Workspace

log = logging.getLogger("kgel")


@dataclass(frozen=True)
class PrunePlan:
    """What `prune` would keep and delete, for the user to agree to."""

    kept: dict[str, str]
    """The runs to keep, each with the reason."""
    runs: list[str]
    """The runs to prune."""
    artifacts: dict[Path, str]
    """The artifacts to delete, each with its stage."""
    leftovers: list[Path]
    """Checkpoints, half-written files, and the cache entries of deleted artifacts."""


def plan_pruning(workspace: Workspace, policy: Policy) -> PrunePlan:
    """Return what a policy would delete. Nothing is changed."""
    retention = Retention(workspace, policy)
    kept = retention.runs_to_keep()
    given_up = retention.histories.keys() - kept.keys()
    garbage = Garbage(workspace, policy, given_up)
    runs = [run_id for run_id in given_up if not retention.histories[run_id].is_pruned]
    for run_id in archived_run_ids(workspace):
        if reason := retention.reason_to_keep_archived(run_id):
            kept[run_id] = reason
        else:
            runs.append(run_id)
    return PrunePlan(kept, sorted(runs), garbage.artifacts, garbage.leftovers)


def prune(workspace: Workspace, policy: Policy, plan: PrunePlan) -> tuple[int, list[Path]]:
    """Delete what is in the plan and still unneeded. Return the bytes freed, and what is in use.

    Nothing that it must do before it deletes takes any room, so it works on a full disk.
    """
    journal = Journal(workspace)
    with journal.deciding():
        retention = Retention(workspace, policy)
        given_up = retention.histories.keys() - retention.runs_to_keep().keys()
        _retire_runs(workspace, retention.histories, given_up & set(plan.runs))
        with _if_there_is_room():
            catalog.refresh(workspace)  # From here on, no new connection reads their files.
        open_files = catalog.files_in_use(workspace)
        in_use = open_files | {file.parent for file in open_files}
        with workspace.storing():
            garbage = Garbage(workspace, policy, given_up)
            unneeded = {*garbage.artifacts, *garbage.leftovers} & {*plan.artifacts, *plan.leftovers}
            freed = bytes_freed(unneeded - in_use)
            trash = [_move_aside(workspace, path) for path in unneeded - in_use]
    for path in filter(None, trash):
        _delete(path)
    journal.note_change()
    with _if_there_is_room():
        _forget_archived(workspace, set(plan.runs).intersection(archived_run_ids(workspace)))
        if workspace.format == FORMAT:  # The upgrade looks for the inbox's runs where they were.
            catalog.tidy(workspace)
        catalog.refresh(workspace)
    return freed, sorted(unneeded & in_use)


def bytes_freed(paths: Iterable[Path]) -> int:
    """Return the room that deleting these would free. A file counts if all its hard links go."""
    deleted_links: Counter[tuple[int, int, int]] = Counter()
    for path in paths:
        for file in filter(Path.is_file, [path, *path.rglob("*")]):
            stat = file.stat()
            deleted_links[stat.st_ino, stat.st_nlink, stat.st_size] += 1
    return sum(size for (_, links, size), deleted in deleted_links.items() if deleted == links)


@contextmanager
def _if_there_is_room() -> Iterator[None]:
    """Leave the catalog to the next command if the disk is full."""
    try:
        yield
    except Exception as error:
        if not is_retryable(error):
            raise
        log.warning("the catalog is not up to date yet: %s", one_line(error))


def _retire_runs(
    workspace: Workspace, histories: Mapping[str, RunHistory], run_ids: Collection[str]
) -> None:
    """Mark runs as pruned, or delete their records too if those are of no further use.

    The records stay if the run published data or a model, chose the default, or is in the lineage
    of another.
    """
    journal = Journal(workspace)
    cited = _runs_cited_by_others(histories.values())
    for run_id in run_ids:
        history = histories[run_id]
        if history.has_published_build or history.run.kind == "promote" or run_id in cited:
            _keep_summaries(workspace, history)
            journal.mark_pruned(run_id)
        else:
            with catalog.rebuilding(workspace):
                journal.forget(run_id)


def _runs_cited_by_others(histories: Iterable[RunHistory]) -> set[str]:
    cited: set[str] = set()
    for history in histories:
        for attempt in history.attempts:
            cited |= {result["run_id"] for result in attempt.inputs.values()} - {attempt.run_id}
    return cited


def _keep_summaries(workspace: Workspace, history: RunHistory) -> None:
    """Link a run's small tables, such as its scores, into a folder that outlasts its artifacts."""
    for stage in history.published:
        for table in SUMMARIES:
            file = workspace.artifacts / stage["artifact"] / table.file
            summary = workspace.summaries / stage["artifact"] / table.file
            if table.name in stage["views"] and file.exists() and not summary.exists():
                with replacing(summary) as draft:
                    link_or_copy(file, draft)


def _forget_archived(workspace: Workspace, run_ids: Collection[str]) -> None:
    if not run_ids:
        return
    with catalog.rebuilding(workspace):
        drop_rows_of(workspace, list(run_ids))
        for run_id in run_ids:
            Journal(workspace).forget(run_id)


def _move_aside(workspace: Workspace, path: Path) -> Path | None:
    """Rename a path, so that nobody finds it half deleted. Return None if it is gone or busy."""
    is_checkpoint = path.parent == workspace.work and not path.suffix
    with suppress(Timeout, FileNotFoundError):
        if not is_checkpoint:
            return path.rename(beside(path))
        with FileLock(path.with_suffix(".lock"), timeout=0):
            return path.rename(beside(path))
    return None


def _delete(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path)
    else:
        path.unlink()
