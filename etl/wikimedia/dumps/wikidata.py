"""Wikidata's items and triples, from its JSON dump, its truthy N-Triples, or its API."""

import re
from collections.abc import Iterator, Sequence
from itertools import chain
from pathlib import Path
from typing import Any

import msgspec
import pyarrow as pa
import pyarrow.compute as pc
from msgspec import Struct

from etl.errors import InputError
from etl.io.files import open_bytes, whole_lines
from etl.io.read_log import ReadLog
from etl.io.threads import ahead
from etl.knowledge.titles import whole_characters
from warehouse.schema.interim import FACTS, ITEMS

Batch = tuple[pa.Table, pa.Table]
"""ITEMS and FACTS."""
BLOCK_BYTES = 4 << 20
ANY_LANGUAGE = "mul"
_ITEM = r"<http://www\.wikidata\.org/entity/Q(?P<{}>[0-9]{{1,9}})>"
_NAMING = {
    "label": "rdf-schema#label",
    "description": "schema.org/description",
    "aliases": "core#altLabel",
}


class _Value(Struct, gc=False):
    kind: str = msgspec.field(name="entity-type", default="")
    number: int = msgspec.field(name="numeric-id", default=0)
    id: str = ""


class _Datum(Struct, gc=False):
    value: _Value | str


class _Snak(Struct, gc=False):
    datavalue: _Datum | None = None


class _Statement(Struct, gc=False):
    mainsnak: _Snak
    rank: str = "normal"


class _Text(Struct, gc=False):
    value: str


def entity_type(language: str) -> Any:
    """Only these fields are decoded, which is most of the speed. Old dumps write `{}` as `[]`."""

    def by_language(kind: Any) -> Any:
        fields = [("own", kind | None, None), ("any", kind | None, None)]
        return (
            msgspec.defstruct("Texts", fields, rename={"own": language, "any": ANY_LANGUAGE})
            | list[None]
        )

    return msgspec.defstruct(
        "Entity",
        [
            ("id", str),
            ("labels", by_language(_Text), []),
            ("descriptions", by_language(_Text), []),
            ("aliases", by_language(list[_Text]), []),
            ("claims", dict[str, list[_Statement]] | list[None], []),
        ],
    )


def as_batch(entities: Sequence[Any], merged: Sequence[tuple[str, str]] = ()) -> Batch:
    """Of each property, the statements of the best rank that is not deprecated, as in truthy."""
    items: list[dict[str, Any]] = [
        {"id": int(old[1:]), "merged_into": int(new[1:])} for old, new in merged
    ]
    facts = []
    for entity in (entity for entity in entities if entity.id.startswith("Q")):
        number = int(entity.id[1:])
        label, description, aliases = (
            [text for text in (texts.own, texts.any) if text] if texts else []
            for texts in (entity.labels, entity.descriptions, entity.aliases)
        )
        items.append(
            {
                "id": number,
                "label": label[0].value if label else None,
                "description": description[0].value if description else None,
                "aliases": [alias.value for some in aliases for alias in some],
            }
        )
        for name, statements in (entity.claims or {}).items():
            best = "preferred" if any(one.rank == "preferred" for one in statements) else "normal"
            for one in statements:
                value = one.mainsnak.datavalue and one.mainsnak.datavalue.value
                if one.rank == best and type(value) is _Value and value.kind == "item":
                    facts.append((number, int(name[1:]), value.number or int(value.id[1:])))
    return ITEMS.of(items), pa.table(
        [[fact[at] for fact in facts] for at in range(3)], schema=FACTS.arrow
    )


def read_dump(path: Path, language: str, read_log: ReadLog) -> Iterator[Batch]:
    with open_bytes(path) as stream:
        first = whole_lines(stream, 0, path)
        blocks = ahead(lambda: whole_lines(stream, BLOCK_BYTES, path))
        if first.strip() == b"[":
            yield from _from_json(blocks, path, language, read_log)
        elif first.startswith((b"<", b"#")):
            yield from (
                _from_n_triples(b, path, language, read_log) for b in chain([first], blocks)
            )
        else:
            raise InputError(f"{path}, line 1: expected the `[` of a JSON dump, or N-Triples")


