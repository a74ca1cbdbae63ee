"""deep-ed's CSV: a line for each mention, with its context, its candidates and its gold entity.

It is a corpus by itself, or gives candidate lists to the mentions of another.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from difflib import SequenceMatcher
from itertools import accumulate
from pathlib import Path

from etl.corpora.documents import MAX_PRIOR, Candidates, Document, Mention
from etl.corpora.protocol import CorpusFormat, CorpusSource
from etl.errors import InputError
from etl.io.files import filled_lines
from etl.io.read_log import ReadLog

UNKNOWN = "[unknown]"
"""The gold of a mention whose title deep-ed could not resolve. No title can be spelt so."""
MAX_WINDOW_WORDS = 2000
"""Words of a mention with its context. The search for an overlap is quadratic in them."""
_NOT_LISTED = "-1"
"""The rank of a gold entity that is not among the candidates."""
_WORD_PATTERNS = (r"\S+", r"\w+|\S", r"\w+")
"""A word with its punctuation, apart from it, or without it."""


@dataclass(frozen=True)
class Row:
    """One line of the CSV: a mention, between its left and right context."""

    line: int
    mention: str
    left: str
    right: str
    candidates: Candidates
    gold: str | None
    """None if deep-ed could not resolve the title."""


def recognises(source: CorpusSource) -> bool:
    """Return whether a file's first line has a list of candidates."""
    return "\tCANDIDATES\t" in source.first_line


def read(source: CorpusSource, read_log: ReadLog) -> Iterator[Document]:
    """Yield documents pieced together from the contexts, which overlap where mentions are near."""
    for doc_id, rows in _read_rows(source.path, read_log).items():
        words, spans = _join_contexts(rows, source.path)
        word_starts = [0, *accumulate(len(word) + 1 for word in words)]
        mentions = [
            Mention(word_starts[first], word_starts[after] - 1, row.gold or UNKNOWN, row.candidates)
            for (first, after), row in zip(spans, rows, strict=True)
        ]
        yield Document(doc_id, " ".join(words), rows[0].line, mentions)


def _read_rows(path: Path, read_log: ReadLog) -> dict[str, list[Row]]:
    """Return each document's rows, by its id."""
    rows = defaultdict(list)
    for number, line in filled_lines(path):
        read_log.count(path)
        try:
            doc_id, row = _parse_row(number, line)
        except ValueError as error:
            read_log.reject(path, number, str(error))
        else:
            rows[doc_id].append(row)
    return rows


def _parse_row(number: int, line: str) -> tuple[str, Row]:
    """Return a line's document id and its row, or raise a `ValueError`."""
    match line.rstrip().split("\t"):
        case [doc_id, _, mention, left, right, "CANDIDATES", *cells, "GT:", gold] if (
            mention.strip()
        ):
            left = "" if left == "EMPTYCTXT" else left
            right = "" if right == "EMPTYCTXT" else right
            row = Row(number, mention, left, right, _parse_candidates(cells), _parse_gold(gold))
            return doc_id.strip(), row
    raise ValueError(
        "expected, with tabs between: two names, the mention, its left and right context, "
        "CANDIDATES, the candidates, GT: and the gold entity"
    )


def _parse_candidates(cells: list[str]) -> Candidates:
    """Parse cells of `page id,prior,title`. A title may hold commas."""
    parts = (cell.split(",", 2) for cell in cells if cell not in ("EMPTYCAND", ""))
    try:
        candidates = [(title, float(prior)) for _, prior, title in parts]
    except ValueError:
        raise ValueError("a candidate is not `page id,prior,title`") from None
    if not all(title and 0 <= prior <= MAX_PRIOR for title, prior in candidates):
        raise ValueError("a candidate has no title, or a prior that is not from 0 to 1")
    return candidates


def _parse_gold(cell: str) -> str | None:
    """Return the title in `rank,page id,prior,title` or `-1,page id,title`, or None for `-1`."""
    if cell == _NOT_LISTED:
        return None
    parts_before_title = 2 if cell.startswith(_NOT_LISTED) else 3
    parts = cell.split(",", parts_before_title)
    if len(parts) <= parts_before_title:
        raise ValueError("the gold entity is not `rank,page id,prior,title` or `-1,page id,title`")
    return parts[-1]


