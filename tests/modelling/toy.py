"""Corpora written as `text [mention|gold|entity prior entity prior] text`."""

import re

import numpy as np
import pyarrow as pa

from modelling.data.columns import vector_column
from modelling.data.corpus import Corpus
from modelling.knowledge.arrow_store import ArrowStore
from warehouse.schema import tables as t

WORDS = ["goal", "wicket", "castle", "pitch", "river", "the"]


def corpus(*texts):
    documents = []
    mentions = []
    candidates = []
    for doc_id, marked in enumerate(texts):
        text = ""
        for at, piece in enumerate(re.split(r"\[(.*?)\]", marked)):
            if at % 2:
                piece, gold, listed = piece.split("|")
                pairs = zip(listed.split()[::2], listed.split()[1::2], strict=True)
                candidates += [
                    {"mention_id": len(mentions), "entity": e, "prior": float(p)} for e, p in pairs
                ]
                span = {"start_offset": len(text), "end_offset": len(text) + len(piece)}
                mentions.append(
                    {
                        "doc_id": str(doc_id),
                        "mention": piece,
                        "gold": gold or None,
                        "listed": True,
                        **span,
                    }
                )
            text += piece
        documents.append({"doc_id": str(doc_id), "text": text})
    return Corpus(t.DOCUMENTS.of(documents), t.MENTIONS.of(mentions), t.CANDIDATES.of(candidates))


def store_of(**tables):
    return ArrowStore(tables)


def knowledge():
    """Entities A to H. A, C and D share triples, and only they and E have TransE vectors."""
    random = np.random.default_rng(0)

    def vectors(key, names):
        rows = random.standard_normal((len(names), 6)).astype(np.float32)
        return pa.table({key: list(names), "vector": vector_column(rows)})

    return store_of(
        entities=t.ENTITIES.of(
            [{"entity": e, "node": e, "types": ["PER"] * (e == "H")} for e in "ABCDEFGH"]
        ),
        word_vectors=vectors("word", WORDS),
        entity_vectors=vectors("entity", "ABCDEFGH"),
        node_vectors=vectors("node", "ACDE"),
        relation_vectors=vectors("relation", "rs"),
        embeddings=t.EMBEDDINGS.of([{"norm": 1, "gamma": 6}]),
        triples=pa.table(
            {
                "head": list("AADAB"),
                "tail": list("CCAAX"),
                "source": list("sstss"),
                "relation": list("rsrrr"),
            }
        ),
    )
