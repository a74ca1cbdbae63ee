"""The data checks: rules that a table's rows must keep, and shares that must not drop.

A new check is an entry of `CHECKS`, with its query in an SQL file here, and a setting of its name
under `[checks]`.
"""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal, NamedTuple

from warehouse.schema import interim
from warehouse.schema import scores as score_tables
from warehouse.schema import tables as t
from warehouse.schema.declaration import Table
from warehouse.sql import Connection

ROUNDING_ERROR = 1e-12
"""Allowed for, so that a share which falls by exactly the limit passes."""


class Outcome(NamedTuple):
    """What a check found."""

    breach: Literal["firm", "doubtful"] | None
    """None if it passed. A firm breach may fail the run, and a doubtful one only warns."""
    failures: int
    detail: str | None


@dataclass(frozen=True)
class Rule:
    """A check that every row of a table must pass."""

    name: str
    table: Table
    query: str
    """Gives an `example` for each row that breaks the rule."""
    meaning: str
    """What those rows are, in words for the message."""
    reads: tuple[Table, ...] = ()
    """The query's other tables. They are in the same artifact, or in the stage's inputs."""
    judges_labels: bool = False
    """If so, it only warns on a test set, whose labels must not decide on a model."""

    def run(self, db: Connection, max_drop: float) -> Outcome:
        """Run the check on a database that has a view for each of its tables."""
        [(count, example)] = db.sql(f"SELECT count(*), min(example) FROM ({self.query})").fetchall()
        if not count:
            return Outcome(None, 0, None)
        return Outcome("firm", count, f"{self.meaning} ({count:,}), such as {example}")


@dataclass(frozen=True)
class Drop(Rule):
    """A check that the share of good items has not fallen since the last published run.

    Its query gives an `example` for each item, and whether it is `good`. It names its tables as
    `{run}NAME`, and so runs on the new ones, `NAME`, and on the published ones, `old_NAME`.
    """

    def run(self, db: Connection, max_drop: float) -> Outcome:
        """Compare the shares among the items that both runs have, and then among all."""
        query = _sql("drop").format(
            old=self.query.format(run="old_"), new=self.query.format(run="")
        )
        [(lost, example, old_common, new_common, old_all, new_all)] = db.sql(query).fetchall()
        if fall := _describe_fall(old_common, new_common, max_drop):
            detail = f"of those that the last run had too, {self.meaning} {fall}, as with {example}"
            return Outcome("firm", lost, detail)
        if fall := _describe_fall(old_all, new_all, max_drop):
            # New items are worse than the old, or good ones have left.
            return Outcome("doubtful", lost, f"{self.meaning} {fall}")
        return Outcome(None, lost, f"{self.meaning} are {new_all or 0:.1%}")


def _describe_fall(before: float | None, after: float | None, max_drop: float) -> str | None:
    """Return words for a share's fall, or None if it is within the limit or had no items."""
    if before is None or after is None or before - after <= max_drop + ROUNDING_ERROR:
        return None
    return f"fell from {before:.1%} to {after:.1%}"


def _sql(name: str) -> str:
    return Path(__file__).with_name(f"{name}.sql").read_text()


def _unique_key(table: Table) -> Rule:
    """Return the rule that a table's key is never null or repeated."""
    key = ", ".join(table.key)
    has_null = " OR ".join(f"{name} IS NULL" for name in table.key)
    query = f"""
        SELECT concat_ws(' ', {key}) AS example FROM {table.name}
        GROUP BY {key} HAVING count(*) > 1 OR {has_null}
    """
    return Rule("unique_keys", table, query, f"keys ({key}) are null or repeated")


def _foreign_key(table: Table, parent: Table) -> Rule:
    """Return the rule that each row of `table` has the key of a row of `parent`."""
    key = ", ".join(parent.key)
    query = f"""
        SELECT concat_ws(' ', {key}) AS example
        FROM {table.name} ANTI JOIN {parent.name} USING ({key})
    """
    return Rule("references", table, query, f"rows point to nothing in {parent.name}", (parent,))


CHECKS = (
    *(_unique_key(table) for table in (*t.VIEWS, *score_tables.VIEWS) if table.key),
    _foreign_key(t.ALIASES, t.ENTITIES),
    _foreign_key(t.ENTITY_VECTORS, t.ENTITIES),
    _foreign_key(t.ABSENT_QIDS, t.ENTITIES),
    _foreign_key(t.CANDIDATES, t.MENTIONS),
    _foreign_key(score_tables.PREDICTIONS, t.MENTIONS),
    _foreign_key(score_tables.CANDIDATE_SCORES, t.MENTIONS),
    _foreign_key(t.MENTIONS, t.DOCUMENTS),
    Rule("references", t.TRIPLES, _sql("triples"), "triples touch no entity", reads=(t.ENTITIES,)),
    Rule(
        "offsets",
        t.MENTIONS,
        _sql("offsets"),
        "mentions differ from the text at their offsets",
        reads=(t.DOCUMENTS,),
    ),
    Rule(
        "known_labels",
        t.MENTIONS,
        _sql("known_labels"),
        "labels name no entity of the knowledge base",
        reads=(t.ENTITIES,),
        judges_labels=True,
    ),
    Rule(
        "known_aliases",
        interim.ALIAS_TARGETS,
        _sql("known_aliases"),
        "aliases name no entity of the knowledge base",
    ),
    Rule("unique_qids", t.ENTITIES, _sql("unique_qids"), "QIDs belong to several entities"),
    Rule(
        "unique_ids",
        interim.SHARED_IDS,
        _sql("unique_ids"),
        "new documents have the id of another, and are kept beside it",
    ),
    Drop("mapping_coverage", t.MAPPINGS, _sql("mapping_coverage"), "the titles with a QID"),
    Drop(
        "candidate_recall",
        t.CANDIDATES,
        _sql("candidate_recall"),
        "the mentions with their entity among the candidates",
        reads=(t.MENTIONS,),
        judges_labels=True,
    ),
)
