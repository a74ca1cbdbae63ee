"""A title's mapping to its article and Wikidata item, and the interface of a source of them."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

import pyarrow as pa

from etl.knowledge.titles import capitalise, normalise
from warehouse.schema.tables import MAPPINGS

Status = Literal[
    "mapped", "redirected", "section redirect", "disambiguation", "no item", "missing", "invalid"
]


@dataclass(frozen=True)
class TitleMapping:
    """Where one title leads."""

    status: Status
    entity: str | None = None
    """The title after redirects, with underscores. None stands for the title that was asked for."""
    qid: str | None = None


Mapper = Callable[[Sequence[str]], Iterator[dict[str, TitleMapping]]]
"""A source of mappings. It takes valid, normalised titles, and yields theirs a batch at a time.

A failure raises an error, and is never reported as a missing page.
"""


@dataclass(frozen=True)
class Page:
    """A page that exists."""

    title: str
    qid: str | None
    is_disambiguation: bool = False

    def mapping(self, redirected: bool = False) -> TitleMapping:
        """Return the mapping of this page's title, or of a redirect to the whole page."""
        status: Status = "redirected" if redirected else "mapped"
        if self.is_disambiguation:
            status = "disambiguation"
        elif not self.qid:
            status = "no item"
        return TitleMapping(status, self.title.replace(" ", "_"), self.qid)

    def section_mapping(self, title: str) -> TitleMapping:
        """Return the mapping of `title`, a redirect to a section, which stays its own entity."""
        return TitleMapping("section redirect", title.replace(" ", "_"), self.qid)


def map_titles(
    titles: Sequence[str],
    known: Mapping[str, TitleMapping],
    mapper: Mapper | None,
    language: str,
    report: Callable[[int, int], None] = lambda done, total: None,
) -> pa.Table:
    """Return a row of MAPPINGS for each title. `mapper` is asked only for what `known` lacks."""
    normalised = [normalise(title) for title in titles]
    mappings = {title: known.get(capitalise(title, language)) for title in normalised if title}
    if mapper:
        unknown = [title for title, mapping in mappings.items() if mapping is None]
        done = 0
        for batch in mapper(unknown):
            mappings |= batch
            done += len(batch)
            report(done, len(unknown))

    rows = []
    for title, valid_title in zip(titles, normalised, strict=True):
        if valid_title:
            mapping = mappings[valid_title] or TitleMapping("missing")
        else:
            mapping = TitleMapping("invalid")
        rows.append(vars(mapping) | {"title": title, "entity": mapping.entity or title})
    return MAPPINGS.of(rows)
