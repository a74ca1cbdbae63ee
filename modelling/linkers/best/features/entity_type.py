"""The group `kind`: whether the context calls for the candidate's entity type, such as a team.

The type is read from the title's extra terms, so the knowledge base needs no types. A network
predicts, from a mention's context, the word vector of those terms.
"""

import numpy as np

from kgel_common.arrays import Floats, Ints
from modelling.data.indices import take_or
from modelling.data.vectors import ROWS_AT_ONCE, dots
from modelling.linkers.best.batch import Batch

FIT_SCALE = 2
"""The fit is in log odds, which spread about twice as widely as the other features do."""
SIGNS = "\n(),-."
"""Tokens that show the layout round a mention, such as a dateline's or a table of results'."""
SHAPE_COUNT = 2 + len(SIGNS)
"""A token starts with a digit, or starts with a capital, or is one of SIGNS."""

_Part = tuple[Floats, Ints]
"""Some of the network's inputs: a table, and each mention's row in it."""


def fit(batch: Batch) -> np.ndarray:
    """Return how well the extra terms fit the entity type that a network reads in the context."""
    context = _context_parts(batch)
    starts = range(0, max(batch.mention_count, 1), ROWS_AT_ONCE)
    runs = [slice(start, start + ROWS_AT_ONCE) for start in starts]
    mention = batch.candidate_mention
    fits = np.zeros(batch.candidate_count, np.float32)
    for fold, network in enumerate(batch.type_networks):
        # The output layer is applied to the words, which are far fewer than the candidates.
        offered = type_vectors(batch, projection=network.output_weight.T)
        wanted = np.vstack([network.hidden(_joined(context, run)) for run in runs])
        is_in_fold = np.broadcast_to(batch.mention_fold == fold, batch.mention_count)[mention]
        fits = np.where(is_in_fold, dots(offered, np.arange(len(offered)), wanted, mention), fits)
    return fits / FIT_SCALE


def type_vectors(batch: Batch, projection: Floats | None = None) -> Floats:
    """Return the summed word vectors of each candidate's extra terms, [candidates, dim].

    A sum is divided by the root of its number of terms, so that long titles do not stand out.
    """
    extra = batch.extra_terms
    return batch.terms.weighted_sums(extra, extra.sizes[extra.owner] ** -0.5, projection)


def context_vectors(batch: Batch) -> Floats:
    """Return the entity type network's inputs, [mentions, 4 * SHAPE_COUNT + 5 * dim].

    They are the shapes of the two tokens on each side, the vectors of the nearest one on each side,
    and the mean vectors of the mention, of the terms near it and of its text.
    """
    return _joined(_context_parts(batch), slice(None))


def _joined(parts: list[_Part], mentions: slice) -> Floats:
    """Return some mentions' inputs. Those of a whole batch are too large for the cache."""
    return np.hstack([table[rows[mentions]] for table, rows in parts])


def _context_parts(batch: Batch) -> list[_Part]:
    terms = batch.terms
    words = batch.knowledge.words
    spellings, neighbours = _neighbouring_tokens(batch)
    shapes = np.array([_shape(token) for token in spellings], np.float32).reshape(-1, SHAPE_COUNT)
    vectors = words.centred(words.find_words(spellings))
    own_row = np.arange(batch.mention_count)
    return [
        *((shapes, token) for token in neighbours),
        *((vectors, token) for token in neighbours[:2]),
        (terms.vectors(terms.mention), own_row),
        (terms.vectors(terms.near), own_row),
        (terms.text_vectors, batch.mention_block),
    ]


def _neighbouring_tokens(batch: Batch) -> tuple[list[str], np.ndarray]:
    """Return some distinct tokens, and the index among them of each neighbour, [4, mentions].

    The neighbours are the token before, that after, the second before and the second after.
    Beyond either end of a document stands a line end.
    """
    context = batch.context
    start, stop = context.document
    position = np.stack([context.first - 1, context.after, context.first - 2, context.after + 1])
    is_inside = (position >= start) & (position < stop)
    token = take_or(context.tokens.word, np.where(is_inside, position, -1), -1)
    distinct, neighbours = np.unique(token, return_inverse=True)
    spellings = [context.tokens.words[index] if index >= 0 else "\n" for index in distinct]
    return spellings, neighbours


def _shape(token: str) -> list[bool]:
    return [token[0].isdigit(), token[0].isupper(), *(token == sign for sign in SIGNS)]
