"""The inputs of the detector's network: a number for each proposal, under a name.

Trained weights are saved under these names. To change what an input means, give it a new name.
"""

from collections.abc import Iterator

import numpy as np

from kgel_common.arrays import Ints
from modelling.data.indices import grouped, pair_keys, take_or
from modelling.data.ragged import expand, maxima
from modelling.mentions.cues import Cue, smoothed
from modelling.mentions.first_guess import RULED_OUT, FirstGuess, log_odds
from modelling.mentions.proposals import Proposals
from modelling.text.layout import Case, Gap, Layout

SCALE = 3
"""Log odds and the logs of counts are divided by this, which brings their spread to about 1."""
PER_MILLION = 1e6
OF_ALL_USES = ("cue.before_rate", "cue.after_rate", "word.previous_inside", "word.next_inside")
"""The inputs that are also averaged over a name's uses, since it means one thing in one text."""
OF_LONG_FORM = (
    "span.alias",
    "cue.name_rate",
    "word.mean_inside",
    "word.last_inside",
    "word.last_ends",
)
"""The inputs of a long form that its abbreviation gets too."""

Columns = Iterator[tuple[str, np.ndarray]]


def features(proposals: Proposals, guess: FirstGuess) -> dict[str, np.ndarray]:
    """Return every input, each [proposals]."""
    groups = {
        "guess": _guess(proposals, guess),
        "span": _span(proposals),
        "alias": _alias(proposals),
        "word": _words(proposals),
        "further": _further_words(proposals),
        "cue": _cues(proposals, guess),
        "text": _text(proposals, guess),
    }
    own = _named(groups)
    return own | _named({"uses": _uses(proposals, own), "long": _long_form(proposals, own)})


def _named(groups: dict[str, Columns]) -> dict[str, np.ndarray]:
    return {
        f"{group}.{name}": values for group, columns in groups.items() for name, values in columns
    }


def context_cues(proposals: Proposals) -> dict[str, Cue]:
    """Return the cues of a span other than its name: its neighbours, its ending and its type."""
    layout = proposals.layout
    known = proposals.known
    cues = {}
    for name, neighbour, gap in (
        ("before", proposals.first - 1, layout.gap[proposals.first]),
        ("after", proposals.last + 1, layout.gap[proposals.last + 1]),
    ):
        word = np.where(gap < Gap.COMMA, layout.key.take(neighbour, mode="clip"), len(layout.keys))
        cues[name] = Cue([*layout.keys, ""], word).tagged(gap)
        cues[f"name_and_{name}"] = Cue(*proposals.names).paired(cues[name])
    for name, (values, index) in (("ending", (known.changes, known.change)), ("type", known.types)):
        of_proposal = take_or(index, proposals.source["alias"], len(values))
        cues[name] = Cue([*values, "no alias"], of_proposal).tagged(proposals.case)
    return cues


def _log(counts: np.ndarray) -> np.ndarray:
    return np.log1p(counts) / SCALE


def _guess(proposals: Proposals, guess: FirstGuess) -> Columns:
    yield "looks", guess.by_looks / SCALE
    yield "counts", guess.by_counts / SCALE
    yield "long_form", guess.of_long_form / SCALE
    yield "whole", guess.scores / SCALE
    for relation, scores in proposals.best_overlapping(guess.alone, RULED_OUT).items():
        yield relation, (scores - RULED_OUT) / SCALE
    yield from guess.doubts.items()


def _span(proposals: Proposals) -> Columns:
    layout = proposals.layout
    for source, index in proposals.source.items():
        yield source, index >= 0
    yield "words", np.log(proposals.size)
    yield "length", _log(proposals.end - proposals.start)
    for case in Case:
        yield f"case_{case.name.lower()}", proposals.case == case
    for gap in Gap:
        yield f"after_{gap.name.lower()}", layout.gap[proposals.first] == gap
        yield f"before_{gap.name.lower()}", layout.gap[proposals.last + 1] == gap
    for gap in (Gap.LINE_END, Gap.HYPHEN):
        is_gap = layout.gap[:-1] == gap
        yield f"has_{gap.name.lower()}", proposals.sum_over_words(is_gap) > is_gap[proposals.first]
    has_digit = layout.tokens.where(_has_digit)
    yield "has_digit", proposals.sum_over_words(has_digit) > 0
    yield "ends_with_digit", has_digit[proposals.last]
    yield "in_one_case", layout.is_in_one_case[proposals.first]
    yield "in_headline", layout.is_in_headline[proposals.first]
    names, name = proposals.names
    yield "surname", np.array(list(map(bool, proposals.knowledge.people_named(names))), bool)[name]


def _has_digit(word: str) -> bool:
    return not word.isalpha() and any(map(str.isdigit, word))


def _alias(proposals: Proposals) -> Columns:
    known = proposals.known
    columns = known.agreement | {
        "inflected": known.is_inflected,
        "meanings": _log(known.meanings),
        "weight": _log(known.weight),
        "popularity": _log(proposals.knowledge.popularity(known.entity_row)),
        "top_share": known.top_share,
        "own_name": known.is_own_name,
        "person": known.is_person,
    }
    for case in (Case.LOWER, Case.CAPITAL, Case.UPPER):
        columns[f"in_{case.name.lower()}"] = known.has_alias_in(case)
    for name, values in columns.items():
        yield name, proposals.of_known(values)


