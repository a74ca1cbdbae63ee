"""Find the stages upstream of a run or of one of its stages, as the records have them."""

from collections.abc import Iterable

from warehouse.runs.events import StageRecord
from warehouse.runs.journal import Journal

Node = tuple[str, str]
"""A run's id and a stage's name."""


def inputs_of(record: StageRecord) -> list[Node]:
    """Return the stages that an attempt read."""
    return [(result["run_id"], stage) for stage, result in record.inputs.items()]


def upstream_of(journal: Journal, roots: Iterable[Node]) -> dict[Node, StageRecord]:
    """Return the last attempt at each of these stages, and at every stage upstream of them."""
    upstream: dict[Node, StageRecord] = {}
    waiting = list(roots)
    while waiting:
        node = waiting.pop()
        if node not in upstream and (attempts := journal.attempts(*node)):
            upstream[node] = attempts[-1]
            waiting += inputs_of(attempts[-1])
    return upstream


def final_stages(journal: Journal, run_id: str) -> list[Node]:
    """Return a run's stages that none of its others reads, leaving out those of promotion."""
    attempts = [attempt for attempt in journal.attempts(run_id) if not attempt.is_for_promotion]
    nodes = dict.fromkeys((run_id, attempt.stage) for attempt in attempts)
    inputs = {node for attempt in attempts for node in inputs_of(attempt)}
    return [node for node in nodes if node not in inputs]
