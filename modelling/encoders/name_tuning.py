"""Make a name encoder from a pretrained model, and tune its bag on an entity's synonyms.

The objective is BioSyn's (Sung and others, 2020): the marginal likelihood that a name picks one of
its synonyms from among hard negatives, which are found again as the encoder changes.
"""

import json
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import torch
from scipy import sparse
from torch import Tensor
from torch.nn import functional

from kgel_common.arrays import Floats, Ints
from kgel_common.errors import ModelError
from modelling.data.columns import positions_in, vector_column
from modelling.data.indices import search
from modelling.data.ragged import expand, offsets_of, ranks
from modelling.data.vectors import unit
from modelling.encoders.huggingface import load_encoder, settings_of
from modelling.encoders.name_encoder import TOKENIZER, TRANSFORMER, UNKNOWN_PIECE, Splitter
from modelling.knowledge.nearest_names_grams import idf

DIM = 128
"""Of the bag. Three times as many did no better."""
GRAM_LENGTH = 0.05
"""A 3-gram's vector starts this long for each unit of IDF, where a piece's is 1 on average."""
DRAWN_ENTITIES = 128
"""A step draws so many entities, and each brings its nearest rival."""
NAMES_PER_ENTITY = 4
"""The most of one entity's names in a step. With all, each would find a near copy of itself."""
TEMPERATURE = 0.1
LEARNING_RATE = 0.1
"""Adagrad's, with one sum of squares for each feature."""
EPSILON = 1e-3
"""Keeps Adagrad from taking a full step on a gradient that is next to nothing."""
MAX_DRAWS = 30
"""Tuning ends early once it has drawn each entity about so often, as in a small vocabulary."""
STEPS_PER_SEARCH = 100
"""The vectors by which rivals are found are computed anew after so many steps."""
MAX_RIVALS = 20_000
"""Rivals are sought in a sample of so many entities, which bounds the time of a step."""


def tuned_encoder(
    names: Sequence[str],
    synonyms: pa.Table,
    model: str,
    with_transformer: bool,
    steps: int,
    seed: int,
    device: str,
    report: Callable[[int, int, str], None],
) -> tuple[pa.Table, pa.Table]:
    """Return the tables `name_encoder` and `name_features`.

    `names` are all of the knowledge base's. `synonyms` has the name and entity of those to tune on.
    """
    tokenizer, transformer = load_encoder(model)
    if with_transformer and transformer.config.is_encoder_decoder:
        raise ModelError(f"the model {model!r} has a decoder, and names need an encoder alone")
    unknown_piece = -1 if tokenizer.unk_token_id is None else tokenizer.unk_token_id
    texts = {TOKENIZER: tokenizer.backend_tokenizer.to_str(), UNKNOWN_PIECE: str(unknown_piece)}
    name_keys, counts = Splitter(texts[TOKENIZER], unknown_piece).features(names)

    random = np.random.default_rng(seed)
    pieces = _piece_vectors(transformer.get_input_embeddings().weight.detach().numpy())
    is_gram = name_keys >= len(pieces)
    grams = _gram_vectors(counts[:, is_gram], pieces.shape[1], random)
    keys = np.append(np.arange(len(pieces)), name_keys[is_gram])
    cells = counts.data, search(name_keys, keys)[counts.indices], counts.indptr
    bags = sparse.csr_array(cells, (len(names), len(keys)))

    rows = positions_in(synonyms["name"], pa.chunked_array([names], pa.string()))
    entity = positions_in(synonyms["entity"], synonyms["entity"])
    tuner = Tuner(np.vstack([pieces, grams]), bags[rows], entity, random, device)
    features = {"feature": keys, "vector": vector_column(tuner.tuned(steps, report))}
    return _parts(texts, transformer if with_transformer else None), pa.table(features)


def marginal_loss(vectors: Tensor, entity: Tensor) -> Tensor:
    """Return the negative log likelihood that each name picks one of its synonyms, summed.

    `vectors` are unit vectors, [names, dim]. A name with no synonym among them is only a negative.
    """
    is_other = ~torch.eye(len(entity), dtype=torch.bool, device=entity.device)
    is_synonym = (entity[:, None] == entity) & is_other
    asks = is_synonym.any(1)
    scores = vectors[asks] @ vectors.T / TEMPERATURE
    of_all = scores.where(is_other[asks], -torch.inf).logsumexp(1)
    of_synonyms = scores.where(is_synonym[asks], -torch.inf).logsumexp(1)
    return (of_all - of_synonyms).sum()


