"""The JSON lines of `kgel link`, with a gold `entity` on each mention."""

import re
from collections.abc import Iterator
from typing import Any

from etl.corpora.documents import MAX_PRIOR, MAX_TEXT_LENGTH, Candidates, Document, Mention
from etl.corpora.protocol import CorpusFormat, CorpusSource
from etl.io.json_objects import holds_json, read_objects
from etl.io.read_log import ReadLog

MAX_CANDIDATES = 10_000
"""For one mention. A linker's memory grows with the longest list."""
_NUMBER_TYPES = int, float
_DECIMAL = re.compile(r"(?:[0-9]*\.)?[0-9]+(?:[eE]-?[0-9]+)?").fullmatch
_WHOLE_NUMBER = re.compile(r"(-?[0-9]{1,12})(\.0)?").fullmatch


def recognises(source: CorpusSource) -> bool:
    """Return whether a file is JSON. An empty one counts, as JSON lines with no documents."""
    return not source.first_line or holds_json(source.path)


def read(source: CorpusSource, read_log: ReadLog) -> Iterator[Document]:
    """Yield the documents of JSON lines or of a JSON array."""
    for line, position, value in read_objects(source.path, read_log):
        if value.get("id") is None:
            value["id"] = position
        try:
            yield _labelled_document(value, line)
        except ValueError as error:
            read_log.reject(source.path, line, str(error))


def _labelled_document(value: dict[str, Any], line: int) -> Document:
    """Parse a document whose every mention must say its entity, or that it is NIL."""
    document = parse_document(value, line)
    for mention, item in zip(document.mentions, value.get("mentions") or [], strict=True):
        if "entity" not in item:
            raise ValueError("a mention has no gold `entity`; write null for NIL")
        if mention.gold is None and item.get("nil_type"):
            mention.nil_types = str(item["nil_type"]).split("|")
    return document


def parse_document(value: dict[str, Any], line: int) -> Document:
    """Return the document in a JSON object, or raise a `ValueError` that says what is wrong.

    With no `id`, the line's number is the id.
    """
    text = value.get("text")
    items = value.get("mentions") or []
    if not isinstance(text, str):
        raise ValueError("the document has no `text`, or it is not a string")
    if len(text) > MAX_TEXT_LENGTH:
        raise ValueError(f"the text is over {MAX_TEXT_LENGTH:,} characters long")
    if not isinstance(items, list):
        raise ValueError("`mentions` is not a list")
    doc_id = line if value.get("id") is None else value["id"]
    document = Document(str(doc_id), text, line)
    for number, item in enumerate(items, 1):
        try:
            document.mentions.append(_parse_mention(item, text))
        except ValueError as error:
            raise ValueError(f"mention {number}: {error}") from None
    if sum(mention.end - mention.start for mention in document.mentions) > MAX_TEXT_LENGTH:
        raise ValueError(f"the mentions are over {MAX_TEXT_LENGTH:,} characters long in all")
    return document


def _parse_mention(item: Any, text: str) -> Mention:
    if not isinstance(item, dict):
        raise ValueError("expected an object with `start` and `end`")
    start = whole_number(item, "start")
    end = whole_number(item, "end")
    if not 0 <= start < end <= len(text):
        raise ValueError(
            f"offsets {start} to {end} are not a span of the text's {len(text)} characters"
        )
    entity = item.get("entity")
    mention = Mention(start, end, None if entity is None else entity_name(entity))
    if item.get("candidates") is not None:
        mention.candidates, mention.descriptions = _parse_candidates(item["candidates"])
    return mention


def whole_number(item: dict[str, Any], key: str) -> int:
    """Return the integer under `key`. Tables that were turned into JSON write 5 as 5.0 or "5"."""
    value = item.get(key)
    if type(value) is int:
        return value
    number = _WHOLE_NUMBER(str(value))
    if not number:
        raise ValueError(f"`{key}` must be a whole number, not {value!r}")
    return int(number[1])


def entity_name(value: Any) -> str:
    """Return a JSON string or integer as an entity's title or id, or raise a `ValueError`."""
    if type(value) not in (str, int) or not str(value).strip():
        raise ValueError(f"{value!r} is not an entity's title or id")
    return str(value)


def _parse_candidates(items: Any) -> tuple[Candidates, dict[str, str]]:
    """Return a mention's candidates, and by title the descriptions that they came with."""
    if not isinstance(items, list):
        raise ValueError("`candidates` is not a list")
    if len(items) > MAX_CANDIDATES:
        raise ValueError(f"it has over {MAX_CANDIDATES:,} candidates")
    objects = [item if isinstance(item, dict) else {"entity": item} for item in items]
    priors = _parse_priors([item.get("prior") for item in objects])
    titles = [entity_name(item.get("entity")) for item in objects]
    descriptions = {
        title: item["description"]
        for title, item in zip(titles, objects, strict=True)
        if item.get("description")
    }
    if not all(isinstance(text, str) for text in descriptions.values()):
        raise ValueError("a candidate's `description` is not text")
    return list(zip(titles, priors, strict=True)), descriptions


def _parse_priors(values: list[Any]) -> list[float]:
    """Return a list's priors. If none is given, they fall as one over the rank, and sum to 1."""
    if all(value is None for value in values):
        weights = [1 / rank for rank in range(1, len(values) + 1)]
        total = sum(weights)
        return [weight / total for weight in weights]
    if all(type(value) is float and 0 <= value <= MAX_PRIOR for value in values):  # The usual case.
        return values
    priors = []
    for value in values:
        prior = float(value) if isinstance(value, str) and _DECIMAL(value) else value
        is_number = isinstance(prior, _NUMBER_TYPES) and not isinstance(prior, bool)
        if not is_number or not 0 <= prior <= MAX_PRIOR:
            raise ValueError(f"give each candidate a prior from 0 to 1, or none; found {prior!r}")
        priors.append(float(prior))
    return priors


FORMAT = CorpusFormat(
    name="JSON lines, a JSON array",
    recognises=recognises,
    read=read,
    example={
        "corpus.jsonl": (
            '{"text": "In Cork.", "mentions": [{"start": 3, "end": 7, "entity": "Cork_(city)"}]}\n'
        )
    },
)
