"""How the training corpora use each name: how often it is NIL, and else for which entity."""

from collections import Counter, defaultdict
from typing import Any

from modelling.data.corpus import Corpus

ALL_NAMES = ""
"""The name under which the counts of all names are summed up."""


class NameCounter:
    """Gathers the `NameCounts` of labelled corpora."""

    def __init__(self) -> None:
        self._counts: dict[str, Counter[str]] = defaultdict(Counter)
        self._nil_types: dict[str, Counter[str]] = defaultdict(Counter)
        self._entities: dict[str, Counter[str]] = defaultdict(Counter)

    def add(self, corpus: Corpus) -> None:
        """Count a corpus's labels."""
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
            row: dict[str, Any] = {key: counts[key] for key in ("uses", "nil")}
            if types := self._nil_types.get(name):
                row["nil_type"] = max(sorted(types), key=types.__getitem__)
                row["nil_type_uses"] = types[row["nil_type"]]
            if has_nil and (entities := self._entities.get(name)):
                row["entities"] = list(entities)
                row["entity_uses"] = list(entities.values())
            rows.append({"name": name, **row})
        return rows
