"""Give every mention its list of candidates, in a corpus and in `Linker` alike."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from modelling.candidates.interface import CandidateGenerator, MarkedText
from modelling.data.columns import positions_in, with_columns
from modelling.data.corpus import Corpus
from modelling.data.indices import pair_keys
from modelling.data.ragged import ranks, runs

SCHEMA = pa.schema(
    {
        "mention_id": pa.int32(),
        "entity": pa.string(),
        "prior": pa.float64(),
        "description": pa.string(),
    }
)


def with_candidates(corpus: Corpus, generator: CandidateGenerator) -> Corpus:
    """Return the corpus with candidates for all its mentions, each with a `rank` from 1.

    A mention that is `listed` keeps its own, which must already be entities. The others get the
    generator's.
    """
    lists = [corpus.candidates.select(SCHEMA.names).cast(SCHEMA)]
    if not pc.all(corpus.mentions["listed"], min_count=0).as_py():
        lists.append(_generated(corpus, generator))
    return Corpus(corpus.documents, corpus.mentions, _merged(pa.concat_tables(lists)))


def _generated(corpus: Corpus, generator: CandidateGenerator) -> pa.Table:
    """Return the candidates of the mentions that are not listed. The generator sees them all."""
    texts = corpus.documents["text"].to_pylist()
    starts = corpus.mentions["start_offset"].to_pylist()
    ends = corpus.mentions["end_offset"].to_pylist()
    spans = list(zip(starts, ends, strict=True))
    marked = [
        MarkedText(texts[corpus.document[run.start]], spans[run.start : run.stop])
        for run in runs(corpus.document)
    ]
    lists = generator.generate(marked)

    is_listed = corpus.mentions["listed"].to_pylist()
    lists = [[] if listed else found for found, listed in zip(lists, is_listed, strict=True)]
    mention = np.repeat(np.arange(len(lists)), [len(candidates) for candidates in lists])
    entities = [entity for candidates in lists for entity, _ in candidates]
    priors = [prior for candidates in lists for _, prior in candidates]
    return pa.table([mention, entities, priors, pa.nulls(len(mention), pa.string())], schema=SCHEMA)


def _merged(candidates: pa.Table) -> pa.Table:
    """Add up the priors of a list's repeated entities, and sort it. Ties keep their order."""
    mention = np.array(candidates["mention_id"], np.int64)
    keys = pair_keys(mention, positions_in(candidates["entity"], candidates["entity"]))
    _, first, group = np.unique(keys, return_index=True, return_inverse=True)
    prior = np.bincount(group, candidates["prior"].to_numpy(), len(first))
    order = np.lexsort((first, -prior, mention[first]))
    kept = first[order]
    return with_columns(
        candidates.take(kept), prior=np.minimum(prior[order], 1.0), rank=ranks(mention[kept]) + 1
    )
