"""What every corpus reader yields, and the tables that it becomes."""

from collections.abc import Iterable
from dataclasses import dataclass, field

import pyarrow as pa

from warehouse.schema.tables import CANDIDATES, DOCUMENTS, MENTIONS

LONGEST_TEXT = 20_000_000
"""Characters in a document."""

Candidates = list[tuple[str, float]]
"""Titles with their priors."""


@dataclass
class Mention:
    start: int
    end: int
    gold: str | None
    """None for NIL."""
    candidates: Candidates | None = None
    """None if the corpus gives no list."""
    descriptions: dict[str, str] | None = None
    """Of the candidates that came with one."""
    nil_types: list[str] | None = None


@dataclass
class Document:
    id: str
    text: str
    line: int
    """Where it begins in its file."""
    mentions: list[Mention] = field(default_factory=list)

    def spelling(self, mention: Mention) -> str:
        return self.text[mention.start : mention.end]


def as_tables(documents: Iterable[Document]) -> tuple[pa.Table, pa.Table, pa.Table]:
    """Documents, mentions in the order of their text, and candidates by falling prior."""
    texts: dict[str, str] = {}
    mentions: list[dict[str, object]] = []
    owners: list[int] = []
    ranks: list[int] = []
    titles: list[str] = []
    priors: list[float] = []
    descriptions: list[str | None] = []
    for document in documents:
        texts[document.id] = document.text
        for mention in sorted(document.mentions, key=lambda m: (m.start, m.end)):
            listed = sorted(mention.candidates or [], key=lambda candidate: -candidate[1])
            owners += [len(mentions)] * len(listed)
            ranks += range(1, len(listed) + 1)
            titles += (title for title, _ in listed)
            priors += (prior for _, prior in listed)
            described = mention.descriptions
            descriptions += (
                [described.get(title) for title, _ in listed] if described else [None] * len(listed)
            )
            mentions.append(
                {
                    "mention_id": len(mentions),
                    "doc_id": document.id,
                    "start_offset": mention.start,
                    "end_offset": mention.end,
                    "mention": document.spelling(mention),
                    "gold": mention.gold,
                    "listed": mention.candidates is not None,
                    "nil_types": mention.nil_types,
                }
            )
    candidates = [pa.nulls(len(owners), pa.string()), owners, ranks, titles, priors, descriptions]
    return (
        pa.table([[None] * len(texts), list(texts), list(texts.values())], schema=DOCUMENTS.arrow),
        MENTIONS.of(mentions),
        pa.table(candidates, schema=CANDIDATES.arrow),
    )
