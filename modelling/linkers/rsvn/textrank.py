"""TextRank keywords, for one of the paper's comparisons."""

import re

import numpy as np

from modelling.text.tokeniser import UNSPACED, content_words

WINDOW = 4
DAMPING = 0.85
MOST_WORDS = 200
_PAIRS = re.compile(f"(?=([{UNSPACED}]{{2}}))")


def keywords(text: str, count: int) -> list[str]:
    """The most central words. In a script without spaces, every two characters are a word."""
    words = (_PAIRS.findall(text) + [w for w in content_words(text) if len(w) > 1])[:MOST_WORDS]
    distinct = list(dict.fromkeys(words))
    at = np.array([distinct.index(word) for word in words], np.int64)
    links = np.zeros((len(distinct), len(distinct)))
    for gap in range(1, WINDOW + 1):
        links[at[gap:], at[:-gap]] = links[at[:-gap], at[gap:]] = 1
    np.fill_diagonal(links, 0)
    moves = DAMPING * links / np.maximum(links.sum(axis=0), 1)
    rank = np.linalg.solve(np.eye(len(distinct)) - moves, np.ones(len(distinct)))
    return [distinct[place] for place in np.argsort(-rank.round(9), kind="stable")[:count]]
