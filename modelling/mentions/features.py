"""The inputs of the detector's network: a number for each proposal, under a name.

Trained weights are saved under these names. To change what an input means, give it a new name.
"""

from collections.abc import Iterator

import numpy as np

from modelling.data.indices import grouped, pair_keys, take_or
from modelling.data.ragged import maxima
from modelling.mentions.cues import Cue, smoothed
from modelling.mentions.first_guess import RULED_OUT, FirstGuess, log_odds
from modelling.mentions.proposals import Proposals
from modelling.text.layout import Case, Gap

SCALE = 3
"""Log odds and the logs of counts are divided by this, which brings their spread to about 1."""
PER_MILLION = 1e6

Columns = Iterator[tuple[str, np.ndarray]]


def features(proposals: Proposals, guess: FirstGuess) -> dict[str, np.ndarray]:
    """Return every input, each [proposals]."""
    groups = {
        "guess": _guess(proposals, guess),
        "span": _span(proposals),
        "alias": _alias(proposals),
        "word": _words(proposals),
        "cue": _cues(proposals, guess),
        "text": _text(proposals, guess),
    }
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
    yield "in_one_case", layout.is_in_one_case[proposals.first]
    yield "in_headline", layout.is_in_headline[proposals.first]
    names, name = proposals.names
    yield "surname", np.array(list(map(bool, proposals.knowledge.people_named(names))), bool)[name]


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
        **words.rates,
    }
    is_joined = layout.gap < Gap.COMMA
    positions = {
        "first": proposals.first,
        "last": proposals.last,
        "previous": np.where(is_joined[proposals.first], proposals.first - 1, -1),
        "next": np.where(is_joined[proposals.last + 1], proposals.last + 1, -1),
    }
    for name, values in columns.items():
        padded = np.append(values, 0).astype(np.float32)
        for place, word in positions.items():
            yield f"{place}_{name}", padded[word]
    for name in ("inside", "names", "lower"):
        yield f"mean_{name}", proposals.sum_over_words(columns[name]) / proposals.size
    yield "in_no_name", proposals.sum_over_words(words.counts["names"] == 0) > 0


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

    # A text may cut a name short at either end, as `Suu Kyi` and `Rotor Volgograd` show.
    layout = proposals.layout
    likely_size = proposals.size * (guess.alone > 0)
    for edge, word in (("begins", proposals.first), ("ends", proposals.last)):
        _, alike = grouped(pair_keys(proposals.text, layout.key[word]))
        longest = maxima(likely_size, alike, len(proposals), floor=0)
        yield f"{edge}_longer_name", longest[alike] > proposals.size
