"""Wikidata's JSON for entities, which its dump and its API share, as tables of items and facts."""

from collections.abc import Sequence
from typing import Any

import msgspec
import pyarrow as pa
from msgspec import Struct

from warehouse.schema.interim import FACTS, ITEMS

Batch = tuple[pa.Table, pa.Table]
"""Rows of ITEMS and of FACTS. Items and properties are numbers: Q5 and P31 are 5 and 31."""
ANY_LANGUAGE = "mul"
"""Wikidata's code for a name that holds in every language."""
_EmptyMap = list[None]
"""Old dumps write `{}` as `[]`."""


class _Value(Struct, gc=False):
    entity_type: str = msgspec.field(name="entity-type", default="")
    numeric_id: int = msgspec.field(name="numeric-id", default=0)
    id: str = ""


class _DataValue(Struct, gc=False):
    value: _Value | str


class _Snak(Struct, gc=False):
    datavalue: _DataValue | None = None


class _Statement(Struct, gc=False):
    mainsnak: _Snak
    rank: str = "normal"


class _Text(Struct, gc=False):
    value: str


def entity_type(language: str) -> Any:
    """Return the msgspec type of an entity, with its names in `language` and its statements.

    Other fields and languages are skipped without being decoded, which is most of the speed.
    """

    def by_language(value_type: Any) -> Any:
        codes = {"in_language": language, "in_any_language": ANY_LANGUAGE}
        fields = [(name, value_type | None, None) for name in codes]
        return msgspec.defstruct("Texts", fields, rename=codes) | _EmptyMap

    return msgspec.defstruct(
        "Entity",
        [
            ("id", str),
            ("labels", by_language(_Text), []),
            ("descriptions", by_language(_Text), []),
            ("aliases", by_language(list[_Text]), []),
            ("claims", dict[str, list[_Statement]] | _EmptyMap, []),
        ],
    )


def as_batch(entities: Sequence[Any], merged: Sequence[tuple[str, str]] = ()) -> Batch:
    """Convert the items among decoded entities to tables. `merged` has old and new QIDs."""
    items: list[dict[str, Any]] = [
        {"id": int(old[1:]), "merged_into": int(new[1:])} for old, new in merged
    ]
    facts = []
    for entity in entities:
        if entity.id.startswith("Q"):
            number = int(entity.id[1:])
            items.append(_item_row(number, entity))
            facts += _truthy_facts(number, entity.claims or {})
    columns = [[fact[column] for fact in facts] for column in range(len(FACTS.names))]
    return ITEMS.of(items), pa.table(columns, schema=FACTS.arrow)


def _item_row(number: int, entity: Any) -> dict[str, Any]:
    labels = _by_preference(entity.labels)
    descriptions = _by_preference(entity.descriptions)
    return {
        "id": number,
        "label": labels[0].value if labels else None,
        "description": descriptions[0].value if descriptions else None,
        "aliases": [alias.value for group in _by_preference(entity.aliases) for alias in group],
    }


def _by_preference(texts: Any) -> list[Any]:
    """Return what an entity has in the chosen language, and then what it has for any language."""
    if not texts:
        return []
    return [text for text in (texts.in_language, texts.in_any_language) if text]


def _truthy_facts(head: int, claims: dict[str, list[_Statement]]) -> list[tuple[int, int, int]]:
    """Return an item's triples to other items, from each property's best rank but deprecated."""
    facts = []
    for property_id, statements in claims.items():
        has_preferred = any(statement.rank == "preferred" for statement in statements)
        best_rank = "preferred" if has_preferred else "normal"
        for statement in statements:
            datavalue = statement.mainsnak.datavalue
            if statement.rank != best_rank or datavalue is None:
                continue
            value = datavalue.value
            if type(value) is _Value and value.entity_type == "item":
                tail = value.numeric_id or int(value.id[1:])
                facts.append((head, int(property_id[1:]), tail))
    return facts
