"""What every corpus reader yields, and the tables that it becomes."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from operator import itemgetter

import pyarrow as pa

from warehouse.schema.tables import CANDIDATES, DOCUMENTS, MENTIONS

MAX_TEXT_LENGTH = 20_000_000
"""Characters in a document, which is held in memory whole."""
MAX_PRIOR = 1.001
"""A prior that was summed from rounded parts can be a little over 1."""

Candidates = list[tuple[str, float]]
"""Titles with their priors."""


@dataclass
class Mention:
    """A span of a document's text, in characters, with its label. `end` is exclusive."""

    start: int
    end: int
    gold: str | None
    """The right entity's title or id, or None for NIL."""
    candidates: Candidates | None = None
    """The corpus's own list for it, or None if the corpus gives none."""
    descriptions: dict[str, str] | None = None
    """By title, the description of each candidate that came with one."""
    nil_types: list[str] | None = None
    """The types that count as right for a NIL mention."""


@dataclass
class Document:
    """A text with its mentions."""

    id: str
    text: str
    line: int
    """Where it begins in its file."""
    mentions: list[Mention] = field(default_factory=list)

    def spelling(self, mention: Mention) -> str:
        """Return the text that a mention spans."""
        return self.text[mention.start : mention.end]

    def mentions_in_order(self) -> list[Mention]:
        """Return the mentions in the order of the text."""
        return sorted(self.mentions, key=lambda mention: (mention.start, mention.end))


def as_tables(documents: Iterable[Document]) -> tuple[pa.Table, pa.Table, pa.Table]:
    """Return the tables DOCUMENTS, MENTIONS and CANDIDATES, with null for the dataset.

    Mentions are numbered in the order of the text, and candidates are ranked by falling prior.
    """
    texts: dict[str, str] = {}
    mentions: list[Mention] = []
    mention_rows = []
    for document in documents:
        texts[document.id] = document.text
        for mention in document.mentions_in_order():
            mention_rows.append(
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
            mentions.append(mention)
    datasets = [None] * len(texts)
    document_table = pa.table([datasets, list(texts), list(texts.values())], schema=DOCUMENTS.arrow)
    return document_table, MENTIONS.of(mention_rows), _candidate_table(mentions)


def _candidate_table(mentions: list[Mention]) -> pa.Table:
    """Return the mentions' lists as CANDIDATES. A mention's id is its place in `mentions`."""
    mention_ids: list[int] = []
    ranks: list[int] = []
    titles: list[str] = []
    priors: list[float] = []
    descriptions: list[str | None] = []
    for mention_id, mention in enumerate(mentions):
        if not mention.candidates:
            continue
        ranked = sorted(mention.candidates, key=itemgetter(1), reverse=True)
        mention_ids += [mention_id] * len(ranked)
        ranks += range(1, len(ranked) + 1)
        titles += [title for title, _ in ranked]
        priors += [prior for _, prior in ranked]
        if mention.descriptions:
            descriptions += [mention.descriptions.get(title) for title, _ in ranked]
        else:
            descriptions += [None] * len(ranked)
    datasets = pa.nulls(len(mention_ids), pa.string())
    columns = [datasets, mention_ids, ranks, titles, priors, descriptions]
    columns += [pa.nulls(len(mention_ids))] * (len(CANDIDATES.columns) - len(columns))
    return pa.table(columns, schema=CANDIDATES.arrow)
