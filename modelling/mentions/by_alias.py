"""Find mentions in text by the knowledge base's aliases."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import pyarrow as pa

from modelling.knowledge.name_index import short_forms
from modelling.knowledge.name_statistics import Sighting
from modelling.knowledge.store import KnowledgeStore
from modelling.text.normaliser import UNSPACED, WORD, folded
from modelling.text.stop_words import STOP_WORDS

Span = tuple[int, int]
LIKELY = 0.45
"""The share of its uses in which a name must be a mention, to be taken for one."""
PART = 0.3
"""The guess for one word of what looks like a longer name."""
LONGEST_GAP = 3
"""Characters between two words of a name."""
_SPLIT = re.compile(f"({WORD.pattern})").split
_BREAK = re.compile(r"[\n,;:!?()\[\]\u3002\uff0c\u3001]|\.\s").search
_IS_UNSPACED = re.compile(f"[{UNSPACED}]").search


@dataclass(frozen=True)
class _Match:
    start: int
    end: int
    key: str
    before: str
    """The word before it, if only a space lies between."""
    after: str


def find_mentions(texts: Sequence[str], knowledge: KnowledgeStore) -> list[list[Span]]:
    """The longest likely aliases, and the short forms of those, with no overlaps."""
    usage, found = knowledge.usage, []
    for text, guesses in zip(texts, find_aliases(texts, knowledge), strict=True):
        likely = [
            s for s, g in guesses.items() if usage.mention_rate(_counted_as(text, s, g), g) > LIKELY
        ]
        found.append(longest(likely))
    names = [{text[a:b] for a, b in spans} for text, spans in zip(texts, found, strict=True)]
    meanings = knowledge.aliases.look_up(name for some in names for name in some)
    forms = {
        name: short_forms(name, max(priors, key=priors.__getitem__) in knowledge.people)
        for name, priors in meanings.items()
    }
    return [
        longest([*spans, *_short_forms_in(text, {f for name in some for f in forms[name]})])
        for text, spans, some in zip(texts, found, names, strict=True)
    ]


def find_aliases(texts: Sequence[str], knowledge: KnowledgeStore) -> list[dict[Span, float]]:
    """Every stretch of words that folds to an alias, with how likely it looks to be a mention."""
    pieces = [_SPLIT(text) for text in texts]
    words = list({word for some in pieces for word in some[1::2]})
    key_of = dict(zip(words, folded(words), strict=True))
    matches = [list(_matches(some, key_of, knowledge)) for some in pieces]
    keys = list({match.key for some in matches for match in some})
    spelt = {
        key: {alias for alias, _, _ in rows}
        for key, rows in zip(keys, knowledge.aliases.spellings(keys), strict=True)
    }
    return [
        dict(_judged(text, match, spelt[match.key], has_case) for match in some)
        for text, some in zip(texts, matches, strict=True)
        for has_case in [text != text.lower()]
    ]


def aliases_in(documents: pa.Table, knowledge: KnowledgeStore) -> Iterator[Sighting]:
    for batch in documents.to_batches(1024):
        ids, texts = batch["doc_id"].to_pylist(), batch["text"].to_pylist()
        for doc_id, text, guesses in zip(ids, texts, find_aliases(texts, knowledge), strict=True):
            spans = [span for span, guess in guesses.items() if guess]
            yield from (Sighting(doc_id, s, text[s[0] : s[1]], guesses[s] > LIKELY) for s in spans)
            parts = (span for span in longest(spans) if guesses[span] == PART)
            yield from (Sighting(doc_id, s, _counted_as(text, s, PART), False) for s in parts)


def _counted_as(text: str, span: Span, guess: float) -> str:
    """`Chelsea` in `Chelsea Clinton` has counts of its own."""
    return text[span[0] : span[1]] + (" \u2026" if guess == PART else "")


def longest(spans: Sequence[Span]) -> list[Span]:
    """From left to right, the longest of those that begin together."""
    kept: list[Span] = []
    for start, end in sorted(spans, key=lambda span: (span[0], -span[1])):
        if not kept or start >= kept[-1][1]:
            kept.append((start, end))
    return kept


def _matches(
    pieces: list[str], key_of: dict[str, str], knowledge: KnowledgeStore
) -> Iterator[_Match]:
    """`pieces` are gaps and words in turn."""
    following, start = knowledge.aliases.following, 0
    for first in range(1, len(pieces), 2):
        start += len(pieces[first - 1])
        key, end = "", start
        for last in range(first, len(pieces), 2):
            key, end = key + key_of[pieces[last]], end + len(pieces[last])
            if not key or not (name := following(key)).startswith(key):
                break
            gap = pieces[last + 1]
            if name == key:
                before = pieces[first - 2] if first > 1 and pieces[first - 1] == " " else ""
                after = pieces[last + 2] if gap == " " and last + 2 < len(pieces) else ""
                yield _Match(start, end, key, before, after)
            if len(gap) > LONGEST_GAP:
                break
            end += len(gap)
        start += len(pieces[first])


def _judged(text: str, match: _Match, aliases: set[str], has_case: bool) -> tuple[Span, float]:
    """The span takes in the signs that end its alias, as in `U.S.` and `C++`."""
    start, end = match.start, match.end
    ends = [start + len(alias) for alias in aliases if text.startswith(alias, start)]
    is_exact, end = max(ends, default=0) >= end, max([end, *ends])
    name = text[start:end]
    words = WORD.findall(name)
    if name.lower() in STOP_WORDS and not (is_exact and name.isupper() and len(name) > 1):
        return (start, end), 0.0
    if len(name) < 2 or match.key.isdigit():
        return (start, end), 0.0
    if not is_exact and (_BREAK(name) or all(len(WORD.findall(a)) != len(words) for a in aliases)):
        return (start, end), 0.0
    if name == name.lower():
        is_plain = is_exact or len(words) > 1 or not has_case or _IS_UNSPACED(name)
        return (start, end), 0.6 if is_plain else 0.1
    is_part = len(words) == 1 and any(map(_is_name, (match.before, match.after)))
    return (start, end), PART if is_part else 0.9


def _is_name(word: str) -> bool:
    return word.istitle() and word.lower() not in STOP_WORDS


def _short_forms_in(text: str, forms: set[str]) -> Iterator[Span]:
    for word in WORD.finditer(text) if forms else ():
        lowered = word[0].lower()
        if lowered in forms and word[0][0].isupper() and lowered not in STOP_WORDS:
            yield word.span()
