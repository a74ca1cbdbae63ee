"""How the training corpora use each name: how often it is a mention at all, and how often NIL."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from modelling.data.corpus import Corpus
from modelling.knowledge.store import KnowledgeStore

ALL_NAMES = ""
"""The name under which the counts of all names are summed up."""


class Occurrence(NamedTuple):
    """An alias in a text, which may or may not be a mention there."""

    doc_id: str
    span: tuple[int, int]
    name: str
    looks_like_mention: bool
    """Whether the detector would take it for one, with no counts to go by."""


def link_probabilities(
    names: Sequence[str], guesses: Sequence[float], knowledge: KnowledgeStore
) -> list[float]:
    """Return the share of the documents that hold each name in which it is a mention.

    Each guess counts as one more document. A wiki links only some even of the names that look
    like mentions, so each name's share is divided by theirs.
    """
    totals, *counts = knowledge.name_counts([ALL_NAMES, *names])
    usual = (totals.marked + 1) / (totals.found + 1) if totals else 1.0
    return [
        (count.marked / usual + guess) / (count.found + 1) if count else guess
        for count, guess in zip(counts, guesses, strict=True)
    ]


def nil_statistics(
    names: Sequence[str], knowledge: KnowledgeStore
) -> tuple[np.ndarray, list[str | None] | None]:
    """Return each name's share of NIL labels, [names], and its commonest type of NIL.

    An unseen name gets those of all names. If no label was NIL, the types are None.
    """
    [totals] = knowledge.name_counts([ALL_NAMES])
    if not totals or not totals.nil:
        return np.zeros(len(names)), None
    counts = [count if count and count.uses else totals for count in knowledge.name_counts(names)]
    shares = np.array([count.nil / count.uses for count in counts])
    return shares, [count.nil_type or totals.nil_type for count in counts]


class NameCounter:
    """Gathers the `NameCounts` of labelled corpora."""

    def __init__(self) -> None:
        self._counts: dict[str, Counter[str]] = defaultdict(Counter)
        self._nil_types: dict[str, Counter[str]] = defaultdict(Counter)

    def add(self, corpus: Corpus, occurrences: Iterable[Occurrence]) -> None:
        """Count a corpus's labels, and the `occurrences` of aliases in its texts."""
        self._count_documents(corpus, occurrences)
        for mention in corpus.mentions.select(["mention", "gold", "nil_types"]).to_pylist():
            for name in (mention["mention"], ALL_NAMES):
                self._counts[name]["uses"] += 1
                if mention["gold"] is None:
                    self._counts[name]["nil"] += 1
                if mention["nil_types"]:
                    self._nil_types[name].update(mention["nil_types"])

    def rows(self) -> list[dict[str, Any]]:
        """Return a row for each name, with its `name` and the fields of `NameCounts`."""
        rows = []
        for name, counts in self._counts.items():
            types = self._nil_types[name]
            nil_type = max(sorted(types), key=types.__getitem__, default=None)
            row = {column: counts[column] for column in ("found", "marked", "uses", "nil")}
            rows.append({"name": name, "nil_type": nil_type, **row})
        return rows

    def _count_documents(self, corpus: Corpus, occurrences: Iterable[Occurrence]) -> None:
        """Count each name once for each document that holds it, and once if it is marked there."""
        labels = corpus.mentions.select(["doc_id", "mention", "start_offset", "end_offset"])
        doc_ids, names, starts, ends = labels.to_pydict().values()
        marked = set(zip(doc_ids, names, strict=True))
        labelled_spans = set(zip(doc_ids, starts, ends, strict=True))
        looks_like_mention = {}
        for doc_id, span, name, is_likely in occurrences:
            looks_like_mention[doc_id, name] = is_likely
            if (doc_id, *span) in labelled_spans:
                marked.add((doc_id, name))

        for use in looks_like_mention.keys() | marked:
            _, name = use
            counted_as = (name, ALL_NAMES) if looks_like_mention.get(use) else (name,)
            for row in counted_as:
                self._counts[row]["found"] += 1
                if use in marked:
                    self._counts[row]["marked"] += 1