def _from_json(
    blocks: Iterator[bytes], path: Path, language: str, read_log: ReadLog
) -> Iterator[Batch]:
    decode, number, is_closed = msgspec.json.Decoder(entity_type(language)).decode, 1, False
    for block in blocks:
        entities, view, start, first = [], memoryview(block), 0, number + 1
        while start < len(block):
            stop = block.find(b"\n", start) + 1 or len(block)
            end, number = block.rfind(b"}", start, stop) + 1, number + 1
            if not end and (rest := block[start:stop].strip(b", \r\n")) in (b"", b"]"):
                is_closed |= rest == b"]"
            else:
                try:
                    entities.append(decode(view[start:end]))
                    is_closed = False
                except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
                    raise InputError(
                        f"{path}, line {number:,} is damaged or cut off: {error}"
                    ) from None
            start = stop
        read_log.count(path, len(entities))
        try:
            batch = as_batch(entities)
        except (ValueError, OverflowError) as error:
            raise InputError(f"{path}, lines {first:,} to {number:,}: a bad id: {error}") from None
        yield batch
    if not is_closed:
        raise InputError(f"{path} is cut off after line {number:,}: it has no closing `]`")


def _from_n_triples(block: bytes, path: Path, language: str, read_log: ReadLog) -> Batch:
    """An item's names may come in several rows."""
    done = read_log.rows[str(path)]
    try:
        lines = pc.split_pattern(
            pa.array([block.removesuffix(b"\n")]).cast(pa.string()), "\n"
        ).flatten()
    except pa.ArrowInvalid:
        raise InputError(f"{path} is not UTF-8 after line {done:,}") from None
    read_log.count(path, len(lines))
    lines = pc.ascii_rtrim_whitespace(lines)
    odd = pc.indices_nonzero(pc.invert(pc.ends_with(lines, ".")))
    for at, line in zip(odd.to_pylist(), lines.take(odd).to_pylist(), strict=True):
        if line and not line.startswith("#"):
            raise InputError(f"{path}, line {done + at + 1:,} is damaged or cut off")

    def matching(hint: str, pattern: str) -> pa.Table:
        some = lines.filter(pc.match_substring_regex(lines, hint))
        return pa.Table.from_struct_array(pc.extract_regex(some, pattern).drop_null())

    direct = r"<http://www\.wikidata\.org/prop/direct/P(?P<relation>[0-9]{1,9})>"
    facts = matching(
        r"/direct/P[0-9]+> <", f"^{_ITEM.format('head')} {direct} {_ITEM.format('tail')}"
    )
    merged = matching("owl#sameAs", f"^{_ITEM.format('id')} <[^>]*> {_ITEM.format('merged_into')}")
    items: list[dict[str, Any]] = [
        {name: int(value) for name, value in row.items()} for row in merged.to_pylist()
    ]
    tags = f"{re.escape(language)}|{ANY_LANGUAGE}"
    named = f'^{_ITEM.format("id")} <(?P<how>[^>]*)> "(?P<text>.*)"@(?P<tag>{tags}) ?\\.$'
    for row in matching(f'"@({tags}) ?\\.$', named).to_pylist():
        text = row["text"].encode("raw_unicode_escape").decode("unicode_escape", "replace")
        text = whole_characters(text)
        for column, ending in _NAMING.items():
            if row["how"].endswith(ending):
                is_spare = column == "aliases" or (column == "label" and row["tag"] == ANY_LANGUAGE)
                items.append(
                    {"id": int(row["id"])} | ({"aliases": [text]} if is_spare else {column: text})
                )
    return ITEMS.of(items), facts.cast(FACTS.arrow)
