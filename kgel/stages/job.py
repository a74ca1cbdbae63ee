"""What a stage is handed while it builds."""

from collections.abc import Iterable, Iterator, Sequence, Sized
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Protocol

from etl.io.read_log import ReadLog
from kgel.progress import Report
from warehouse.runs.events import RunRecord, StageResult
from warehouse.store.artifacts import Draft
from warehouse.store.workspace import Workspace


class OnDevice(Protocol):
    """What knows where it has computed."""

    @property
    def device(self) -> str:
        """`cpu` or `cuda`."""


@dataclass
class Job:
    """One build of a stage: where it writes, and what it reports for the stage's record."""

    out: Draft
    """The artifact that it is writing."""
    work: Path
    """Its own folder, which survives a kill and is removed once the artifact is published."""
    shared: Path
    """A folder for what outlasts one key, such as a crawl's answers."""
    fresh_since: float
    """Answers from a live source that are older than this time must be asked for again."""
    wanted_device: str
    """The project's `device`, which may be `auto`, if the stage `uses_gpu`. Otherwise `cpu`."""
    report: Report
    """Call it to show progress."""
    workspace: Workspace
    run: RunRecord
    is_forced: bool
    """Whether the user asked for it to be done again."""
    inputs: dict[str, StageResult] = field(default_factory=dict)
    """For the record: each stage that it chose to read as it ran, beyond those in the plan."""
    stored_rejects: int = 0
    """How many rejects it put into the document store."""
    read_log: ReadLog = field(default_factory=ReadLog)
    """The rows that it read from source files, and those that it rejected."""
    rejects: list[dict[str, Any]] = field(default_factory=list)
    """Further rows for the view `rejects`. Unlike the read log's, their number fails no stage."""
    device: str | None = None
    """The device that the stage used, for the record."""
    notes: dict[str, Any] = field(default_factory=dict)
    """Anything else for the record. Times go here, never into the artifact."""

    @contextmanager
    def recording_device_of(self, worker: OnDevice) -> Iterator[None]:
        """Record the device that `worker` has used by the end of the block, even if that fails."""
        try:
            yield
        finally:
            self.device = worker.device

    def counting[T: Sequence[Sized]](
        self, batches: Iterable[T], what: str, total: int = 0
    ) -> Iterator[T]:
        """Yield the batches, and report progress by the rows of each one's first table.

        `what` names those rows. A `total` of 0 means that their number is not known.
        """
        done = 0
        for batch in batches:
            done += len(batch[0])
            self.report(done, total, what)
            yield batch
