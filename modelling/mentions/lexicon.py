"""What the detector knows of a project's language: counts of its words, and of its cues.

A **cue** is something about a word or a span that can be counted, such as the word before it. For
each value of a cue, the lexicon has how many labelled texts it was `found` in, and in how many of
those it was `marked`. For the cue `name`, their ratio is the name's link probability.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, islice, repeat
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from kgel_common.arrays import Ints
from modelling.data.indices import firsts, numbered, pair_keys
from modelling.knowledge.store import KnowledgeStore
from modelling.text.inflection import BaseForms
from modelling.text.layout import Case, Layout
from modelling.text.normaliser import normalise
from modelling.text.tokeniser import words_of_column

WORD_COUNTS = ("texts", "uses", "lower", "capital", "names")
"""The texts that have a word; its uses, in all and by chosen case; and the names that have it."""
CUE_COUNTS = ("found", "marked")
PLACES_IN_NAMES = ("opens_name", "closes_name")
"""Two cues that count the knowledge base's names in place of texts, so they need no labels."""
TOTAL = ""
"""The word whose row has the counts of all words."""
ENOUGH_TEXTS = 2000
"""A project with fewer texts makes up the number with its entities' descriptions."""


class Counts:
    """A table of counts, by the strings in one of its columns."""

    def __init__(self, table: pa.Table, key: str, columns: Sequence[str]) -> None:
        self._row_of = {value: row for row, value in enumerate(table[key].to_pylist())}
        # One more row of zeros stands for every unknown value.
        self._columns = {
            name: np.append(table[name].to_numpy().astype(np.float32), np.float32(0))
            for name in columns
        }

    def of(self, values: Iterable[str]) -> dict[str, np.ndarray]:
        """Return each count of each value, which is 0 for an unknown one."""
        rows = np.fromiter(map(self._row_of.get, values, repeat(-1)), np.int64)
        return {name: column[rows] for name, column in self._columns.items()}


@dataclass(frozen=True)
class Lexicon:
    """The tables of counts, which are indexed when they are first used."""

    word_table: pa.Table
    """word and WORD_COUNTS."""
    cue_table: pa.Table
    """cue, value and CUE_COUNTS."""
    shared_forms: BaseForms | None = None
    """The `base_forms` of a lexicon with nearly the same names, to spare indexing them again."""

    @classmethod
    def of(cls, knowledge: KnowledgeStore) -> Self:
        """Return a model's lexicon. One that has none gets what its knowledge base alone shows."""
        words = knowledge.detector_table("detector_words")
        if words is None:
            words = summed_words([*knowledge_base_words(knowledge, text_count=0)])
        cues = knowledge.detector_table("detector_cues")
        return cls(words, NO_CUES if cues is None else cues)

    @cached_property
    def words(self) -> Counts:
        """The counts of normalised words."""
        return Counts(self.word_table, "word", WORD_COUNTS)

    @cached_property
    def size(self) -> float:
        """How many words of running text were counted."""
        return float(self.words.of([TOTAL])["uses"][0])

    @cached_property
    def base_forms(self) -> BaseForms:
        """Finds the words of the knowledge base's names that a word may be a form of."""
        if self.shared_forms:
            return self.shared_forms
        in_names = self.word_table.filter(pc.field("names") > 0)
        return BaseForms(
            in_names.sort_by([("names", "descending"), ("word", "ascending")])["word"].to_pylist()
        )

    def cues(self, cue: str) -> Counts:
        """Return the counts of one cue's values."""
        if cue not in self._cues:
            rows = self.cue_table.filter(pc.field("cue") == cue)
            self._cues[cue] = Counts(rows, "value", CUE_COUNTS)
        return self._cues[cue]

    @cached_property
    def _cues(self) -> dict[str, Counts]:
        return {}


def cue_rows(cue: str, values: Sequence[str], found: np.ndarray, marked: np.ndarray) -> pa.Table:
    """Return rows of a table of cues."""
    columns = [pa.repeat(cue, len(values)), pa.array(values, pa.string())]
    counts = [found.astype(np.float64), marked.astype(np.float64)]
    return pa.table([*columns, *counts], ["cue", "value", *CUE_COUNTS])


NO_CUES = cue_rows("", [], np.zeros(0), np.zeros(0))


