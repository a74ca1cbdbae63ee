"""Vectors of names, such that two names of one entity have a high cosine.

A name's vector has two halves of equal length. One is the mean of a pretrained transformer's
outputs, which knows the language. The other is the **bag**: the sum of a vector for each of the
name's **features**, its word pieces and 3-grams. The bag is tuned, and so knows the vocabulary.
"""

from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import chain
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse
from tokenizers import Tokenizer

from kgel_common.arrays import Floats, Ints
from modelling.data.columns import to_matrix, vector_column
from modelling.data.indices import search
from modelling.data.vectors import unit
from modelling.knowledge.nearest_names_grams import count_grams
from modelling.knowledge.store import KnowledgeStore
from modelling.text.tokeniser import has_unspaced_script, words

if TYPE_CHECKING:
    from modelling.encoders.name_transformer import NameTransformer

TOKENIZER = "tokenizer"
UNKNOWN_PIECE = "unknown_piece"
TRANSFORMER = "transformer"
"""The parts of the table `name_encoder` that are text. The others are the transformer's weights."""
MAX_PIECES = 32
"""A longer name is cut. Hardly any is, and a transformer's time grows with the length."""
GRID = 1 << 10
"""Coordinates are multiples of 1 over this. Dot products of unit vectors are then exact in 32 bits,
so no cosine depends on the order of a sum, or on what else is in a batch."""
NAMES_AT_ONCE = 1 << 13
"""Enough to fill the transformer's batches of each length, and few enough to show progress."""


class Splitter:
    """Splits names into word pieces and features."""

    def __init__(self, tokenizer: str, unknown_piece: int) -> None:
        """`tokenizer` is its JSON. `unknown_piece` stands for what it cannot spell, or is -1."""
        self.unknown_piece = unknown_piece
        self._tokenizer = Tokenizer.from_str(tokenizer)
        self._tokenizer.no_padding()
        self._tokenizer.enable_truncation(MAX_PIECES)

    def pieces(self, names: Sequence[str], with_markers: bool) -> list[list[int]]:
        """Return each name's word pieces, perhaps between a transformer's markers of the ends."""
        texts = [plain(name) for name in names]
        encoded = self._tokenizer.encode_batch_fast(texts, add_special_tokens=with_markers)
        return [encoding.ids for encoding in encoded]

    def features(self, names: Sequence[str]) -> tuple[Ints, sparse.csr_array]:
        """Return the sorted keys of the names' features, and their counts, [names, features].

        A piece's key is its id, which is below the key of any 3-gram.
        """
        pieces = self.pieces(names, with_markers=False)
        name = np.repeat(np.arange(len(names)), list(map(len, pieces)))
        piece = np.fromiter(chain.from_iterable(pieces), np.int64)
        is_known = piece != self.unknown_piece
        piece_keys, column = np.unique(piece[is_known], return_inverse=True)
        cells = np.ones(len(column), np.float32), (name[is_known], column)
        piece_counts = sparse.csr_array(cells, (len(names), len(piece_keys)))

        gram_keys, gram_counts = count_grams(pa.array(names, pa.string()))
        counts = sparse.hstack([piece_counts, gram_counts.tocsr()], "csr", np.float32)
        return np.append(piece_keys, gram_keys), counts


class NameEncoder:
    """The encoder that the tables `name_encoder` and `name_features` hold."""

    def __init__(self, parts: pa.Table, features: pa.Table, device: str = "cpu") -> None:
        self._parts = parts
        self._device = device
        self._texts = dict(zip(parts["part"].to_pylist(), parts["text"].to_pylist(), strict=True))
        self._splitter = Splitter(self._texts[TOKENIZER], int(self._texts[UNKNOWN_PIECE]))
        self._keys = features["feature"].to_numpy()
        self._vectors = to_matrix(features["vector"])

    def encode(self, names: Sequence[str]) -> Floats:
        """Return each name's unit vector, [names, dim]. It is zero if nothing in it is known."""
        keys, counts = self._splitter.features(names)
        row = search(keys, self._keys)
        halves = [counts[:, row >= 0] @ self._vectors[row[row >= 0]]]
        if TRANSFORMER in self._texts:
            pieces = self._splitter.pieces(names, with_markers=True)
            # To a transformer, all the names of a script that it cannot spell are alike.
            is_spelt = np.array([self._splitter.unknown_piece not in ids for ids in pieces], bool)
            halves.append(self._transformer.means(pieces) * is_spelt[:, None])
        joined = unit(np.hstack([unit(half) for half in halves]))
        return (np.rint(joined * GRID) / GRID).astype(np.float32)

    @cached_property
    def _transformer(self) -> "NameTransformer":
        from modelling.encoders.name_transformer import NameTransformer

        return NameTransformer(self._texts[TRANSFORMER], self._parts, self._device)


def plain(name: str) -> str:
    """Return a name in lower case and without signs, in which vocabularies differ from texts."""
    return (name if has_unspaced_script(name) else " ".join(words(name))).lower()


def names_in(knowledge: KnowledgeStore) -> list[str]:
    """Return the distinct names by which a knowledge base's entities can be found, sorted."""
    names = set(chain.from_iterable(knowledge.scan_aliases()))
    for batch in knowledge.scan_entities("name", "short_name"):
        names.update(batch["name"].to_pylist(), batch["short_name"].to_pylist())
    return sorted(names)


def name_vectors(encoder: NameEncoder, names: Sequence[str]) -> Iterator[pa.Table]:
    """Yield the rows of the table `name_vectors` for these names, a batch at a time."""
    for start in range(0, len(names), NAMES_AT_ONCE):
        some = names[start : start + NAMES_AT_ONCE]
        yield pa.table({"name": some, "vector": vector_column(encoder.encode(some))})


def refreshed_vectors(old: KnowledgeStore, new: KnowledgeStore) -> pa.Table:
    """Return the table `name_vectors` of `old`'s encoder for `new`'s names. Few need encoding."""
    parts, features, vectors = old.name_encoder()
    names = pa.array(names_in(new), pa.string())
    kept = vectors.filter(pc.is_in(vectors["name"], names))
    added = names.filter(pc.invert(pc.is_in(names, vectors["name"].combine_chunks())))
    encoded = name_vectors(NameEncoder(parts, features), added.to_pylist())
    return pa.concat_tables([kept, *(table.cast(kept.schema) for table in encoded)])
