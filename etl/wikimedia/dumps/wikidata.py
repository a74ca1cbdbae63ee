"""Read Wikidata's items and facts from its JSON dump or its truthy N-Triples."""

import re
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import Any

import msgspec
import pyarrow as pa
import pyarrow.compute as pc

from etl.errors import InputError
from etl.io.files import open_bytes, whole_lines
from etl.io.read_log import ReadLog
from etl.io.threads import read_ahead
from etl.knowledge.titles import whole_characters
from etl.wikimedia.wikidata_json import ANY_LANGUAGE, Batch, as_batch, entity_type
from warehouse.schema.interim import FACTS, ITEMS

BLOCK_BYTES = 4 << 20
"""How much of the dump makes one batch, which bounds the memory."""
_PROPERTY = r"<http://www\.wikidata\.org/prop/direct/P(?P<relation>[0-9]{1,9})>"


def read_dump(path: Path, language: str, read_log: ReadLog) -> Iterator[Batch]:
    """Yield batches of a dump in either format, with the items' names in `language`."""
    with open_bytes(path) as stream:
        first_line = whole_lines(stream, 0, path)
        blocks = read_ahead(lambda: whole_lines(stream, BLOCK_BYTES, path))
        if first_line.strip() == b"[":
            yield from _from_json(blocks, path, language, read_log)
        elif first_line.startswith((b"<", b"#")):
            for block in chain([first_line], blocks):
                yield _from_n_triples(_checked_lines(block, path, read_log), language)
        else:
            raise InputError(f"{path}, line 1: expected the `[` of a JSON dump, or N-Triples")


def _from_json(
    blocks: Iterator[bytes], path: Path, language: str, read_log: ReadLog
) -> Iterator[Batch]:
    """Yield a batch for each block of the lines after `[`: an entity on each, and then `]`."""
    decoder = msgspec.json.Decoder(entity_type(language))
    line = 1
    is_closed = False
    for block in blocks:
        first_line = line + 1
        entities = []
        for start, stop in _line_spans(block):
            line += 1
            object_end = block.rfind(b"}", start, stop) + 1
            if not object_end and block[start:stop].strip(b", \r\n") in (b"", b"]"):
                is_closed |= b"]" in block[start:stop]
                continue
            try:
                entities.append(decoder.decode(memoryview(block)[start:object_end]))
            except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
                raise InputError(f"{path}, line {line:,} is damaged or cut off: {error}") from None
            is_closed = False
        read_log.count(path, len(entities))
        try:
            batch = as_batch(entities)
        except (ValueError, OverflowError) as error:
            place = f"{path}, lines {first_line:,} to {line:,}"
            raise InputError(f"{place}: a bad id: {error}") from None
        yield batch
    if not is_closed:
        raise InputError(f"{path} is cut off after line {line:,}: it has no closing `]`")


def _line_spans(block: bytes) -> Iterator[tuple[int, int]]:
    """Yield where each line starts and stops. The lines are long, so they are not copied."""
    start = 0
    while start < len(block):
        line_end = block.find(b"\n", start)
        stop = len(block) if line_end < 0 else line_end + 1
        yield start, stop
        start = stop


def _checked_lines(block: bytes, path: Path, read_log: ReadLog) -> pa.Array:
    """Split a block of N-Triples into lines, and refuse a statement with no closing full stop."""
    lines_before = read_log.rows[str(path)]
    try:
        text = pa.array([block.removesuffix(b"\n")]).cast(pa.string())
    except pa.ArrowInvalid:
        raise InputError(f"{path} is not UTF-8 after line {lines_before:,}") from None
    lines = pc.ascii_rtrim_whitespace(pc.split_pattern(text, "\n").flatten())
    read_log.count(path, len(lines))
    unclosed = pc.indices_nonzero(pc.invert(pc.ends_with(lines, ".")))
    for index, line in zip(unclosed.to_pylist(), lines.take(unclosed).to_pylist(), strict=True):
        if line and not line.startswith("#"):
            raise InputError(f"{path}, line {lines_before + index + 1:,} is damaged or cut off")
    return lines


def _from_n_triples(lines: pa.Array, language: str) -> Batch:
    """Convert lines of N-Triples. Each name and each merge of an item is a row of its own."""
    facts = _extract(lines, "/direct/P[0-9]+> <", f"^{_item('head')} {_PROPERTY} {_item('tail')}")
    merges = _extract(lines, "owl#sameAs", f"^{_item('id')} <[^>]*> {_item('merged_into')}")
    items: list[dict[str, Any]] = [
        {"id": int(row["id"]), "merged_into": int(row["merged_into"])} for row in merges.to_pylist()
    ]
    items += _name_rows(lines, language)
    return ITEMS.of(items), facts.cast(FACTS.arrow)


def _name_rows(lines: pa.Array, language: str) -> Iterator[dict[str, Any]]:
    """Yield a row of ITEMS for each label, description and alias."""
    ending = rf'"@(?P<language>{re.escape(language)}|{ANY_LANGUAGE}) ?\.$'
    pattern = f'^{_item("id")} <(?P<predicate>[^>]*)> "(?P<text>.*){ending}'
    for row in _extract(lines, ending, pattern).to_pylist():
        number = int(row["id"])
        text = _unescaped(row["text"])
        is_label = row["predicate"].endswith("rdf-schema#label")
        # A label for any language is an alias here, since another row may have the item's label.
        if is_label and row["language"] != ANY_LANGUAGE:
            yield {"id": number, "label": text}
        elif is_label or row["predicate"].endswith("core#altLabel"):
            yield {"id": number, "aliases": [text]}
        elif row["predicate"].endswith("schema.org/description"):
            yield {"id": number, "description": text}


def _item(group: str) -> str:
    """Return the pattern of an item's IRI, which captures its number as `group`."""
    return rf"<http://www\.wikidata\.org/entity/Q(?P<{group}>[0-9]{{1,9}})>"


def _extract(lines: pa.Array, hint: str, pattern: str) -> pa.Table:
    """Return the groups of `pattern` as columns. Capturing is slow, so `hint` picks the lines."""
    likely = lines.filter(pc.match_substring_regex(lines, hint))
    return pa.Table.from_struct_array(pc.extract_regex(likely, pattern).drop_null())


def _unescaped(literal: str) -> str:
    """Decode the backslash escapes of an N-Triples string, which are Python's too."""
    return whole_characters(
        literal.encode("raw_unicode_escape").decode("unicode_escape", "replace")
    )
