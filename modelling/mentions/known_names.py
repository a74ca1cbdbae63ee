"""The matches of aliases, with what the knowledge base says of them."""

from functools import cached_property

import numpy as np

from kgel_common.arrays import Ints
from modelling.data.indices import numbered
from modelling.knowledge.store import KnowledgeStore
from modelling.mentions.alias_matching import Matches
from modelling.mentions.spelling import Agreement, Aliases
from modelling.text.layout import Case, Layout
from modelling.text.stretches import stretches


class KnownNames:
    """Matches with their spans, spellings and likeliest entities. Each array is [matches]."""

    def __init__(self, layout: Layout, matches: Matches, knowledge: KnowledgeStore) -> None:
        self._knowledge = knowledge
        self._keys, self._alias = numbered(matches.alias)
        self._aliases = [Aliases(spellings) for spellings in knowledge.spellings(self._keys)]

        self.first: Ints = matches.first
        self.last: Ints = matches.last
        self.changes, self.change = numbered(matches.change)
        """The distinct inflections, and each match's index among them."""
        self.is_inflected = np.array(list(map(bool, self.changes)), bool)[self.change]
        self.start, self.end = self._spans(layout)
        """Offsets in the joined texts."""
        self.spelt = stretches(layout.tokens.text, self.start, self.end)
        # A form is one key as the texts spell it. Each is judged once, however often it is used.
        self._forms, self._form = numbered(zip(self._alias.tolist(), self.spelt, strict=True))

    def _spans(self, layout: Layout) -> tuple[Ints, Ints]:
        start = layout.tokens.start[self.first]
        end = layout.tokens.end[self.last]
        has_signs = [bool(aliases.with_signs_at_an_edge) for aliases in self._aliases]
        for match in np.flatnonzero(self._by_match(has_signs)).tolist():
            aliases = self._aliases[self._alias[match]]
            start[match], end[match] = aliases.widened(layout.tokens.text, start[match], end[match])
        return start, end

    @cached_property
    def agreement(self) -> dict[str, np.ndarray]:
        """Each field of `Agreement`."""
        rows = [self._aliases[alias].agreement(spelt) for alias, spelt in self._forms]
        columns = np.array(rows, bool).reshape(-1, len(Agreement._fields))[self._form].T
        return dict(zip(Agreement._fields, columns, strict=True))

    def has_alias_in(self, case: Case) -> np.ndarray:
        """Return whether any alias of each match is written in this case."""
        return self._by_match([case in aliases.cases for aliases in self._aliases]).astype(bool)

    @cached_property
    def meanings(self) -> np.ndarray:
        """How many pairs of an alias and an entity each match has."""
        return self._by_match([len(aliases.spellings) for aliases in self._aliases])

    @cached_property
    def weight(self) -> np.ndarray:
        """How many labelled uses each match's aliases are worth. A wiki's are of all its pages."""
        return self._by_match(self._knowledge.name_weights(self._keys))

    @cached_property
    def is_own_name(self) -> np.ndarray:
        """Whether each match is an entity's own name."""
        priors = ([spelling[2] for spelling in aliases.spellings] for aliases in self._aliases)
        return self._by_match([None in of_key for of_key in priors])

    @cached_property
    def top_share(self) -> np.ndarray:
        """The likeliest entity's share of each match's priors."""
        return np.array([share for _, share in self._likeliest])[self._form]

    @cached_property
    def entity_row(self) -> Ints:
        """The row of each match's likeliest entity."""
        return self._knowledge.find_entities(entity for entity, _ in self._likeliest)[self._form]

    @cached_property
    def is_person(self) -> np.ndarray:
        """Whether each match's likeliest entity is a person."""
        return self._knowledge.are_people(self.entity_row)

    @cached_property
    def types(self) -> tuple[list[str], Ints]:
        """The likeliest entities' distinct lists of types, and each match's index in them."""
        rows, row = np.unique(self.entity_row, return_inverse=True)
        lists = self._knowledge.entities(rows, "types")["types"].to_pylist()
        distinct, index = numbered(" ".join(types or ()) for types in lists)
        return distinct, index[row]

    @cached_property
    def _likeliest(self) -> list[tuple[str, float]]:
        return [self._aliases[alias].likeliest(spelt) for alias, spelt in self._forms]

    def _by_match(self, by_key: list[bool] | list[int] | list[float]) -> np.ndarray:
        return np.array(by_key)[self._alias]
