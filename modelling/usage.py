"""How the training corpora use each name: how often it is a mention at all, and how often NIL."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from modelling.corpus import Corpus
from modelling.names import Texts

Place = tuple[str, str]
"""A document's id, and a name in it."""
ANY_NAME = ""
"""The row that sums up all names."""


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
    corpora: Sequence[Corpus], found: Sequence[dict[Place, bool]]
) -> list[dict[str, Any]]:
    """The rows of a `Usage`. `found` has the aliases in each corpus, and which look plain."""
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    types: dict[str, Counter[str]] = defaultdict(Counter)
    for corpus, seen in zip(corpora, found, strict=True):
        ids, names = (corpus.mentions[column].to_pylist() for column in ("doc_id", "mention"))
        marked = set(zip(ids, names, strict=True))
        for place in seen.keys() | marked:
            for name in (place[1], ANY_NAME) if seen.get(place) else (place[1],):
                counts[name].update(found=1, marked=int(place in marked))
        for row in corpus.mentions.select(["mention", "gold", "nil_types"]).to_pylist():
            for name in (row["mention"], ANY_NAME):
                counts[name].update(uses=1, nil=int(row["gold"] is None))
                types[name].update(row["nil_types"] or ())
    return [
        {
            "name": name,
            "nil_type": max(sorted(types[name]), key=types[name].__getitem__, default=None),
        }
        | {column: some[column] for column in ("found", "marked", "uses", "nil")}
        for name, some in counts.items()
    ]
