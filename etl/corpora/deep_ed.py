"""deep-ed's CSV: a line for each mention, with its context, its candidates and its gold entity."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from difflib import SequenceMatcher
from pathlib import Path

from etl.corpora.documents import Candidates, Document, Mention
from etl.errors import InputError
from etl.io.files import filled
from etl.io.read_log import ReadLog

UNKNOWN = "[unknown]"
"""The gold of a mention whose title deep-ed could not resolve. No title can be spelt so."""
LONGEST_WINDOW = 2000
"""Words of a mention with its context, where documents are pieced together."""


@dataclass(frozen=True)
class Row:
    line: int
    mention: str
    left: str
    right: str
    candidates: Candidates
    gold: str | None


def read_rows(path: Path, read_log: ReadLog) -> dict[str, list[Row]]:
    """Each document's rows."""
    documents = defaultdict(list)
    for number, line in filled(path):
        read_log.count(path)
        fields = line.rstrip().split("\t")
        try:
            row = _parse(number, fields)
        except ValueError as error:
            read_log.reject(path, number, str(error))
        else:
            documents[fields[0].strip()].append(row)
    return documents


def _parse(number: int, fields: list[str]) -> Row:
    if len(fields) < 8 or fields[5] != "CANDIDATES" or fields[-2] != "GT:" or not fields[2].strip():
        raise ValueError(
            "expected, with tabs between: two names, the mention, its left and right context, "
            "CANDIDATES, the candidates, GT: and the gold entity"
        )
    listed = [field for field in fields[6:-2] if field not in ("EMPTYCAND", "")]
    try:
        parts = (field.split(",", 2) for field in listed)
        candidates = [(title, float(prior)) for _, prior, title in parts]
    except ValueError:
        raise ValueError("a candidate is not `page id,prior,title`") from None
    if not all(title and 0 <= prior <= 1.001 for title, prior in candidates):
        raise ValueError("a candidate has no title, or a prior that is not from 0 to 1")

    before_title = 2 if fields[-1].startswith("-1") else 3
    gold = fields[-1].split(",", before_title)[before_title:]
    if not gold and fields[-1] != "-1":
        raise ValueError("the gold entity is not `rank,page id,prior,title` or `-1,page id,title`")
    left, right = ("" if side == "EMPTYCTXT" else side for side in fields[3:5])
    return Row(number, fields[2], left, right, candidates, gold[0] if gold else None)


def read(path: Path, read_log: ReadLog) -> Iterator[Document]:
    """Documents pieced together from the contexts, which overlap where mentions are near."""
    for name, rows in read_rows(path, read_log).items():
        words: list[str] = []
        spans, window_start, previous = [], 0, -1
        for at, row in enumerate(rows):
            left, own = row.left.split(), _as_in_context(row.mention, rows[max(at - 1, 0) : at + 2])
            window = left + own + row.right.split()
            if len(window) > LONGEST_WINDOW:
                raise InputError(f"{path}, line {row.line}: over {LONGEST_WINDOW:,} words long")
            window_start = _overlap(words, window, max(window_start, previous + 1 - len(left)))
            words += window[len(words) - window_start :]
            previous = window_start + len(left)
            spans.append((previous, previous + len(own)))

        starts = [0]
        for word in words:
            starts.append(starts[-1] + len(word) + 1)
        mentions = [
            Mention(starts[first], starts[after] - 1, row.gold or UNKNOWN, row.candidates)
            for (first, after), row in zip(spans, rows, strict=True)
        ]
        yield Document(name, " ".join(words), rows[0].line, mentions)


def _as_in_context(mention: str, neighbours: list[Row]) -> list[str]:
    """Contexts may split off or drop the punctuation that the mention's own field keeps."""
    contexts = " ".join(f" {row.left} {row.right} " for row in neighbours)
    splits = (re.findall(pattern, mention) for pattern in (r"\S+", r"\w+|\S", r"\w+"))
    return next(
        (own for own in splits if own and f" {' '.join(own)} " in contexts), mention.split()
    )


def _overlap(words: list[str], window: list[str], earliest: int) -> int:
    """The first place from which `words` agrees with `window`, as far as both go."""
    for start in range(earliest, len(words)):
        if words[start] == window[0]:
            shared = words[start : start + len(window)]
            if shared == window[: len(shared)]:
                return start
    return len(words)


def attach(documents: Iterable[Document], path: Path, others: set[str], read_log: ReadLog) -> None:
    """Give mentions the lists in a CSV. `others` are documents whose rows are not wanted."""
    by_document = read_rows(path, read_log)
    for document in documents:
        rows = by_document.pop(document.id, [])
        mentions = sorted(document.mentions, key=lambda mention: (mention.start, mention.end))
        ours = [_squeeze(document.spelling(mention)) for mention in mentions]
        theirs = [_squeeze(row.mention) for row in rows]
        matched = dict(enumerate(mentions)) if ours == theirs else {
            j + k: mentions[i + k]
            for i, j, size in SequenceMatcher(None, ours, theirs, False).get_matching_blocks()
            for k in range(size)
        }  # fmt: skip
        for at, row in enumerate(rows):
            if mention := matched.get(at):
                mention.candidates, mention.gold = row.candidates, row.gold or mention.gold
            else:
                reason = f"document {document.id!r} has no mention {row.mention!r} at this point"
                read_log.reject(path, row.line, reason)
        read_log.notes["mentions_without_a_list"] += len(mentions) - len(matched)
    for name in by_document.keys() - others:
        for row in by_document[name]:
            read_log.reject(path, row.line, f"the corpus has no document {name!r}")


def _squeeze(mention: str) -> str:
    """Corpora and lists differ in how they space and case a mention."""
    return "".join(filter(str.isalnum, mention.casefold()))
