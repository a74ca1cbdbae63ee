"""The texts of CCKS 2019 and 2020, their submission format, and their scoring rule."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from etl.corpora import jsonl
from etl.corpora.documents import Document
from etl.errors import InputError
from etl.io.files import filled
from etl.io.json_objects import json_objects, parse_object
from etl.io.read_log import ReadLog

Label = tuple[str | None, list[str] | None]
"""An entity, or else NIL's types."""
_NIL = re.compile(r"NIL(?:_(.*))?", re.IGNORECASE)


def read(path: Path, read_log: ReadLog) -> Iterator[Document]:
    """Yield the labelled texts of JSON lines or of a JSON array."""
    for number, position, value in json_objects(path, read_log):
        if value.get("text_id") is None:
            value["text_id"] = position
        try:
            document = parse_document(value, number)
            for mention, given in zip(document.mentions, value["mention_data"], strict=True):
                mention.gold, mention.nil_types = _label(given.get("kb_id"))
        except ValueError as error:
            read_log.reject(path, number, str(error))
        else:
            yield document


def parse_document(value: dict[str, Any], line: int) -> Document:
    """Without its labels. A mention's own list is sorted, since its order can give NIL away."""
    given = value.get("mention_data")
    if not isinstance(given, list) or not all(isinstance(item, dict) for item in given):
        raise ValueError("`mention_data` is not a list of objects")
    mentions = []
    for item in given:
        start, listed = jsonl.whole_number(item, "offset"), item.get("candidates")
        if isinstance(listed, list):
            ids = sorted(set(map(jsonl.entity_name, listed)))
            listed = [{"entity": name, "prior": 1 / len(ids)} for name in ids]
        end = start + len(str(item.get("mention", "")))
        mentions.append({"start": start, "end": end, "candidates": listed})
    request = {"id": value.get("text_id"), "text": value.get("text"), "mentions": mentions}
    document = jsonl.parse_document(request, line)
    for mention, item in zip(document.mentions, given, strict=True):
        if (spelt := document.spelling(mention)).lower() != str(item["mention"]).lower():
            raise ValueError(f"offset {mention.start} has {spelt!r}, not {item['mention']!r}")
    return document


def _label(kb_id: Any) -> Label:
    if kb_id is None:
        raise ValueError("a mention has no `kb_id`")
    parts = [part.strip() for part in jsonl.entity_name(kb_id).split("|")]
    nils = [found for part in parts if (found := _NIL.fullmatch(part))]
    if not nils:
        return str(kb_id).strip(), None
    return None, [nil[1].strip() for nil in nils if nil[1]]


def kb_id(entity: str | None, nil_type: str | None) -> str:
    """An answer as a submission spells it."""
    return entity or (f"NIL_{nil_type}" if nil_type else "NIL")


def score(gold: Path, submission: Path) -> dict[str, float]:
    """Micro F1 over (text, mention, offset). A repeated or unknown one is a wrong answer."""
    labels, right, answers = dict(_labels(gold)), 0, 0
    if not (wanted := len(labels)):
        raise InputError(f"{gold} has no labelled mentions")
    for key, (entity, types) in _labels(submission):
        answers += 1
        if (label := labels.pop(key, None)) and entity == label[0]:
            right += not label[1] or (len(types or ()) == 1 and {*(types or ())} <= {*label[1]})
    return {
        "precision": right / max(answers, 1),
        "recall": right / wanted,
        "f1": 2 * right / (answers + wanted),
    }


def _labels(path: Path) -> Iterator[tuple[tuple[str, str, int], Label]]:
    for number, line in filled(path):
        try:
            value = parse_object(line)
            for item in value["mention_data"]:
                offset = jsonl.whole_number(item, "offset")
                yield (
                    (str(value["text_id"]), str(item["mention"]), offset),
                    _label(item.get("kb_id")),
                )
        except ValueError as error:
            raise InputError(f"{path}, line {number}: {error}") from None
        except (KeyError, TypeError, AttributeError):
            cause = "expected `text_id`, and `mention_data` with each `mention`"
            raise InputError(f"{path}, line {number}: {cause}") from None
