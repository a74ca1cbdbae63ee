"""Data augmentation: a wiki's pages, rewritten so that their mentions are like other text's.

A link spells its name out, stands only at the name's first use, and has a whole article round it.
News and chat cut names short, repeat them, write them in any case, and may be a single line.
"""

from bisect import bisect_left
from collections.abc import Callable, Iterator
from itertools import pairwise
from random import Random
from typing import NamedTuple

import pyarrow as pa

from modelling.data.corpus import Corpus
from modelling.data.ragged import runs
from modelling.text.short_forms import first_word, initials, last_word
from modelling.text.tokeniser import TOKEN, words

CROP_CHARACTERS = (100, 100, 100, 250, 250, 700, 2000, 3000)
"""A page is cut into pieces of these lengths, drawn at random: from a message to a news article."""
SHORTENED_SHARE = 0.3
"""The share of the proper names of several words that are cut short."""
SHORTENINGS = {last_word: 0.55, first_word: 0.3, initials: 0.15}
CASES: dict[Callable[[str], str], float] = {str: 0.85, str.lower: 0.12, str.upper: 0.03}
"""Each way to cut a name, and each change to the case of a piece, with its chance."""
MIN_LETTERS = 3
"""A shorter form is too seldom a name by itself."""
MAX_REPEATS = 3
"""Of one entity in a page. More would only teach the same thing again."""


class Label(NamedTuple):
    """A mention of an entity."""

    start: int
    end: int
    entity: str


Page = tuple[str, list[Label]]
"""A text and its labels, in order."""


def varied(corpus: Corpus, seed: int = 0) -> tuple[pa.Table, pa.Table]:
    """Return the documents and the mentions of a corpus's rewritten pieces."""
    random = Random(seed)
    documents = []
    mentions = []
    for title, page in _pages(corpus):
        for number, piece in enumerate(_crops(_with_repeats(page), random)):
            text, labels = _recased(_shortened(piece, random), random)
            doc_id = f"{title}#{number}"
            documents.append({"doc_id": doc_id, "text": text})
            mentions += [
                {
                    "doc_id": doc_id,
                    "start_offset": start,
                    "end_offset": end,
                    "mention": text[start:end],
                    "gold": entity,
                }
                for start, end, entity in labels
            ]
    return pa.Table.from_pylist(documents), pa.Table.from_pylist(mentions)


def _pages(corpus: Corpus) -> Iterator[tuple[str, Page]]:
    columns = corpus.mentions.select(["start_offset", "end_offset", "gold"]).to_pydict()
    labels = list(map(Label, *columns.values()))
    documents = corpus.documents.to_pylist()
    for run in runs(corpus.document):
        document = documents[corpus.document[run.start]]
        yield document["doc_id"], (document["text"], labels[run.start : run.stop])


def _is_proper(name: str) -> bool:
    """Return whether a name or a word is long enough, and begins as no common word does."""
    return len(name) >= MIN_LETTERS and name[0].isalpha() and not name[0].islower()


def _with_repeats(page: Page) -> Page:
    """Also label the later uses of a linked proper name, or of its last word standing alone."""
    text, links = page
    entity_of: dict[str, str | None] = {}
    first_end: dict[str, int] = {}
    for start, end, entity in links:
        name = text[start:end]
        for form in filter(_is_proper, {name, *last_word(name)} if _is_proper(name) else ()):
            # A form that two entities share is left unlabelled.
            entity_of[form] = entity if entity_of.get(form, entity) == entity else None
            first_end.setdefault(form, end)

    is_taken = bytearray(len(text))
    for start, end, _ in links:
        is_taken[start:end] = b"\1" * (end - start)
    labels = list(links)
    for form in sorted(entity_of, key=lambda form: (-len(form), form)):
        if meant := entity_of[form]:
            spans = _lone_uses(text, form, first_end[form])
            free = [(start, end) for start, end in spans if not any(is_taken[start:end])]
            for start, end in free[:MAX_REPEATS]:
                is_taken[start:end] = b"\1" * (end - start)
                labels.append(Label(start, end, meant))
    return text, sorted(labels)


def _lone_uses(text: str, name: str, after: int) -> Iterator[tuple[int, int]]:
    """Yield the spans of a name that are part of no word, and of no longer proper name."""
    start = text.find(name, after)
    while start >= 0:
        end = start + len(name)
        before = text[:start].rpartition(" ")[2] or text[: start - 1].rpartition(" ")[2]
        following = TOKEN.search(text, end)
        is_in_word = text[start - 1].isalnum() or text[end : end + 1].isalnum()
        is_in_name = before[:1].isupper() and before[-1].isalnum()
        is_in_name |= bool(following and following[0][0].isupper())
        if not (is_in_word or is_in_name):
            yield start, end
        start = text.find(name, end)


def _crops(page: Page, random: Random) -> Iterator[Page]:
    """Cut a page at spaces between its labels, and yield the pieces that have any."""
    text, labels = page
    starts = [label.start for label in labels]
    cuts = [0]
    while cuts[-1] < len(text):
        wanted = min(cuts[-1] + random.choice(CROP_CHARACTERS), len(text))
        cut = max(text.find(" ", wanted), wanted)
        earlier = bisect_left(starts, cut)
        cuts.append(max(cut, labels[earlier - 1].end) if earlier else cut)
    for cut, next_cut in pairwise(cuts):
        inside = labels[bisect_left(starts, cut) : bisect_left(starts, next_cut)]
        if inside:
            moved = [Label(start - cut, end - cut, entity) for start, end, entity in inside]
            yield text[cut:next_cut], moved


def _shortened(page: Page, random: Random) -> Page:
    """Return a text in which some of the labelled names are cut short."""
    text, labels = page
    rewritten = ""
    moved = []
    done = 0
    for start, end, entity in labels:
        name = text[start:end]
        if _is_proper(name) and len(words(name)) > 1 and random.random() < SHORTENED_SHARE:
            [shorten] = random.choices(list(SHORTENINGS), list(SHORTENINGS.values()))
            name = next(filter(_is_proper, shorten(name)), name)
        rewritten += text[done:start]
        moved.append(Label(len(rewritten), len(rewritten) + len(name), entity))
        rewritten += name
        done = end
    return rewritten + text[done:], moved


def _recased(page: Page, random: Random) -> Page:
    """Return a text in a case that is drawn at random, unless that would move its labels."""
    text, labels = page
    [change] = random.choices(list(CASES), list(CASES.values()))
    changed = change(text)
    return (changed if len(changed) == len(text) else text), labels
