"""What a stage is handed while it builds."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from etl.intake import Intake
from kgel.progress import Report
from warehouse.artifacts import Draft


@dataclass
class Job:
    out: Draft
    """The artifact that it is writing."""
    work: Path
    """Its own folder, which survives a kill and is removed once the artifact is published."""
    shared: Path
    """A folder for what outlasts one key, such as a crawl's answers."""
    fresh_since: float
    """Answers from a live source that are older than this time must be asked for again."""
    wanted_device: str
    report: Report
    intake: Intake = field(default_factory=Intake)
    device: str | None = None
    """The device that the stage used, for the record."""
    notes: dict[str, Any] = field(default_factory=dict)
    """Anything else for the record. Times go here, never into the artifact."""
