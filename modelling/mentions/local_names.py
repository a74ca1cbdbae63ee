"""Names that hold only within one text: short forms, and abbreviations that it defines."""

from collections import defaultdict
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from kgel_common.arrays import Ints
from modelling.mentions.known_names import KnownNames
from modelling.text.abbreviations import definitions
from modelling.text.layout import Case, Gap, Layout
from modelling.text.normaliser import normalise
from modelling.text.short_forms import short_forms, usual_shortenings

MAX_COMPOUND_WORDS = 4
"""Words of a local name, such as `O'Dowd`, `A-T` or `SCA 1`."""
_JOINERS = (Gap.NOTHING, Gap.HYPHEN, Gap.APOSTROPHE, Gap.DOT, Gap.OTHER, Gap.SPACE)


class Definitions(NamedTuple):
    """Each use of a defined abbreviation, and its long form, as runs of words. Each is [uses]."""

    first: Ints
    last: Ints
    long_first: Ints
    long_last: Ints


def short_forms_in(layout: Layout, known: KnownNames) -> tuple[Ints, Ints]:
    """Return the first and last word of each short form of a capitalised name in the same text."""
    has_capitals = (layout.case[known.first] >= Case.CAPITAL) & (
        layout.case[known.last] >= Case.CAPITAL
    )
    is_long = has_capitals & (known.last > known.first) & ~known.agreement["crosses_clause"]
    matches = np.flatnonzero(is_long).tolist()
    texts = layout.text[known.first[is_long]].tolist()
    names = [(known.spelt[match], bool(known.is_person[match])) for match in matches]
    forms_of = {name: short_forms(name[0], usual_shortenings(name[1])) for name in set(names)}

    forms: dict[int, set[str]] = defaultdict(set)
    for text, name in zip(texts, names, strict=True):
        forms[text] |= forms_of[name]
    runs = [(first, last) for first, last, _ in _runs_among(layout, forms)]
    first, last = np.array(runs, np.int64).reshape(-1, 2).T

    spaces = (layout.gap == Gap.SPACE).cumsum()
    is_kept = (layout.case[first] != Case.LOWER) & (layout.case[last] != Case.LOWER)
    is_kept &= spaces[first] == spaces[last]
    return first[is_kept], last[is_kept]


def definitions_in(layout: Layout) -> Definitions:
    """Return the uses of the abbreviations that each text defines, in the defined case."""
    tokens = layout.tokens
    defined: dict[int, dict[str, tuple[str, int, int]]] = defaultdict(dict)
    for number, text in enumerate(layout.texts):
        offset = tokens.text_start[number]
        for definition in definitions(text):
            short = text[slice(*definition.short)]
            long_first = int(np.searchsorted(tokens.end, offset + definition.long[0], "right"))
            long_last = int(np.searchsorted(tokens.start, offset + definition.long[1])) - 1
            defined[number].setdefault(normalise([short])[0], (short, long_first, long_last))

    uses = []
    for first, last, key in _runs_among(
        layout, {text: set(keys) for text, keys in defined.items()}
    ):
        short, long_first, long_last = defined[int(layout.text[first])][key]
        if tokens.text[tokens.start[first] : tokens.end[last]] in short:
            uses.append((first, last, long_first, long_last))
    return Definitions(*np.array(uses, np.int64).reshape(-1, 4).T)


def _runs_among(layout: Layout, keys_of_text: Mapping[int, set[str]]) -> list[tuple[int, int, str]]:
    """Return the first word, last word and key of each run whose key is among its text's."""
    prefixes_of_text = {
        text: {key[:size] for key in keys for size in range(1, len(key) + 1)}
        for text, keys in keys_of_text.items()
    }
    any_prefix = set().union(*prefixes_of_text.values())
    may_begin = np.array([key in any_prefix for key in layout.keys], bool)[layout.key]
    firsts = np.flatnonzero(may_begin & np.isin(layout.text, list(keys_of_text)))

    runs = []
    for first, text in zip(firsts.tolist(), layout.text[firsts].tolist(), strict=True):
        key = ""
        for last in range(first, first + MAX_COMPOUND_WORDS):
            key += layout.keys[layout.key[last]]
            if key not in prefixes_of_text.get(text, ()):
                break
            if key in keys_of_text[text]:
                runs.append((first, last, key))
            if int(layout.gap[last + 1]) not in _JOINERS:
                break
    return runs
