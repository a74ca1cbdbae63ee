"""TextRank keywords, for one of the paper's comparisons."""

import numpy as np
import regex

from modelling.text.tokeniser import UNSPACED, content_words

WINDOW = 4
"""Two words are linked if they are at most this far apart."""
DAMPING = 0.85
"""PageRank's usual probability of following a link."""
MAX_WORDS = 200
"""Only so many words of a text are ranked, since the time is cubic in their number."""
TIE_DECIMALS = 9
"""Ranks that agree to so many decimals are tied, so that rounding errors decide nothing."""
_UNSPACED_PAIR = regex.compile(f"(?=({UNSPACED}{{2}}))", regex.V1)


def keywords(text: str, count: int) -> list[str]:
    """Return the most central words. In a script without spaces, any two characters are a word."""
    spaced = [word for word in content_words(text) if len(word) > 1]
    words = (_UNSPACED_PAIR.findall(text) + spaced)[:MAX_WORDS]
    distinct = list(dict.fromkeys(words))
    node = np.array([distinct.index(word) for word in words], np.int64)

    links = np.zeros((len(distinct), len(distinct)))
    for gap in range(1, WINDOW + 1):
        links[node[gap:], node[:-gap]] = 1
        links[node[:-gap], node[gap:]] = 1
    np.fill_diagonal(links, 0)
    transitions = DAMPING * links / np.maximum(links.sum(axis=0), 1)
    rank = np.linalg.solve(np.eye(len(distinct)) - transitions, np.ones(len(distinct)))
    order = np.argsort(-rank.round(TIE_DECIMALS), kind="stable")
    return [distinct[index] for index in order[:count]]