class Tuner:
    """Tunes the features' vectors. A step reads and writes only those of its own names."""

    def __init__(
        self,
        vectors: Floats,
        bags: sparse.csr_array,
        entity: Ints,
        random: np.random.Generator,
        device: str,
    ) -> None:
        """`bags` counts each name's features, [names, features], and `entity` is [names]."""
        self._vectors = torch.tensor(vectors, device=device)
        self._squares = torch.zeros(len(vectors), device=device)
        self._random = random
        self._device = device
        rows = _distinct_rows(bags, entity, random)
        distinct, entity = np.unique(entity[rows], return_inverse=True)
        self._bags = bags[rows[np.argsort(entity, kind="stable")]]
        self._offsets = offsets_of(entity, len(distinct))

    def tuned(self, max_steps: int, report: Callable[[int, int, str], None]) -> Floats:
        """Tune, and return the vectors."""
        sizes = np.diff(self._offsets)
        teachers = np.flatnonzero(sizes > 1)
        # An entity with many names has more to teach, but not in proportion.
        chances = np.sqrt(sizes[teachers]) / np.sqrt(sizes[teachers]).sum()
        drawn = min(DRAWN_ENTITIES, len(teachers))
        steps = min(max_steps, MAX_DRAWS * len(teachers) // max(drawn, 1))
        for step in range(steps):
            if step % STEPS_PER_SEARCH == 0:
                report(step, steps, "steps")
                pool = self._random.permutation(len(sizes))[:MAX_RIVALS]
                pool_vectors = self._of_entities(pool)
            entities = self._random.choice(teachers, drawn, replace=False, p=chances)
            cosines = self._of_entities(entities) @ pool_vectors.T
            cosines[self._tensor(entities)[:, None] == self._tensor(pool)] = -1
            rivals = pool[cosines.argmax(1).cpu().numpy()]
            self._step(*self._names_of(np.union1d(entities, rivals), NAMES_PER_ENTITY))
        return self._vectors.cpu().numpy()

    def _step(self, owner: Ints, rows: Ints) -> None:
        bags = self._bags[rows]
        distinct, column = np.unique(bags.indices, return_inverse=True)
        features = self._tensor(distinct).long()
        vectors = self._vectors[features].requires_grad_()
        marginal_loss(self._encoded(bags, column, vectors), self._tensor(owner)).backward()

        assert vectors.grad is not None
        self._squares[features] += vectors.grad.square().sum(1)
        scale = LEARNING_RATE / (self._squares[features].sqrt() + EPSILON)
        self._vectors[features] -= scale[:, None] * vectors.grad

    def _names_of(self, entities: Ints, count: int) -> tuple[Ints, Ints]:
        """Draw up to `count` names of each entity, and return each one's owner and row."""
        owner, rows = expand(self._offsets[entities], self._offsets[entities + 1])
        is_drawn = ranks(owner, self._random.random(len(rows))) < count
        return owner[is_drawn], rows[is_drawn]

    def _of_entities(self, entities: Ints) -> Tensor:
        """Return the vector of one name of each entity."""
        bags = self._bags[
            self._random.integers(self._offsets[entities], self._offsets[entities + 1])
        ]
        return self._encoded(bags, bags.indices, self._vectors)

    def _encoded(self, bags: sparse.csr_array, rows: np.ndarray, vectors: Tensor) -> Tensor:
        """Return the bags' unit vectors, where each feature's vector is at its one of `rows`."""
        sums = functional.embedding_bag(
            self._tensor(rows).long(),
            vectors,
            offsets=self._tensor(bags.indptr[:-1]).long(),
            mode="sum",
            per_sample_weights=self._tensor(bags.data),
        )
        return functional.normalize(sums)

    def _tensor(self, array: np.ndarray) -> Tensor:
        return torch.as_tensor(array, device=self._device)


def _distinct_rows(bags: sparse.csr_array, entity: Ints, random: np.random.Generator) -> Ints:
    """Return one row for each entity's names that differ only in case, signs or word order."""
    hashes = bags.astype(np.int64) @ random.integers(1 << 48, size=bags.shape[1])
    return np.unique(np.stack([entity, hashes]), axis=1, return_index=True)[1]


def _piece_vectors(embeddings: Floats) -> Floats:
    """Return a transformer's embeddings along their principal axes, of mean length 1."""
    centred = embeddings - embeddings.mean(axis=0)
    projected = centred @ np.linalg.eigh(centred.T @ centred).eigenvectors[:, -DIM:]
    return projected / np.linalg.norm(projected, axis=1).mean()


def _gram_vectors(counts: sparse.csr_array, dim: int, random: np.random.Generator) -> Floats:
    """Return random vectors whose sums have about the cosines of TF-IDF."""
    name_count, gram_count = counts.shape
    weights = GRAM_LENGTH * idf(np.bincount(counts.indices, minlength=gram_count), name_count)
    directions = unit(random.standard_normal((gram_count, dim), np.float32))
    return directions * weights[:, None].astype(np.float32)


def _parts(texts: dict[str, str], transformer: Any | None) -> pa.Table:
    """Return the table `name_encoder`."""
    weights = {}
    if transformer is not None:
        texts = texts | {TRANSFORMER: json.dumps(settings_of(transformer))}
        tensors = transformer.state_dict()
        weights = {name: tensor.float().numpy().ravel() for name, tensor in tensors.items()}
    vectors = pa.array([None] * len(texts) + list(weights.values()), pa.list_(pa.float32()))
    contents = [*texts.values(), *[None] * len(weights)]
    return pa.table({"part": [*texts, *weights], "text": contents, "vector": vectors})
