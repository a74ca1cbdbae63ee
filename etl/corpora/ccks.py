"""The texts of CCKS 2019 and 2020, their submission format, and their scoring rule."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from etl.corpora import jsonl
from etl.corpora.documents import Document
from etl.corpora.protocol import CorpusFormat, CorpusSource
from etl.errors import InputError
from etl.io.files import filled_lines
from etl.io.json_objects import first_object_has, holds_json, parse_object, read_objects
from etl.io.read_log import ReadLog

MENTIONS_KEY = "mention_data"
"""The key of a text's mentions, which tells this format from other JSON."""
_NIL = re.compile(r"NIL(?:_(?P<type>.*))?", re.IGNORECASE)

Label = tuple[str | None, list[str] | None]
"""An entity and None, or else None and NIL's types."""
MentionKey = tuple[str, str, int]
"""The text's id, the mention and its offset."""


def recognises(source: CorpusSource) -> bool:
    """Return whether a file is JSON whose first object has CCKS's key for its mentions."""
    return holds_json(source.path) and first_object_has(source.path, MENTIONS_KEY)


def read(source: CorpusSource, read_log: ReadLog) -> Iterator[Document]:
    """Yield the labelled texts of JSON lines or of a JSON array."""
    for line, position, value in read_objects(source.path, read_log):
        if value.get("text_id") is None:
            value["text_id"] = position
        try:
            document = parse_document(value, line)
            for mention, item in zip(document.mentions, value[MENTIONS_KEY], strict=True):
                mention.gold, mention.nil_types = _parse_label(item.get("kb_id"))
        except ValueError as error:
            read_log.reject(source.path, line, str(error))
        else:
            yield document


def parse_document(value: dict[str, Any], line: int) -> Document:
    """Return a text with its mentions but not their labels, or raise a `ValueError`."""
    items = value.get(MENTIONS_KEY)
    if not isinstance(items, list) or not all(isinstance(item, dict) for item in items):
        raise ValueError(f"`{MENTIONS_KEY}` is not a list of objects")
    mentions = [_as_jsonl_mention(item) for item in items]
    request = {"id": value.get("text_id"), "text": value.get("text"), "mentions": mentions}
    document = jsonl.parse_document(request, line)
    for mention, item in zip(document.mentions, items, strict=True):
        spelling = document.spelling(mention)
        if spelling.lower() != str(item["mention"]).lower():
            raise ValueError(f"offset {mention.start} has {spelling!r}, not {item['mention']!r}")
    return document


def _as_jsonl_mention(item: dict[str, Any]) -> dict[str, Any]:
    """Return a mention as `jsonl` takes it. Its list is sorted, as the order can give NIL away."""
    start = jsonl.whole_number(item, "offset")
    end = start + len(str(item.get("mention", "")))
    candidates = item.get("candidates")
    if isinstance(candidates, list):
        ids = sorted(set(map(jsonl.entity_name, candidates)))
        candidates = [{"entity": entity, "prior": 1 / len(ids)} for entity in ids]
    return {"start": start, "end": end, "candidates": candidates}


def _parse_label(value: Any) -> Label:
    """Parse a `kb_id`: an entity's id, `NIL`, or NIL with types, as in `NIL_Work|NIL_Event`."""
    if value is None:
        raise ValueError("a mention has no `kb_id`")
    text = jsonl.entity_name(value)
    matches = [_NIL.fullmatch(part.strip()) for part in text.split("|")]
    if not any(matches):
        return text.strip(), None
    return None, [nil["type"].strip() for nil in matches if nil and nil["type"]]


def kb_id(entity: str | None, nil_type: str | None) -> str:
    """Return a prediction as a submission spells it."""
    return entity or (f"NIL_{nil_type}" if nil_type else "NIL")


def score(gold: Path, submission: Path) -> dict[str, float]:
    """Return a submission's micro precision, recall and F1.

    A mention is known by its text, spelling and offset. A repeated or unknown one counts as wrong.
    """
    unanswered = dict(_read_labels(gold))
    gold_count = len(unanswered)
    if not gold_count:
        raise InputError(f"{gold} has no labelled mentions")
    predicted_count = 0
    correct_count = 0
    for key, prediction in _read_labels(submission):
        predicted_count += 1
        if key in unanswered and _is_correct(prediction, unanswered.pop(key)):
            correct_count += 1
    return {
        "precision": correct_count / max(predicted_count, 1),
        "recall": correct_count / gold_count,
        "f1": 2 * correct_count / (predicted_count + gold_count),
    }


def _is_correct(prediction: Label, gold: Label) -> bool:
    """Return whether the entities agree. For a NIL with types, just one of them must be given."""
    entity, types = prediction
    gold_entity, gold_types = gold
    if entity != gold_entity:
        return False
    if not gold_types:
        return True
    return types is not None and len(types) == 1 and types[0] in gold_types


def _read_labels(path: Path) -> Iterator[tuple[MentionKey, Label]]:
    """Yield each mention's label from JSON lines. Any bad line is an `InputError`."""
    for number, line in filled_lines(path):
        try:
            value = parse_object(line)
            for item in value[MENTIONS_KEY]:
                offset = jsonl.whole_number(item, "offset")
                key = str(value["text_id"]), str(item["mention"]), offset
                yield key, _parse_label(item.get("kb_id"))
        except ValueError as error:
            raise InputError(f"{path}, line {number}: {error}") from None
        except KeyError, TypeError, AttributeError:
            cause = f"expected `text_id`, and `{MENTIONS_KEY}` with each `mention`"
            raise InputError(f"{path}, line {number}: {cause}") from None


FORMAT = CorpusFormat(
    name=jsonl.FORMAT.name,
    recognises=recognises,
    read=read,
    example={
        "train.json": (
            '{"text_id": "1", "text": "In Cork.", '
            '"mention_data": [{"mention": "Cork", "offset": "3", "kb_id": "Cork_(city)"}]}\n'
        )
    },
    keeps_nil=True,
)
