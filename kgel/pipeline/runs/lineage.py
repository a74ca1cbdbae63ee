"""The stages behind a run or one of its stages, as the records have them."""

from collections.abc import Iterable

from warehouse.runs.events import StageRecord
from warehouse.runs.journal import Journal

Node = tuple[str, str]
"""A run's id and a stage."""


def is_about_the_default(stage: str) -> bool:
    """Return whether promotion added this stage to a run. Its model may be an earlier run's."""
    return stage.startswith(("gate_", "refresh_")) or stage == "evaluate_default"


def inputs_of(record: StageRecord) -> list[Node]:
    return [(given["run_id"], stage) for stage, given in record.inputs.items()]


def upstream_of(records: Journal, roots: Iterable[Node]) -> dict[Node, StageRecord]:
    """The last attempt at each of these, and at everything that it follows from."""
    found: dict[Node, StageRecord] = {}
    waiting = list(roots)
    while waiting:
        if (node := waiting.pop()) not in found and (attempts := records.attempts(*node)):
            found[node] = attempts[-1]
            waiting += inputs_of(attempts[-1])
    return found


def ends_of(records: Journal, run_id: str) -> list[Node]:
    """The run's stages that no other of its stages reads."""
    attempts = [a for a in records.attempts(run_id) if not is_about_the_default(a.stage)]
    read = {node for attempt in attempts for node in inputs_of(attempt)}
    return [node for node in dict.fromkeys((run_id, a.stage) for a in attempts) if node not in read]
