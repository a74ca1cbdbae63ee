"""Candidates for a name, from the knowledge base's aliases and its entities' own names."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from functools import cached_property

import pyarrow as pa
import pyarrow.compute as pc

from modelling.text.normaliser import WORD, fold, folded, initials, unqualified

MOST_CANDIDATES = 400
LONGEST_NAME = 12
"""A mention of more words than this has no short forms."""
OWN_NAME_PRIOR = 0.01
"""For an entity that goes by a name, though the alias table does not say so."""

Priors = dict[str, float]


class AliasIndex:
    def __init__(self, aliases: pa.Table, names: pa.Table, people: Collection[str]) -> None:
        """`names` has each `entity` and its `name`."""
        self._names, self._people = names, people
        short, columns = unqualified(names["name"]), ["alias", "entity", "prior"]
        nothing = pa.nulls(len(names), pa.float64())
        own, whole = (
            pa.table([name, names["entity"], nothing], columns) for name in (short, names["name"])
        )
        whole = whole.filter(pc.not_equal(short, names["name"]))
        rows = pa.concat_tables([aliases.select(columns), own, whole])
        keys = fold(rows["alias"])
        keys = pc.if_else(pc.equal(keys, ""), rows["alias"], keys)
        order = pc.sort_indices(keys)
        self.keys: list[str] = keys.take(order).to_pylist()
        self._rows = rows.take(order).combine_chunks()

    def following(self, key: str) -> str:
        """The first folded name that does not sort before `key`."""
        at = bisect_left(self.keys, key)
        return self.keys[at] if at < len(self.keys) else ""

    def spellings(self, keys: Sequence[str]) -> list[list[tuple[str, str, float | None]]]:
        """For each folded name, its aliases with their entities and priors."""
        spans = [range(bisect_left(self.keys, k), bisect_right(self.keys, k)) for k in keys]
        taken = self._rows.take(pa.array([at for span in spans for at in span], pa.int64()))
        rows = zip(*(column.to_pylist() for column in taken.columns), strict=True)
        return [[next(rows) for _ in span] for span in spans]

    def look_up(self, names: Iterable[str]) -> dict[str, Priors]:
        """The alias as spelt; or else those spelt like it; or else the people of that surname."""
        distinct = list(dict.fromkeys(names))
        keys = [key or name for name, key in zip(distinct, folded(distinct), strict=True)]
        found = {}
        for name, key, rows in zip(distinct, keys, self.spellings(keys), strict=True):
            spelt = {alias for alias, _, prior in rows if prior is not None}
            chosen = {name} if name in spelt else spelt
            priors: Priors = defaultdict(float)
            for alias, entity, prior in rows:
                if prior is not None and alias in chosen:
                    priors[entity] += prior / len(chosen)
            owners = [entity for _, entity, prior in rows if prior is None]
            owners = owners if rows else self._surnames.get(key, [])
            share = OWN_NAME_PRIOR if priors else 1.0
            found[name] = dict.fromkeys(owners, share / max(len(owners), 1)) | priors
        return found

    def candidates(self, documents: Sequence[Sequence[str]]) -> list[list[tuple[str, float]]]:
        """For each mention of each document, entities by falling prior.

        A short form also gets the likeliest meanings of the long forms in its document.
        """
        found = self.look_up(name for names in documents for name in names)
        ranked = {name: _ranked(priors) for name, priors in found.items()}
        lists = []
        for names in documents:
            meant: dict[str, dict[str, None]] = defaultdict(dict)
            for name in dict.fromkeys(names):
                for entity, _ in ranked[name][:1]:
                    for short in short_forms(name, entity in self._people):
                        meant[short][entity] = None
            own = {}
            for name in set(names):
                more = meant.get("".join(WORD.findall(name)).lower(), {})
                own[name] = _ranked(_joined(found[name], more)) if more else ranked[name]
            lists += [own[name] for name in names]
        return lists

    @cached_property
    def _surnames(self) -> dict[str, list[str]]:
        people = self._names.filter(pc.field("entity").isin(pa.array(self._people, pa.string())))
        last = pc.replace_substring_regex(unqualified(people["name"]), r"^.* ", "")
        surnames = defaultdict(list)
        for key, entity in zip(fold(last).to_pylist(), people["entity"].to_pylist(), strict=True):
            surnames[key].append(entity)
        return surnames


def short_forms(name: str, is_person: bool) -> set[str]:
    """In lower case: a person's first and last names, or anything else's initials."""
    words = WORD.findall(name)
    if not 1 < len(words) <= LONGEST_NAME:
        return set()
    forms = {words[0].lower(), words[-1].lower()} if is_person else {initials(words)}
    return {form for form in forms if len(form) > 1}


def _joined(priors: Priors, more: Collection[str]) -> Priors:
    """The entities in `more` get two thirds, or everything if there are no others."""
    share = 2 / 3 if priors else 1.0
    joined = {entity: prior * (1 - share) for entity, prior in priors.items()}
    return joined | {entity: joined.get(entity, 0) + share / len(more) for entity in more}


def _ranked(priors: Priors) -> list[tuple[str, float]]:
    return sorted(priors.items(), key=lambda item: (-item[1], item[0]))[:MOST_CANDIDATES]
