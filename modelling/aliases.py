"""Candidates for a mention, from the knowledge base's aliases."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property

import pyarrow as pa

MOST_CANDIDATES = 100
_NOT_LETTERS = re.compile(r"[\W_]+")


def fold(name: str) -> str:
    """A name without case, accents, spaces or punctuation."""
    return _NOT_LETTERS.sub("", unicodedata.normalize("NFKD", name).casefold())


class AliasIndex:
    def __init__(self, aliases: pa.Table) -> None:
        self.exact: dict[str, dict[str, float]] = defaultdict(dict)
        columns = (aliases[name].to_pylist() for name in ("alias", "entity", "prior"))
        for alias, entity, prior in zip(*columns, strict=True):
            self.exact[alias][entity] = prior

    @cached_property
    def _spellings(self) -> dict[str, list[str]]:
        spellings = defaultdict(list)
        for alias in self.exact:
            spellings[fold(alias) or alias].append(alias)
        return spellings

    def look_up(self, mention: str) -> list[tuple[str, float]]:
        """By falling prior: the alias as spelt, or else the mean of those spelt like it."""
        spellings = [mention] if mention in self.exact else self._spellings.get(fold(mention), [])
        priors: dict[str, float] = defaultdict(float)
        for alias in spellings:
            for entity, prior in self.exact[alias].items():
                priors[entity] += prior / len(spellings)
        return sorted(priors.items(), key=lambda item: (-item[1], item[0]))[:MOST_CANDIDATES]

    def candidates(self, ids: Sequence[int], mentions: Sequence[str]) -> pa.Table:
        """mention_id, rank, entity and prior."""
        found = {mention: self.look_up(mention) for mention in set(mentions)}
        rows = [
            {"mention_id": number, "rank": rank, "entity": entity, "prior": prior}
            for number, mention in zip(ids, mentions, strict=True)
            for rank, (entity, prior) in enumerate(found[mention], 1)
        ]
        types = {"mention_id": "int32", "rank": "int32", "entity": "string", "prior": "float64"}
        return pa.Table.from_pylist(rows, pa.schema(types))
