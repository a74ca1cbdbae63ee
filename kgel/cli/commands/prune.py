"""`kgel prune`"""

import sys
from collections import defaultdict
from pathlib import Path

import typer

from kgel.cli.commands.sql import print_table
from kgel.pipeline.runs.pruning import PrunePlan, bytes_freed, plan_pruning, prune
from kgel.pipeline.runs.retention import Policy
from kgel.progress import lines
from warehouse.store.workspace import Workspace


def run_prune(workspace: Workspace, policy: Policy, is_agreed: bool, is_dry_run: bool) -> None:
    with lines("prune"):
        found = plan_pruning(workspace, policy)
    reasons = list(found.kept.values())
    print_table(["kept runs", "why"], [(reasons.count(why), why) for why in dict.fromkeys(reasons)])
    if not (found.runs or found.artifacts or found.leftovers):
        print("\nThere is nothing to delete.")
        return
    _show(found)
    if is_dry_run or not (is_agreed or (sys.stdin.isatty() and typer.confirm("Delete these?"))):
        print("Nothing was deleted. `kgel prune --yes` deletes these.")
        return
    with lines("prune"):
        freed, in_use = prune(workspace, policy, found)
    print(f"Freed {freed / 1e6:,.1f} MB.")
    if in_use:
        print(
            f"{len(in_use)} of these stay for an open connection: prune again when it has closed."
        )


def _show(found: PrunePlan) -> None:
    groups: dict[str, list[Path]] = defaultdict(list)
    for path, stage in found.artifacts.items():
        groups[stage or "(no run)"].append(path)
    rows = [
        (name, len(paths), round(bytes_freed(paths) / 1e6, 1), " ".join(p.name for p in paths[:3]))
        for name, paths in sorted(groups.items())
    ]
    if found.runs:
        print(f"\nRuns to prune: {len(found.runs)}, from {found.runs[0]} to {found.runs[-1]}")
    if rows:
        print()
        print_table(["stage", "artifacts", "MB", "such as"], rows)
    total = bytes_freed([*found.artifacts, *found.leftovers]) / 1e6
    print(f"\nWith {len(found.leftovers)} keys, checkpoints and drafts, that is {total:,.1f} MB.")
