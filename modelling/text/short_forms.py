"""The short forms of a name, by which a text refers back to it: "Jordan" for "Michael Jordan".

A mention is a short form of a name if it normalises to one of `short_forms(name, ...)`. The
mention detector, the candidate generator and the linkers all ask here, and differ only in which
ways of shortening they allow.
"""

from collections.abc import Callable, Iterable

from modelling.text.normaliser import normalise
from modelling.text.tokeniser import words

MAX_NAME_WORDS = 12
"""A longer mention is no name. The limit also bounds the parts, whose number is quadratic."""
MIN_LENGTH = 2
"""Characters. A single letter could stand for too much."""

Shortening = Callable[[str], list[str]]
"""One way to shorten a name of several words. It gives the short forms as spelt."""


def initials(name: str) -> list[str]:
    """Shorten `Bank of New York` to `BNY`."""
    return ["".join(word[0] for word in words(name) if not word[0].islower())]


def first_word(name: str) -> list[str]:
    """Shorten `Michael Jordan` to `Michael`, and `Jean-Paul Sartre` to `Jean-Paul`."""
    return _spaced_parts(name)[:1]


def last_word(name: str) -> list[str]:
    """Shorten `Michael Jordan` to `Jordan`, and `Maeve O'Dowd` to `O'Dowd`."""
    return _spaced_parts(name)[-1:]


def any_part(name: str) -> list[str]:
    """Shorten `Vincent van Gogh` to each shorter run of its words, such as `van Gogh`."""
    name_words = words(name)
    return [
        " ".join(name_words[start : start + size])
        for size in range(1, len(name_words))
        for start in range(len(name_words) - size + 1)
    ]


def usual_shortenings(is_person: bool) -> tuple[Shortening, ...]:
    """Return the ways that are safe with no other evidence, for a person or for anything else."""
    return (first_word, last_word) if is_person else (initials,)


def short_forms(name: str, shortenings: Iterable[Shortening]) -> set[str]:
    """Return a name's normalised short forms. A name of one word has none."""
    if not 1 < len(words(name)) <= MAX_NAME_WORDS:
        return set()
    forms = normalise(form for shorten in shortenings for form in shorten(name))
    return {form for form in forms if len(form) >= MIN_LENGTH}


def _spaced_parts(name: str) -> list[str]:
    """Return the parts of a name between spaces, or its words if it has no space."""
    parts = [part for part in name.split() if words(part)]
    return parts if len(parts) > 1 else words(name)
