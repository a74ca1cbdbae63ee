"""The data checks: rules that a table's rows must keep, and shares that must not drop."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal, NamedTuple

from warehouse.schema import interim
from warehouse.schema import tables as t
from warehouse.schema.declaration import Table
from warehouse.sql import Connection


class Outcome(NamedTuple):
    breach: Literal["firm", "doubtful"] | None
    failures: int
    detail: str | None


@dataclass(frozen=True)
class Rule:
    """Its query gives an `example` for each row that breaks it."""

    name: str
    table: Table
    reads: tuple[Table, ...]
    """Besides `table`. They are in the same artifact, or in the stage's inputs."""
    query: str
    meaning: str
    judges_labels: bool = False
    """If so, it only warns on a test set, whose labels must not decide on a model."""

    def run(self, db: Connection, most_drop: float) -> Outcome:
        [(count, example)] = db.sql(f"SELECT count(*), min(example) FROM ({self.query})").fetchall()
        if not count:
            return Outcome(None, 0, None)
        return Outcome("firm", count, f"{self.meaning} ({count:,}), such as {example}")


@dataclass(frozen=True)
class Drop(Rule):
    """Its query gives an `example` for each item, and whether it is `good`.

    It reads `{run}NAME`, and is run on the new tables and on those last published.
    """

    def run(self, db: Connection, most_drop: float) -> Outcome:
        old, new = (self.query.format(run=run) for run in ("old_", ""))
        [(lost, example, *shares)] = db.sql(f"""
            SELECT
                count(*) FILTER (o.good AND NOT n.good),
                min(example) FILTER (o.good AND NOT n.good),
                avg(o.good::INT) FILTER (n.good IS NOT NULL),
                avg(n.good::INT) FILTER (o.good IS NOT NULL),
                avg(o.good::INT), avg(n.good::INT)
            FROM ({old}) o FULL JOIN ({new}) n USING (example)
        """).fetchall()

        def fall(before: float | None, after: float | None) -> str | None:
            if before is None or after is None or before - after <= most_drop + 1e-12:
                return None
            return f"fell from {before:.1%} to {after:.1%}"

        if fell := fall(*shares[:2]):
            detail = f"of those that the last run had too, {self.meaning} {fell}, as with {example}"
            return Outcome("firm", lost, detail)
        if fell := fall(*shares[2:]):  # New items are worse than the old, or good ones have left.
            return Outcome("doubtful", lost, f"{self.meaning} {fell}")
        return Outcome(None, lost, f"{self.meaning} are {shares[3] or 0:.1%}")


def _sql(name: str) -> str:
    return Path(__file__).with_name(f"{name}.sql").read_text()


def _example(columns: tuple[str, ...]) -> str:
    return f"concat_ws(' ', {', '.join(columns)}) AS example"


def _unique(table: Table) -> Rule:
    key = ", ".join(table.key)
    nulls = " OR ".join(f"{name} IS NULL" for name in table.key)
    query = f"SELECT {_example(table.key)} FROM {table.name} GROUP BY {key}"
    query += f" HAVING count(*) > 1 OR {nulls}"
    return Rule("unique_keys", table, (), query, f"keys ({key}) are null or repeated")


def _reference(table: Table, parent: Table) -> Rule:
    """The parent's key has the same columns in `table`."""
    query = f"SELECT {_example(parent.key)} FROM {table.name} ANTI JOIN {parent.name}"
    query += f" USING ({', '.join(parent.key)})"
    return Rule("references", table, (parent,), query, f"rows point to nothing in {parent.name}")


def _offsets(table: Table, texts: Table) -> Rule:
    query = _sql("offsets").format(spans=table.name, texts=texts.name, key=", ".join(texts.key))
    return Rule("offsets", table, (texts,), query, "mentions differ from the text at their offsets")


def _shared(name: str, table: Table, column: str, owner: str, meaning: str) -> Rule:
    query = f"""
        SELECT concat({column}, ': ', min({owner}), ' and ', max({owner})) AS example
        FROM {table.name} WHERE {column} IS NOT NULL
        GROUP BY {column} HAVING min({owner}) <> max({owner})
    """
    return Rule(name, table, (), query, meaning)


CHECKS = (
    *(_unique(table) for table in t.VIEWS if table.key),
    *(_reference(table, t.ENTITIES) for table in (t.ALIASES, t.ENTITY_VECTORS, t.ABSENT_QIDS)),
    *(_reference(table, t.MENTIONS) for table in (t.CANDIDATES, t.PREDICTIONS, t.CANDIDATE_SCORES)),
    _reference(t.MENTIONS, t.DOCUMENTS),
    Rule("references", t.TRIPLES, (t.ENTITIES,), _sql("triples"), "triples touch no entity"),
    _offsets(t.MENTIONS, t.DOCUMENTS),
    Rule(
        "known_labels", t.MENTIONS, (t.ENTITIES,),
        "SELECT gold AS example FROM mentions ANTI JOIN entities ON entity = gold WHERE gold > ''",
        "labels name no entity of the knowledge base", judges_labels=True,
    ),
    Rule(
        "known_aliases", interim.ALIAS_TARGETS, (), _sql("known_aliases"),
        "aliases name no entity of the knowledge base",
    ),
    _shared("unique_qids", t.ENTITIES, "qid", "entity", "QIDs belong to several entities"),
    Rule(
        "unique_ids", interim.SHARED_IDS, (),
        "SELECT concat(file, ', line ', line) AS example FROM shared_ids",
        "new documents have the id of another, and are kept beside it",
    ),
    Drop("mapping_coverage", t.MAPPINGS, (), _sql("mapping_coverage"), "the titles with a QID"),
    Drop(
        "candidate_recall", t.CANDIDATES, (t.MENTIONS,), _sql("candidate_recall"),
        "the mentions with their entity among the candidates", judges_labels=True,
    ),
)  # fmt: skip
