"""How the training corpora use each name: how often it is a mention at all, and how often NIL."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from modelling.data.corpus import Corpus
from modelling.text.normaliser import Texts

ANY_NAME = ""
"""The row that sums up all names."""


class Sighting(NamedTuple):
    """An alias in a text."""

    doc_id: str
    span: tuple[int, int]
    name: str
    is_plain: bool
    """Whether it looks likely to be a mention."""


class Usage:
    def __init__(self, rows: Iterable[dict[str, Any]]) -> None:
        self._rows = {row["name"]: row for row in rows}

    def mention_rate(self, name: str, guess: float) -> float:
        """How often a document that holds this spelling has it as a mention.

        `guess` counts as one more document. A wiki links only some of its plain names, so the
        rate is set against theirs.
        """
        if not (row := self._rows.get(name)):
            return guess
        plain = self._rows.get(ANY_NAME, {"marked": 0, "found": 0})
        usual = (plain["marked"] + 1) / (plain["found"] + 1)
        return float((row["marked"] / usual + guess) / (row["found"] + 1))

    def nil_of(self, names: Texts) -> tuple[np.ndarray, list[str | None] | None]:
        """Each name's share of NIL labels, and its commonest NIL type."""
        overall = self._rows.get(ANY_NAME)
        if not overall or not overall["nil"]:
            return np.zeros(len(names)), None
        rows = [self._rows.get(name) for name in names.to_pylist()]
        known = [row if row and row["uses"] else overall for row in rows]
        shares = np.array([row["nil"] / row["uses"] for row in known])
        return shares, [row["nil_type"] or overall["nil_type"] for row in known]


def count_uses(
    corpora: Sequence[Corpus], found: Iterable[Iterable[Sighting]]
) -> list[dict[str, Any]]:
    """The rows of a `Usage`. `found` has the aliases in each corpus."""
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    types: dict[str, Counter[str]] = defaultdict(Counter)
    for corpus, sightings in zip(corpora, found, strict=True):
        columns = "doc_id", "mention", "start_offset", "end_offset"
        ids, names, *ends = (corpus.mentions[column].to_pylist() for column in columns)
        marked, spans, seen = (
            set(zip(ids, names, strict=True)),
            set(zip(ids, *ends, strict=True)),
            {},
        )
        for doc_id, span, name, is_plain in sightings:
            seen[doc_id, name] = is_plain
            if (doc_id, *span) in spans:
                marked.add((doc_id, name))
        for place in seen.keys() | marked:
            for name in (place[1], ANY_NAME) if seen.get(place) else (place[1],):
                counts[name]["found"] += 1
                counts[name]["marked"] += place in marked
        for row in corpus.mentions.select(["mention", "gold", "nil_types"]).to_pylist():
            for name in (row["mention"], ANY_NAME):
                counts[name]["uses"] += 1
                counts[name]["nil"] += row["gold"] is None
                if row["nil_types"]:
                    types[name].update(row["nil_types"])
    return [
        {
            "name": name,
            "nil_type": max(sorted(types[name]), key=types[name].__getitem__, default=None),
        }
        | {column: some[column] for column in ("found", "marked", "uses", "nil")}
        for name, some in counts.items()
    ]
