"""The abbreviations that a text defines, as in "myocardial infarction (MI)".

The method is Schwartz and Hearst's (2003): the short form's letters must stand in the long form in
their order, and its first letter must begin the long form. Failing that, they may be the last
words' initials in any order, as they are where the short form comes from another language.
"""

import re
from typing import NamedTuple

from modelling.text.normaliser import normalise
from modelling.text.tokeniser import word_matches

Span = tuple[int, int]

MIN_LENGTH = 2
MAX_LENGTH = 10
MAX_SHORT_PIECES = 2
"""A short form has so many letters and digits, in at most so many pieces with spaces between."""
SPARE_WORDS = 5
"""A long form has at most so many more words than its short form has letters."""
MAX_LONG_CHARACTERS = 150
"""No long form is longer. It bounds the work on each bracket."""

_BRACKETED = re.compile(r"[(\[\uff08]\s*([^()\[\]\uff08\uff09]+)[)\]\uff09]")
_END_OF_ITEM = re.compile(r"[,;]\s|[\uff0c\uff1b]")
"""What follows is a remark, as in `(MI; 12 cases)`."""
_LAST_CLAUSE = re.compile(r"(?s).*(?:[()\[\];:!?\u3002\uff08\uff09]|\w\w\.\s|\n\s*\n)")
"""Matches up to the last sign that no long form reaches over."""
_DOTTED = re.compile(r"(?:\w\.)+")
"""Each letter of a short form such as `U.S.` begins a word."""
_LAST_PIECE = re.compile(r"(?s).*(?<!\S)(\S++)\s*+$")
"""The `.*` makes the search run from the end."""


class Definition(NamedTuple):
    """An abbreviation where it is defined, and what it stands for. Both are spans of the text."""

    short: Span
    long: Span


def definitions(text: str) -> list[Definition]:
    """Return each "long form (SHORT)" and "SHORT (long form)" of a text, in order."""
    if "(" not in text and "[" not in text and "\uff08" not in text:
        return []
    found = (_definition_at(text, bracket) for bracket in _BRACKETED.finditer(text))
    return [definition for definition in found if definition]


def _definition_at(text: str, bracket: re.Match[str]) -> Definition | None:
    item = _END_OF_ITEM.split(bracket[1], maxsplit=1)[0].rstrip()
    inside = (bracket.start(1), bracket.start(1) + len(item))
    stop = bracket.start()
    start = max(stop - MAX_LONG_CHARACTERS, 0)
    if clause := _LAST_CLAUSE.match(text, start, stop):
        start = clause.end()

    if long := _long_form(text, inside, (start, stop)):
        return Definition(inside, long)
    piece = _LAST_PIECE.match(text, start, stop)
    if piece and len(item) <= MAX_LONG_CHARACTERS and _is_mostly_capitals(piece[1]):
        long = _long_form(text, piece.span(1), inside)
        if long and long[0] == inside[0]:
            return Definition(piece.span(1), long)
    return None


def _long_form(text: str, short: Span, within: Span) -> Span | None:
    """Return the run of words at the end of `within` that `short` stands for.

    It is the one with just those initials, or else the shortest that has the letters.
    """
    letters = _letters_of_short_form(text[slice(*short)])
    if not letters:
        return None
    words = word_matches(text, *within)
    words = words[-min(len(letters) + SPARE_WORDS, 2 * len(letters) + 1) :]
    keys = normalise(word[0] for word in words)
    if letters in keys:  # It only repeats a word.
        return None
    initials = [key[:1] for key in keys[-len(letters) :]]
    if initials == list(letters):  # Fewer words may hold the letters too, by chance.
        return words[-len(letters)].start(), words[-1].end()
    is_dotted = _DOTTED.fullmatch(text, *short)
    for first in reversed(range(len(words))):
        long = "".join(keys[first:])
        held = "".join(key[:1] for key in keys[first:]) if is_dotted else long
        if keys[first][:1] == letters[0] and len(long) > len(letters) and _is_in(letters, held):
            return words[first].start(), words[-1].end()
    if sorted(initials) == sorted(letters):
        return words[-len(letters)].start(), words[-1].end()
    return None


def _letters_of_short_form(name: str) -> str | None:
    """Return a name normalised, if it looks like an abbreviation."""
    if len(name.split()) > MAX_SHORT_PIECES or not name[:1].isalnum():
        return None
    has_case = name.lower() != name.upper()
    if not any(map(str.isalpha, name)) or (has_case and name.islower() and " " in name):
        return None
    [letters] = normalise([name])
    return letters if MIN_LENGTH <= len(letters) <= MAX_LENGTH else None


def _is_mostly_capitals(name: str) -> bool:
    return 2 * sum(map(str.isupper, name)) > len(name)


def _is_in(letters: str, long: str) -> bool:
    """Return whether all the letters stand in `long` in their order."""
    rest = iter(long)
    return all(letter in rest for letter in letters)