def _join_contexts(rows: list[Row], path: Path) -> tuple[list[str], list[tuple[int, int]]]:
    """Return a document's words, and for each mention its first word and the one after its last."""
    words: list[str] = []
    spans = []
    window_start = 0
    next_free_word = 0  # Each mention begins after the first word of the one before.
    for index, row in enumerate(rows):
        left = row.left.split()
        neighbours = rows[max(index - 1, 0) : index + 2]
        mention = _split_as_in_context(row.mention, neighbours)
        window = left + mention + row.right.split()
        if len(window) > MAX_WINDOW_WORDS:
            raise InputError(f"{path}, line {row.line}: over {MAX_WINDOW_WORDS:,} words long")
        earliest = max(window_start, next_free_word - len(left))
        window_start = _find_overlap(words, window, earliest)
        words += window[len(words) - window_start :]
        first_word = window_start + len(left)
        spans.append((first_word, first_word + len(mention)))
        next_free_word = first_word + 1
    return words, spans


def _split_as_in_context(mention: str, neighbours: list[Row]) -> list[str]:
    """Split a mention into words as the contexts of the rows beside it do.

    Contexts may split off or drop the punctuation that the mention's own cell keeps.
    """
    contexts = " ".join(f" {row.left} {row.right} " for row in neighbours)
    for pattern in _WORD_PATTERNS:
        words = re.findall(pattern, mention)
        if words and f" {' '.join(words)} " in contexts:
            return words
    return mention.split()


def _find_overlap(words: list[str], window: list[str], earliest: int) -> int:
    """Return the first place from which `words` agrees with `window`, as far as both go."""
    for start in range(earliest, len(words)):
        if words[start] == window[0]:
            shared = words[start : start + len(window)]
            if shared == window[: len(shared)]:
                return start
    return len(words)


def attach_candidates(
    documents: Iterable[Document], path: Path, corpus_ids: set[str], read_log: ReadLog
) -> None:
    """Give mentions the candidate lists and gold titles in a CSV.

    `corpus_ids` has every document of the corpus, selected or not. Rows for any other are rejected.
    """
    rows_by_document = _read_rows(path, read_log)
    for document in documents:
        rows = rows_by_document.pop(document.id, [])
        mention_of_row = _align(document, rows)
        for index, row in enumerate(rows):
            if mention := mention_of_row.get(index):
                mention.candidates = row.candidates
                mention.gold = row.gold or mention.gold
            else:
                reason = f"document {document.id!r} has no mention {row.mention!r} at this point"
                read_log.reject(path, row.line, reason)
        read_log.notes["mentions_without_a_list"] += len(document.mentions) - len(mention_of_row)
    for doc_id in rows_by_document.keys() - corpus_ids:
        for row in rows_by_document[doc_id]:
            read_log.reject(path, row.line, f"the corpus has no document {doc_id!r}")


def _align(document: Document, rows: list[Row]) -> dict[int, Mention]:
    """Return the mention that each row is about, by the row's index. Either side may skip some."""
    mentions = document.mentions_in_order()
    mention_keys = [_mention_key(document.spelling(mention)) for mention in mentions]
    row_keys = [_mention_key(row.mention) for row in rows]
    if mention_keys == row_keys:
        return dict(enumerate(mentions))
    matcher = SequenceMatcher(None, mention_keys, row_keys, autojunk=False)
    aligned: dict[int, Mention] = {}
    for first_mention, first_row, size in matcher.get_matching_blocks():
        aligned.update(enumerate(mentions[first_mention : first_mention + size], first_row))
    return aligned


def _mention_key(mention: str) -> str:
    """Return a mention's letters and digits. Corpora and lists differ in its spaces and case."""
    return "".join(filter(str.isalnum, mention.casefold()))


FORMAT = CorpusFormat(
    name="deep-ed's CSV",
    recognises=recognises,
    read=read,
    example={
        "corpus.csv": "1\t1\tCork\tIn\t.\tCANDIDATES\t7,0.9,Cork_(city)\tGT:\t1,7,0.9,Cork_(city)\n"
    },
)
