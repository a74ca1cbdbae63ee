"""The JSON lines of `kgel link`, with a gold `entity` on each mention."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from etl.corpora.documents import LONGEST_TEXT, Candidates, Document, Mention
from etl.io.json_objects import json_objects
from etl.io.read_log import ReadLog

MOST_CANDIDATES = 10_000
_NUMBERS = int, float
_DECIMAL = re.compile(r"(?:[0-9]*\.)?[0-9]+(?:[eE]-?[0-9]+)?").fullmatch


def read(path: Path, read_log: ReadLog) -> Iterator[Document]:
    """Yield the documents of JSON lines or of a JSON array."""
    for number, position, value in json_objects(path, read_log):
        if value.get("id") is None:
            value["id"] = position
        try:
            document = parse_document(value, number)
            if not all("entity" in mention for mention in value.get("mentions") or []):
                raise ValueError("a mention has no gold `entity`; write null for NIL")
            for mention, given in zip(document.mentions, value.get("mentions") or [], strict=True):
                if mention.gold is None and given.get("nil_type"):
                    mention.nil_types = str(given["nil_type"]).split("|")
        except ValueError as error:
            read_log.reject(path, number, str(error))
        else:
            yield document


def parse_document(value: dict[str, Any], line: int) -> Document:
    """A `ValueError` says what is wrong. With no `id`, the line's number is the id."""
    text, mentions = value.get("text"), value.get("mentions") or []
    if not isinstance(text, str):
        raise ValueError("the document has no `text`, or it is not a string")
    if len(text) > LONGEST_TEXT:
        raise ValueError(f"the text is over {LONGEST_TEXT:,} characters long")
    if not isinstance(mentions, list):
        raise ValueError("`mentions` is not a list")
    document = Document(str(line if value.get("id") is None else value["id"]), text, line)
    for number, mention in enumerate(mentions, 1):
        try:
            document.mentions.append(_mention(mention, text))
        except ValueError as error:
            raise ValueError(f"mention {number}: {error}") from None
    if sum(mention.end - mention.start for mention in document.mentions) > LONGEST_TEXT:
        raise ValueError(f"the mentions are over {LONGEST_TEXT:,} characters long in all")
    return document


def _mention(value: Any, text: str) -> Mention:
    if not isinstance(value, dict):
        raise ValueError("expected an object with `start` and `end`")
    start, end, gold = whole_number(value, "start"), whole_number(value, "end"), value.get("entity")
    if not 0 <= start < end <= len(text):
        raise ValueError(
            f"offsets {start} to {end} are not a span of the text's {len(text)} characters"
        )
    listed = value.get("candidates")
    return Mention(
        start,
        end,
        None if gold is None else entity_name(gold),
        *(() if listed is None else _candidates(listed)),
    )


def whole_number(mention: dict[str, Any], name: str) -> int:
    """Tables that were turned into JSON write 5 as 5.0 or "5"."""
    if type(value := mention.get(name)) is int:
        return value
    if not (whole := re.fullmatch(r"(-?[0-9]{1,12})(\.0)?", str(mention.get(name)))):
        raise ValueError(f"`{name}` must be a whole number, not {mention.get(name)!r}")
    return int(whole[1])


def entity_name(value: Any) -> str:
    if type(value) not in (str, int) or not str(value).strip():
        raise ValueError(f"{value!r} is not an entity's title or id")
    return str(value)


def _candidates(listed: Any) -> tuple[Candidates, dict[str, str]]:
    """With no priors, the order of the list stands in: the prior falls as one over the rank."""
    if not isinstance(listed, list):
        raise ValueError("`candidates` is not a list")
    if len(listed) > MOST_CANDIDATES:
        raise ValueError(f"it has over {MOST_CANDIDATES:,} candidates")
    objects = [item if isinstance(item, dict) else {"entity": item} for item in listed]
    priors: list[Any] = [item.get("prior") for item in objects]
    if all(prior is None for prior in priors):
        total = sum(1 / rank for rank in range(1, len(priors) + 1))
        priors = [1 / rank / total for rank in range(1, len(priors) + 1)]
    priors = [float(p) if isinstance(p, str) and _DECIMAL(p) else p for p in priors]
    for prior in priors:
        if isinstance(prior, bool) or not isinstance(prior, _NUMBERS) or not 0 <= prior <= 1.001:
            raise ValueError(f"give each candidate a prior from 0 to 1, or none; found {prior!r}")
    names = [entity_name(item.get("entity")) for item in objects]
    described = zip(names, objects, strict=True)
    descriptions = {name: text for name, item in described if (text := item.get("description"))}
    if not all(isinstance(text, str) for text in descriptions.values()):
        raise ValueError("a candidate's `description` is not text")
    return list(zip(names, map(float, priors), strict=True)), descriptions
