"""Give every mention its list of candidates, in a corpus and in `Linker` alike."""

from collections.abc import Sequence
from itertools import chain

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from modelling.candidates.interface import Candidate, CandidateGenerator, MarkedText
from modelling.data.columns import positions_in, with_columns
from modelling.data.corpus import FOLDS, Corpus
from modelling.data.indices import grouped, pair_keys
from modelling.data.ragged import expand, ranks, runs

SCHEMA = pa.schema(
    {
        "mention_id": pa.int32(),
        "description": pa.string(),
        "entity": pa.string(),
        "prior": pa.float64(),
        "found_by": pa.string(),
        "likeness": pa.float64(),
        "matched": pa.string(),
        "uses": pa.float64(),
    }
)
"""After the first two, these are the fields of `Candidate`."""
MIN_FOLD_DOCUMENTS = 3
"""A corpus that cannot give each fold so many is too small to tell what new texts will bring.

Beside a wiki's names, its own are so few that it can do without them whatever its size.
"""


def with_candidates(corpus: Corpus, generator: CandidateGenerator) -> Corpus:
    """Return the corpus with candidates for all its mentions, each with a `rank` from 1.

    A mention that is `listed` keeps its own, which must already be entities. The others get the
    generator's.
    """
    if pc.all(corpus.mentions["listed"], min_count=0).as_py():
        return with_generated(corpus, SCHEMA.empty_table())
    return with_generated(corpus, generated(corpus, generator))


def with_generated(corpus: Corpus, candidates: pa.Table) -> Corpus:
    """Return what `with_candidates` does, given what was `generated` for all the mentions."""
    is_listed = corpus.mentions["listed"].take(candidates["mention_id"])
    own = corpus.candidates.select(["mention_id", "description", "entity", "prior"])
    lists = [candidates.filter(pc.invert(is_listed)), own.cast(pa.schema(list(SCHEMA)[:4]))]
    joined = pa.concat_tables(lists, promote_options="default")
    return Corpus(corpus.documents, corpus.mentions, _merged(joined))


def generated(corpus: Corpus, generator: CandidateGenerator) -> pa.Table:
    """Return the generator's candidates for every mention, listed or not."""
    texts = corpus.documents["text"].to_pylist()
    starts = corpus.mentions["start_offset"].to_pylist()
    ends = corpus.mentions["end_offset"].to_pylist()
    spans = list(zip(starts, ends, strict=True))
    marked = [
        MarkedText(texts[corpus.document[run.start]], spans[run.start : run.stop])
        for run in runs(corpus.document)
    ]
    return _as_table(generator.generate(marked))


def generated_out_of_fold(corpus: Corpus, generator: CandidateGenerator) -> pa.Table:
    """Return `generated` for a training corpus, by aliases that lack the labels of each fold."""
    is_small = len(corpus.documents) < FOLDS * MIN_FOLD_DOCUMENTS
    if is_small and not generator.knowledge.is_from_wiki:
        return generated(corpus, generator)
    fold = corpus.fold
    tables = []
    for number in range(FOLDS):
        part = corpus.of_documents(fold == number)
        found = generated(part, generator.reading(generator.knowledge.without(part)))
        mention_ids = np.flatnonzero(fold[corpus.document] == number).astype(np.int32)
        tables.append(with_columns(found, mention_id=mention_ids[found["mention_id"].to_numpy()]))
    return pa.concat_tables(tables)


def _as_table(lists: Sequence[list[Candidate]]) -> pa.Table:
    """Return each mention's list as rows. A list that many mentions share is converted once."""
    distinct = {id(candidates): candidates for candidates in lists}
    number_of = {identity: number for number, identity in enumerate(distinct)}
    which = np.array([number_of[id(candidates)] for candidates in lists], np.int64)
    offsets = np.cumsum([0, *map(len, distinct.values())])
    mention, row = expand(offsets[which], offsets[which + 1])
    if not len(row):
        return SCHEMA.empty_table()
    fields = zip(*chain.from_iterable(distinct.values()), strict=True)
    columns = [
        pa.array(values, SCHEMA.field(name).type).take(row)
        for name, values in zip(Candidate._fields, fields, strict=True)
    ]
    return pa.table([mention, pa.nulls(len(row)), *columns], schema=SCHEMA)


def _merged(candidates: pa.Table) -> pa.Table:
    """Add up the priors of a list's repeated entities, and sort it. Ties keep their order."""
    mention = np.array(candidates["mention_id"], np.int64)
    keys = pair_keys(mention, positions_in(candidates["entity"], candidates["entity"]))
    first, group = grouped(keys)
    prior = np.bincount(group, candidates["prior"].to_numpy(), len(first))
    order = np.lexsort((first, -prior, mention[first]))
    kept = first[order]
    return with_columns(
        candidates.take(kept), prior=np.minimum(prior[order], 1.0), rank=ranks(mention[kept]) + 1
    )
