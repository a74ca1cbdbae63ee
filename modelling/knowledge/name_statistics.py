"""How the training corpora use each name: how often it is a mention at all, and how often NIL."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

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


class NameCounter:
    """Gathers the `NameCounts` of labelled corpora."""

    def __init__(self) -> None:
        self._counts: dict[str, Counter[str]] = defaultdict(Counter)
        self._nil_types: dict[str, Counter[str]] = defaultdict(Counter)
        self._entities: dict[str, Counter[str]] = defaultdict(Counter)

    def add(self, corpus: Corpus, occurrences: Iterable[Occurrence]) -> None:
        """Count a corpus's labels, and the `occurrences` of aliases in its texts."""
        self._count_documents(corpus, occurrences)
        for mention in corpus.mentions.select(["mention", "gold", "nil_types"]).to_pylist():
            if mention["gold"] is not None:
                self._entities[mention["mention"]][mention["gold"]] += 1
            for name in (mention["mention"], ALL_NAMES):
                self._counts[name]["uses"] += 1
                if mention["gold"] is None:
                    self._counts[name]["nil"] += 1
                if mention["nil_types"]:
                    self._nil_types[name].update(mention["nil_types"])

    def rows(self) -> list[dict[str, Any]]:
        """Return a row for each name, with its `name` and the fields of `NameCounts`."""
        has_nil = ALL_NAMES in self._counts and self._counts[ALL_NAMES]["nil"] > 0
        rows = []
        for name, counts in self._counts.items():
            row: dict[str, Any] = {key: counts[key] for key in ("found", "marked", "uses", "nil")}
            if types := self._nil_types.get(name):
                row["nil_type"] = max(sorted(types), key=types.__getitem__)
                row["nil_type_uses"] = types[row["nil_type"]]
            if has_nil and (entities := self._entities.get(name)):
                row["entities"] = list(entities)
                row["entity_uses"] = list(entities.values())
            rows.append({"name": name, **row})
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
