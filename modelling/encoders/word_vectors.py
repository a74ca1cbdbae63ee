"""Word vectors from a project's own text, or from a Hugging Face encoder."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
from scipy import sparse

from kgel_common.arrays import Floats
from kgel_common.errors import ModelError
from modelling.data.vectors import MIN_LENGTH, unit
from modelling.text.tokeniser import content_words

MAX_WORDS = 200_000
"""Only so many of the commonest words get a vector, which bounds the size of a model."""
PASSAGE_WORDS = 100
"""Texts are cut into passages of so many words, which count as occurring together."""
OVERSAMPLING = 10
"""The randomised SVD follows so many directions more than it keeps, which makes those truer."""
POWER_ITERATIONS = 4
"""Rounds of the randomised SVD. Word counts need several, as their spectrum falls slowly."""
SINGULAR_VALUE_POWER = 0.5
"""A direction is scaled by its singular value to this power, so that the first do not rule."""
WORDS_PER_BATCH = 512
"""The words that an encoder reads at once."""
MAX_WORD_TOKENS = 16
"""An encoder reads only so many tokens of a word, so that one long word pads no batch."""


def from_text(texts: Sequence[str], dim: int) -> tuple[list[str], Floats]:
    """Return lower-case words and their unit vectors, [words, dim], by latent semantic analysis.

    Words are alike if they occur in the same passages. Little text gives fewer dimensions.
    """
    passages = []
    for text in texts:
        tokens = content_words(text.lower())
        starts = range(0, len(tokens), PASSAGE_WORDS)
        passages += [tokens[start : start + PASSAGE_WORDS] for start in starts]
    words = _vocabulary(passages)
    directions, singular_values = leading_directions(_tf_idf(words, passages), dim)
    return words, unit(directions * singular_values**SINGULAR_VALUE_POWER)


def from_encoder(texts: Sequence[str], name: str, device: str) -> tuple[list[str], Floats]:
    """Return words and their unit vectors, [words, dim]: each encoded alone, less their mean."""
    import torch

    from modelling.encoders.huggingface import load_encoder

    words = sorted(_vocabulary([content_words(text) for text in texts]), key=len)
    tokenizer, encoder = load_encoder(name)
    encoder.to(device).eval()
    parts = []
    with torch.inference_mode():
        for start in range(0, len(words), WORDS_PER_BATCH):
            batch = tokenizer(
                words[start : start + WORDS_PER_BATCH],
                padding=True,
                truncation=True,
                max_length=MAX_WORD_TOKENS,
                return_tensors="pt",
            ).to(device)
            states = encoder(**batch).last_hidden_state
            sums = (states * batch["attention_mask"][..., None]).sum(1)
            parts.append(sums.float().cpu().numpy())
    vectors = unit(np.concatenate(parts))
    return words, unit(vectors - vectors.mean(axis=0))


def _vocabulary(texts: Sequence[list[str]]) -> list[str]:
    """Return the commonest words of some tokenised texts, in alphabetical order."""
    counts = Counter(word for text in texts for word in text)
    if not counts:
        raise ModelError("there is no text to make word vectors from: give word_vectors.path")
    return sorted(word for word, _ in counts.most_common(MAX_WORDS))


def _tf_idf(words: list[str], passages: Sequence[list[str]]) -> sparse.csr_array:
    """Return the TF-IDF weights, [words, passages], with each passage scaled to length 1."""
    row_of = {word: row for row, word in enumerate(words)}
    rows = []
    columns = []
    for column, passage in enumerate(passages):
        known = [row_of[word] for word in passage if word in row_of]
        rows += known
        columns += [column] * len(known)
    ones = np.ones(len(rows), np.float32)
    counts = sparse.csr_array((ones, (rows, columns)), (len(words), len(passages)))

    idf = np.log1p(len(passages) / np.diff(counts.indptr)).astype(np.float32)
    weights = sparse.diags_array(idf) @ counts.log1p()
    lengths = np.sqrt(weights.power(2).sum(axis=0)).clip(MIN_LENGTH)
    return weights @ sparse.diags_array(1 / lengths)


def leading_directions(matrix: sparse.csr_array, dim: int) -> tuple[Floats, Floats]:
    """Return the first left singular vectors, [rows, dim], and their values, by randomised SVD."""
    rank = min(dim + OVERSAMPLING, *matrix.shape)
    basis = np.random.default_rng(0).standard_normal((matrix.shape[0], rank), np.float32)
    for _ in range(POWER_ITERATIONS):
        basis, _ = np.linalg.qr(matrix @ (matrix.T @ basis))
    projected = matrix.T @ basis
    # The eigenvalues are the squares of the singular values, in rising order.
    eigenvalues, rotation = np.linalg.eigh(projected.T @ projected)
    singular_values = np.sqrt(eigenvalues[::-1][:dim].clip(0))
    return basis @ np.ascontiguousarray(rotation[:, ::-1][:, :dim]), singular_values
