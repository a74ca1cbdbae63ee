"""The group `kind`: whether the context calls for the candidate's entity type, such as a team.

The type is read from the title's extra terms, so the knowledge base needs no types. A network
predicts, from a mention's context, the word vector of those terms. Where the knowledge base lists
types, it also predicts their codes.
"""

from hashlib import sha256

import numpy as np
from scipy import sparse

from kgel_common.arrays import Floats, Ints
from modelling.data.indices import take_or
from modelling.data.mlp import Mlp
from modelling.data.ragged import offsets_of
from modelling.data.vectors import ROWS_AT_ONCE, dots, unit
from modelling.linkers.best.batch import Batch, once_per_batch

FIT_SCALE = 2
"""The fit is in log odds, which spread about twice as widely as the other features do."""
SIGNS = "\n(),-."
"""Tokens that show the layout round a mention, such as a dateline's or a table of results'."""
SHAPE_COUNT = 2 + len(SIGNS)
"""A token starts with a digit, or starts with a capital, or is one of SIGNS."""
CODE_DIM = 32
"""Each listed type has a random code of this length. A few dozen such are nearly orthogonal."""

_Part = tuple[Floats, Ints]
"""Some of the network's inputs: a table, and each mention's row in it."""


def fit(batch: Batch) -> np.ndarray:
    """Return how well the extra terms fit the entity type that a network reads in the context."""
    fits = np.zeros(batch.candidate_count, np.float32)
    for network, hidden, is_judged in _readings(batch):
        # The output layer is applied to the words, which are far fewer than the candidates.
        to_words = network.output_weight[:, : batch.knowledge.words.dim]
        offered = _title_vectors(batch, projection=to_words.T)
        of_network = dots(offered, np.arange(len(offered)), hidden, batch.candidate_mention)
        fits = np.where(is_judged, of_network, fits)
    return fits / FIT_SCALE


def listed_types(batch: Batch) -> np.ndarray:
    """Return how well the types that the knowledge base lists for it fit the context."""
    fits = np.zeros(batch.candidate_count, np.float32)
    codes = _type_codes(batch)
    if codes.any():
        for network, hidden, is_judged in _readings(batch):
            wanted = hidden @ network.output_weight[:, -CODE_DIM:]
            of_network = dots(codes, np.arange(len(codes)), wanted, batch.candidate_mention)
            fits = np.where(is_judged, of_network, fits)
    return fits / FIT_SCALE


def type_vectors(batch: Batch) -> Floats:
    """Return what the network's output is multiplied by, [candidates, dim + CODE_DIM]."""
    return np.hstack([_title_vectors(batch), _type_codes(batch)])


@once_per_batch
def _readings(batch: Batch) -> list[tuple[Mlp, Floats, np.ndarray]]:
    """Return each network, its hidden layer for each mention, and the candidates that it judges."""
    context = _context_parts(batch)
    starts = range(0, max(batch.mention_count, 1), ROWS_AT_ONCE)
    runs = [slice(start, start + ROWS_AT_ONCE) for start in starts]
    fold = np.broadcast_to(batch.mention_fold, batch.mention_count)[batch.candidate_mention]
    return [
        (network, np.vstack([network.hidden(_joined(context, run)) for run in runs]), fold == index)
        for index, network in enumerate(batch.type_networks)
    ]


def _title_vectors(batch: Batch, projection: Floats | None = None) -> Floats:
    """Return the summed word vectors of each candidate's extra terms, [candidates, dim].

    A sum is divided by the root of its number of terms, so that long titles do not stand out.
    """
    extra = batch.extra_terms
    return batch.terms.weighted_sums(extra, extra.sizes[extra.owner] ** -0.5, projection)


def _type_codes(batch: Batch) -> Floats:
    """Return the code of each candidate's types less the mean in its list, [candidates, CODE_DIM].

    That of a candidate with no type is 0, so that merely having one is no evidence.
    """
    types = batch.knowledge.entities(batch.entities.rows, "types")["types"].combine_chunks()
    listed = types.flatten().dictionary_encode()
    if not len(listed):
        return np.zeros((batch.candidate_count, CODE_DIM), np.float32)
    of_type = np.array([_code_of(name) for name in listed.dictionary.to_pylist()])
    owner = types.value_parent_indices().to_numpy()
    codes = unit(_summed(of_type[listed.indices.to_numpy()], owner, len(types)))
    codes = codes[batch.candidate_entity]

    mention = batch.candidate_mention
    is_known = codes.any(axis=1)
    counts = batch.sum_by_mention(is_known).clip(1).astype(np.float32)
    means = _summed(codes, mention, batch.mention_count) / counts[:, None]
    return (codes - means[mention]) * is_known[:, None]


def _code_of(entity_type: str) -> Floats:
    """Return a type's code: a sign for each dimension, from a hash of its name."""
    bits = np.unpackbits(np.frombuffer(sha256(entity_type.encode()).digest(), np.uint8))
    return 2 * bits[:CODE_DIM].astype(np.float32) - 1


def _summed(rows: Floats, owner: Ints, count: int) -> Floats:
    cells = (np.ones(len(owner), np.float32), np.arange(len(owner)), offsets_of(owner, count))
    return sparse.csr_array(cells, (count, len(owner))) @ rows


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
