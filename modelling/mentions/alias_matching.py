"""Find every stretch of words that is an alias, and guess from its looks if it is a mention."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from modelling.knowledge.store import KnowledgeStore
from modelling.mentions.interface import Span
from modelling.text.normaliser import normalise
from modelling.text.stop_words import STOP_WORDS
from modelling.text.tokeniser import Tokens, has_unspaced_script, words

MAX_GAP = 3
"""Characters between two words of one name, as in `Smith & Sons`."""

# Guesses at a match's link probability. The counts of the training corpora outweigh them.
CAPITALISED = 0.9
LOWER_CASE = 0.6
"""Spelt just as its alias, or of several words, or in a text with no capitals."""
PART_OF_A_NAME = 0.3
"""One word beside another capitalised one, as `Chelsea` is in `Chelsea Clinton`."""
COMMON_WORD = 0.1
"""One word in lower case, in a text that would have capitalised a name."""
NEVER = 0.0

_CLAUSE_BREAK = re.compile(r"[\n,;:!?()\[\]\u3002\uff0c\u3001]|\.\s")


class _Match(NamedTuple):
    """A run of words whose normalised form, `key`, is that of an alias."""

    first: int
    last: int
    key: str


def match_aliases(texts: Sequence[str], knowledge: KnowledgeStore) -> list[dict[Span, float]]:
    """Return each text's matches, which may overlap, each with a guess at its link probability."""
    tokens = Tokens.words_of(texts)
    text_of_word = np.searchsorted(tokens.text_start, tokens.start, "right") - 1
    matches = _matches(tokens, text_of_word, knowledge)
    keys = list({match.key for match in matches})
    aliases = {
        key: {name for name, _, _ in spellings}
        for key, spellings in zip(keys, knowledge.spellings(keys), strict=True)
    }

    has_capitals = [text != text.lower() for text in texts]
    is_beside_a_name = _is_beside_a_name(tokens).tolist()
    starts = (tokens.start - tokens.text_start[text_of_word]).tolist()
    ends = (tokens.end - tokens.text_start[text_of_word]).tolist()
    text_numbers = text_of_word.tolist()

    guesses: list[dict[Span, float]] = [{} for _ in texts]
    for first, last, key in matches:
        number = text_numbers[first]
        text = texts[number]
        start = starts[first]
        # The span takes in the signs that end its alias, as in `U.S.` and `C++`.
        exact_ends = [start + len(alias) for alias in aliases[key] if text.startswith(alias, start)]
        end = max([ends[last], *exact_ends])
        is_exact = end in exact_ends
        name = text[start:end]
        if key.isdigit() or not _may_be_mention(name, is_exact, aliases[key]):
            guess = NEVER
        else:
            guess = _guess(name, is_exact, has_capitals[number], is_beside_a_name[first])
        guesses[number][start, end] = guess
    return guesses


def _matches(tokens: Tokens, text_of_word: np.ndarray, knowledge: KnowledgeStore) -> list[_Match]:
    """Return all matches in order. Each round makes the runs that begin an alias a word longer."""
    key_of_spelling = normalise(tokens.words)
    word_keys = [key_of_spelling[spelling] for spelling in tokens.word.tolist()]
    is_close = tokens.start[1:] - tokens.end[:-1] <= MAX_GAP
    has_next = [*(is_close & (np.diff(text_of_word) == 0)).tolist(), False]

    matches = []
    runs = {first: key for first, key in enumerate(word_keys) if key}
    further_words = 0
    while runs:
        keys = list(set(runs.values()))
        next_keys = zip(keys, knowledge.next_keys(keys), strict=True)
        is_alias = {key: key == found for key, found in next_keys if found.startswith(key)}
        longer_runs = {}
        for first, key in runs.items():
            if key not in is_alias:  # It does not even begin one.
                continue
            last = first + further_words
            if is_alias[key]:
                matches.append(_Match(first, last, key))
            if has_next[last]:
                longer_runs[first] = key + word_keys[last + 1]
        runs = longer_runs
        further_words += 1
    return sorted(matches)


def _is_beside_a_name(tokens: Tokens) -> np.ndarray:
    """Return whether only a space parts each word from a capitalised one, [words]."""
    is_name = tokens.where(lambda word: word.istitle() and word.lower() not in STOP_WORDS)
    characters = np.frombuffer(tokens.text.encode("utf-32-le", "surrogatepass"), np.uint32)
    is_one_apart = tokens.start[1:] - tokens.end[:-1] == 1
    is_spaced = is_one_apart & (characters[tokens.end[:-1]] == ord(" "))
    is_beside = np.zeros(len(is_name), bool)
    is_beside[:-1] |= is_spaced & is_name[1:]
    is_beside[1:] |= is_spaced & is_name[:-1]
    return is_beside


def _may_be_mention(name: str, is_exact: bool, aliases: set[str]) -> bool:
    """Rule out one letter, a stop word, and words that only spell an alias by chance."""
    if len(name) < 2:
        return False
    if name.lower() in STOP_WORDS:
        return is_exact and name.isupper()  # As `US` and `WHO` are.
    if is_exact:
        return True
    word_count = len(words(name))
    has_as_many_words = any(len(words(alias)) == word_count for alias in aliases)
    return has_as_many_words and not _CLAUSE_BREAK.search(name)


def _guess(name: str, is_exact: bool, text_has_capitals: bool, is_beside_a_name: bool) -> float:
    if name != name.lower():
        is_part = is_beside_a_name and len(words(name)) == 1
        return PART_OF_A_NAME if is_part else CAPITALISED
    if is_exact or not text_has_capitals or len(words(name)) > 1 or has_unspaced_script(name):
        return LOWER_CASE
    return COMMON_WORD
