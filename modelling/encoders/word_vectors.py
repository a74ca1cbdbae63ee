"""Word vectors from a project's own text, or from a Hugging Face encoder."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
from scipy import sparse

from kgel_common.arrays import Floats
from kgel_common.errors import ModelError
from modelling.data.vectors import unit
from modelling.text.tokeniser import content_words

MOST_WORDS = 200_000
PASSAGE = 100
"""Words that count as occurring together."""
ENCODED_AT_ONCE = 512


def vocabulary(texts: Sequence[list[str]]) -> list[str]:
    counts = Counter(word for text in texts for word in text)
    if not counts:
        raise ModelError("there is no text to make word vectors from: give word_vectors.path")
    return sorted(word for word, _ in counts.most_common(MOST_WORDS))


def from_text(texts: Sequence[str], dim: int) -> tuple[list[str], Floats]:
    """Latent semantic analysis: words are alike if they occur in the same passages."""
    split = (content_words(text.lower()) for text in texts)
    passages = [words[at : at + PASSAGE] for words in split for at in range(0, len(words), PASSAGE)]
    words = vocabulary(passages)
    row = {word: at for at, word in enumerate(words)}
    cells = [(row[w], at) for at, passage in enumerate(passages) for w in passage if w in row]
    counts = sparse.csr_array(
        (np.ones(len(cells), np.float32), tuple(np.array(cells).T)), (len(words), len(passages))
    )
    rarity = np.log1p(len(passages) / np.diff(counts.indptr)).astype(np.float32)
    weights = sparse.diags_array(rarity) @ counts.log1p()
    lengths = np.sqrt(weights.power(2).sum(axis=0)).clip(1e-6)
    return words, _leading_directions(weights @ sparse.diags_array(1 / lengths), dim)


def _leading_directions(matrix: sparse.csr_array, dim: int) -> Floats:
    """The left singular vectors, by a randomised range finder."""
    rank = min(dim + 10, *matrix.shape)
    basis = np.random.default_rng(0).standard_normal((matrix.shape[0], rank), np.float32)
    for _ in range(4):
        basis, _ = np.linalg.qr(matrix @ (matrix.T @ basis))
    projected = matrix.T @ basis
    squares, turn = np.linalg.eigh(projected.T @ projected)
    vectors = basis @ (turn * squares.clip(0) ** 0.25)[:, ::-1][:, :dim]
    return unit(np.ascontiguousarray(vectors, np.float32))


def from_encoder(texts: Sequence[str], name: str, device: str) -> tuple[list[str], Floats]:
    """Each word of the texts, encoded alone. The mean of them all is taken off."""
    import torch

    from modelling.encoders.huggingface import load_encoder

    words = sorted(vocabulary([content_words(text) for text in texts]), key=len)
    tokenizer, encoder = load_encoder(name)
    encoder.to(device).eval()
    parts = []
    with torch.inference_mode():
        for at in range(0, len(words), ENCODED_AT_ONCE):
            some = words[at : at + ENCODED_AT_ONCE]
            batch = tokenizer(
                some, padding=True, truncation=True, max_length=16, return_tensors="pt"
            )
            states = encoder(**batch.to(device)).last_hidden_state
            parts.append((states * batch["attention_mask"][..., None]).sum(1).float().cpu().numpy())
    vectors = unit(np.concatenate(parts))
    return words, unit(vectors - vectors.mean(axis=0))