def _words(proposals: Proposals) -> Columns:
    """Yield what is known of the span's first and last words, and of those just outside it."""
    layout = proposals.layout
    words = proposals.words
    columns = {
        "frequency": _log(PER_MILLION * words.frequency),
        "lower_share": words.lower_share,
        "names": _log(words.counts["names"]),
        "capital": layout.case == Case.CAPITAL,
        "upper": layout.case == Case.UPPER,
        "lower": layout.case == Case.LOWER,
        "name_word": _log(words.counts["names"]) - _log(words.counts["texts"]),
        **words.places_in_names,
        **words.rates,
    }
    positions = {
        "first": proposals.first,
        "last": proposals.last,
        "previous": _word_before(layout, proposals.first),
        "next": _word_after(layout, proposals.last),
    }
    yield from _at_each(positions, columns)
    for name in ("inside", "names", "lower"):
        yield f"mean_{name}", proposals.sum_over_words(columns[name]) / proposals.size
    yield "in_no_name", proposals.sum_over_words(words.counts["names"] == 0) > 0


def _further_words(proposals: Proposals) -> Columns:
    """Yield the rates of the words one step from those of `_words`, and the span's extremes."""
    layout = proposals.layout
    rates = proposals.words.rates
    is_long = proposals.size > 1
    positions = {
        "second": np.where(is_long, proposals.first + 1, -1),
        "last_but_one": np.where(is_long, proposals.last - 1, -1),
        "before_previous": _word_before(layout, _word_before(layout, proposals.first)),
        "after_next": _word_after(layout, _word_after(layout, proposals.last)),
    }
    yield from _at_each(positions, rates)
    owner, word = expand(proposals.first, proposals.last + 1)
    yield "most_inside", maxima(rates["inside"][word], owner, len(proposals))
    yield "least_inside", -maxima(-rates["inside"][word], owner, len(proposals))


def _word_before(layout: Layout, word: Ints) -> Ints:
    """Return the word before each in its clause, or -1."""
    return np.where((word >= 0) & (layout.gap[word] < Gap.COMMA), word - 1, -1)


def _word_after(layout: Layout, word: Ints) -> Ints:
    """Return the word after each in its clause, or -1."""
    return np.where((word >= 0) & (layout.gap[word + 1] < Gap.COMMA), word + 1, -1)


def _at_each(positions: dict[str, Ints], columns: dict[str, np.ndarray]) -> Columns:
    """Yield each column of [words] at each position, with 0 where that is -1."""
    for name, values in columns.items():
        padded = np.zeros(len(values) + 1, np.float32)
        padded[:-1] = values
        for place, word in positions.items():
            yield f"{place}_{name}", padded[word]


def _cues(proposals: Proposals, guess: FirstGuess) -> Columns:
    cues = context_cues(proposals)
    counts = {name: cue.counts(proposals.lexicon.cues(name)) for name, cue in cues.items()}
    for name, (found, marked) in (guess.name_counts | counts).items():
        yield f"{name}_rate", log_odds(smoothed(found, marked, 0.5)) / SCALE
        yield f"{name}_found", _log(found)


def _text(proposals: Proposals, guess: FirstGuess) -> Columns:
    """Yield what the same name's other uses in the text say."""
    name = proposals.name_in_text
    count = int(name.max(initial=-1)) + 1
    yield "uses", _log(np.bincount(name)[name])
    yield "best_use", maxima(guess.scores, name, count)[name] / SCALE
    first_use = -maxima(-proposals.first, name, count, floor=-len(proposals.layout))[name]
    words_before = first_use - np.searchsorted(proposals.layout.text, proposals.text)
    yield "first_use", _log(words_before)

    # A name is likelier if the text has its entity under another name too, other than an acronym.
    has_entity = proposals.entity_row >= 0
    is_sure = has_entity & (guess.scores > 0) & (proposals.case != Case.UPPER)
    _, entity = grouped(pair_keys(proposals.text, proposals.entity_row + 1))
    others = np.bincount(entity, is_sure)[entity] - np.bincount(name, is_sure)[name]
    yield "other_names", np.log1p(others.clip(min=0)) * has_entity

    # A text may cut a name short at either end, as `Suu Kyi` and `Rotor Volgograd` show.
    layout = proposals.layout
    likely_size = proposals.size * (guess.alone > 0)
    for edge, word in (("begins", proposals.first), ("ends", proposals.last)):
        _, alike = grouped(pair_keys(proposals.text, layout.key[word]))
        longest = maxima(likely_size, alike, len(proposals), floor=0)
        yield f"{edge}_longer_name", longest[alike] > proposals.size


def _uses(proposals: Proposals, own: dict[str, np.ndarray]) -> Columns:
    """Yield the mean of some inputs over the name's uses in its text."""
    name = proposals.name_in_text
    uses = np.bincount(name)
    for column in OF_ALL_USES:
        yield column, (np.bincount(name, own[column]) / uses)[name]


def _long_form(proposals: Proposals, own: dict[str, np.ndarray]) -> Columns:
    """Yield what is known of an abbreviation's long form, or 0 for any other span."""
    definitions = proposals.definitions
    of_use = proposals.find(definitions.long_first, definitions.long_last)
    long_form = take_or(of_use, proposals.source["abbreviation"], -1)
    for column in OF_LONG_FORM:
        yield column, take_or(own[column], long_form, 0)
    entity = take_or(proposals.entity_row, long_form, -1)
    yield "same_entity", (entity >= 0) & (entity == proposals.entity_row)
    yield "lacking", (proposals.case == Case.UPPER) & (long_form < 0)
