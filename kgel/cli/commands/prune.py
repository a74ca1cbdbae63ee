"""`kgel prune`: show what no kept run needs, and delete it."""

import sys
from collections import Counter, defaultdict
from pathlib import Path

import typer

from kgel.cli.tables import megabytes, print_table
from kgel.pipeline.runs.pruning import PrunePlan, bytes_freed, plan_pruning, prune
from kgel.pipeline.runs.retention import Policy
from kgel.progress import lines
from warehouse.store.workspace import Workspace

MAX_EXAMPLES = 3
"""The artifacts that are named for each stage, so that its row fits a line."""


def run_prune(workspace: Workspace, policy: Policy, is_agreed: bool, is_dry_run: bool) -> None:
    """Print what the policy would delete, and delete it if the user agrees."""
    with lines("prune"):
        plan = plan_pruning(workspace, policy)
    reasons = Counter(plan.kept.values())
    print_table(["kept runs", "why"], [(count, reason) for reason, count in reasons.items()])
    if not (plan.runs or plan.artifacts or plan.leftovers):
        print("\nThere is nothing to delete.")
        return
    _show(plan)
    if is_dry_run or not (is_agreed or _confirm()):
        print("Nothing was deleted. `kgel prune --yes` deletes these.")
        return
    with lines("prune"):
        freed, in_use = prune(workspace, policy, plan)
    print(f"Freed {megabytes(freed):,} MB.")
    if in_use:
        print(
            f"{len(in_use)} of these stay for an open connection: prune again when it has closed."
        )


def _confirm() -> bool:
    return sys.stdin.isatty() and typer.confirm("Delete these?")


def _show(plan: PrunePlan) -> None:
    """Print the runs that would be pruned, their artifacts by stage, and the room to be won."""
    by_stage: dict[str, list[Path]] = defaultdict(list)
    for path, stage in plan.artifacts.items():
        by_stage[stage or "(no run)"].append(path)
    rows = []
    for name, paths in sorted(by_stage.items()):
        examples = " ".join(path.name for path in paths[:MAX_EXAMPLES])
        rows.append((name, len(paths), megabytes(bytes_freed(paths)), examples))
    if plan.runs:
        print(f"\nRuns to prune: {len(plan.runs)}, from {plan.runs[0]} to {plan.runs[-1]}")
    if rows:
        print()
        print_table(["stage", "artifacts", "MB", "such as"], rows)
    total = megabytes(bytes_freed([*plan.artifacts, *plan.leftovers]))
    print(f"\nWith {len(plan.leftovers)} keys, checkpoints and drafts, that is {total:,} MB.")