def words_in_texts(layout: Layout) -> pa.Table:
    """Return the rows of a table of words that some texts give."""
    count = len(layout.keys)
    once_per_text = layout.key[firsts(pair_keys(layout.key, layout.text))]
    counts = {
        "texts": np.bincount(once_per_text, minlength=count),
        "uses": np.bincount(layout.key, minlength=count),
        "lower": np.bincount(layout.key[layout.chosen_case == Case.LOWER], minlength=count),
        "capital": np.bincount(
            layout.key[np.isin(layout.chosen_case, (Case.CAPITAL, Case.UPPER))], minlength=count
        ),
    }
    totals = {"texts": np.array([len(layout.texts)]), "uses": np.array([len(layout)])}
    return pa.concat_tables([_word_rows(layout.keys, counts), _word_rows([TOTAL], totals)])


def words_in_names(names: Sequence[str], sign: int = 1) -> pa.Table:
    """Return the rows of a table of words that some names give, or with `sign` -1 take away."""
    _, key, keys = _keys_in(names)
    counts = np.bincount(key, minlength=len(keys))
    return _word_rows(keys, {"names": sign * counts})


def places_in_names(names: Sequence[str], sign: int = 1) -> pa.Table:
    """Return the rows of PLACES_IN_NAMES that some names give, or with `sign` -1 take away.

    A name with a comma does not count, since it may be inverted, as `Anemia, Hemolytic` is.
    """
    name, key, keys = _keys_in([name for name in names if "," not in name])
    found = sign * np.bincount(key, minlength=len(keys))
    is_at_place = np.diff(name, prepend=-1) != 0, np.diff(name, append=-1) != 0
    return pa.concat_tables(
        cue_rows(place, keys, found, sign * np.bincount(key, is_marked, len(keys)))
        for place, is_marked in zip(PLACES_IN_NAMES, is_at_place, strict=True)
    )


def knowledge_base_names(knowledge: KnowledgeStore) -> Iterable[list[str]]:
    """Yield the aliases and the entities' own names, in batches."""
    yield from knowledge.scan_aliases()
    yield from (batch["name"].to_pylist() for batch in knowledge.scan_entities("name"))


def knowledge_base_words(knowledge: KnowledgeStore, text_count: int) -> Iterable[pa.Table]:
    """Yield the rows of a table of words that a knowledge base gives, beside so many texts."""
    yield from map(words_in_names, knowledge_base_names(knowledge))
    yield words_in_texts(Layout(stand_in_texts(knowledge, text_count)))


def stand_in_texts(knowledge: KnowledgeStore, text_count: int) -> list[str]:
    """Return the descriptions that make up ENOUGH_TEXTS, beside so many real texts."""
    batches = knowledge.scan_entities("description")
    descriptions = chain.from_iterable(
        batch["description"].drop_null().to_pylist() for batch in batches
    )
    return list(islice(descriptions, max(ENOUGH_TEXTS - text_count, 0)))


def summed_words(parts: Sequence[pa.Table]) -> pa.Table:
    """Return one table of words from the rows of several."""
    return summed(parts, ["word"], WORD_COUNTS)


def summed(parts: Sequence[pa.Table], keys: list[str], counts: Sequence[str]) -> pa.Table:
    """Return the sums of the `counts` in several tables, for each value of their `keys`."""
    groups = pa.concat_tables(parts).group_by(keys, use_threads=False)
    sums = groups.aggregate([(name, "sum") for name in counts])
    return sums.rename_columns({f"{name}_sum": name for name in counts}).select([*keys, *counts])


def _keys_in(names: Sequence[str]) -> tuple[Ints, Ints, list[str]]:
    """Return what `words_of_column` does, for normalised words."""
    name, word, spellings = words_of_column(pa.chunked_array([names], pa.string()))
    keys, key_of_spelling = numbered(normalise(spellings))
    return name, key_of_spelling[word], keys


def _word_rows(words: Sequence[str], counts: dict[str, np.ndarray]) -> pa.Table:
    zeros = np.zeros(len(words), np.int64)
    columns = {name: counts.get(name, zeros) for name in WORD_COUNTS}
    return pa.table({"word": pa.array(words, pa.string()), **columns})
