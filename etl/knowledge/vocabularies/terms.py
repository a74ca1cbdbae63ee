"""A term of an ontology or a thesaurus, and how a file's terms become entity records."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from etl.io.read_log import ReadLog


@dataclass
class Term:
    """What a file says of one id."""

    id: str
    line: int = 0
    """Where it begins, or 0 in a format whose statements are in no order."""
    name: str | None = None
    description: str | None = None
    synonyms: list[str] = field(default_factory=list)
    loose_synonyms: list[str] = field(default_factory=list)
    """Names of something broader, narrower or related."""
    alt_ids: list[str] = field(default_factory=list)
    parents: list[str] = field(default_factory=list)
    is_obsolete: bool = False
    replaced_by: list[str] = field(default_factory=list)


def as_rows(terms: Mapping[str, Term], read_log: ReadLog) -> Iterator[dict[str, Any]]:
    """Yield the fields of a record for each live term, with the ids of those that it replaced.

    A loose synonym is an alias only if it is no term's name or exact synonym.
    """
    live = [term for term in terms.values() if not term.is_obsolete]
    for term in terms.values():
        if term.is_obsolete:
            successor = _successor(term, terms)
            if successor:
                successor.alt_ids += [term.id, *term.alt_ids]
            read_log.notes["replaced_terms" if successor else "obsolete_terms"] += 1

    exact = {name.casefold() for term in live for name in (term.name, *term.synonyms) if name}
    for term in live:
        loose = [name for name in term.loose_synonyms if name.casefold() not in exact]
        name = term.name or next(iter(term.synonyms), term.id)
        yield {
            "line": term.line,
            "entity": term.id,
            "name": name,
            "description": term.description,
            "aliases": [alias for alias in dict.fromkeys(term.synonyms + loose) if alias != name],
            "alt_ids": term.alt_ids,
            "parents": term.parents,
        }


def _successor(term: Term, terms: Mapping[str, Term]) -> Term | None:
    """Return the first live term that an obsolete one's replacements lead to, if any does."""
    seen = {term.id}
    waiting = term.replaced_by[::-1]
    while waiting:
        other = terms.get(waiting.pop())
        if other and not other.is_obsolete:
            return other
        if other and other.id not in seen:
            seen.add(other.id)
            waiting += other.replaced_by[::-1]
    return None
