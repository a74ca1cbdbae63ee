"""What a training corpus adds to the aliases."""

import numpy as np
import pyarrow as pa

from modelling.data.corpus import Corpus

SCHEMA = pa.schema(
    {"fold": pa.int64(), "alias": pa.string(), "entity": pa.string(), "weight": pa.float64()}
)


def alias_uses(corpus: Corpus) -> pa.Table:
    """Return a row of fold, alias, entity and weight for each document that so uses a name.

    A label counts 1. A list that came with the corpus counts 1 more, shared out by its priors.
    Repeats within a document add nothing, since a name keeps its meaning there.
    """
    labelled = np.flatnonzero(~corpus.is_nil)
    gold = corpus.mentions["gold"].take(labelled)
    lists = corpus.lists
    listed = np.flatnonzero(np.array(corpus.mentions["listed"], bool)[lists.mention])
    entities = corpus.candidates["entity"].take(listed)
    return pa.concat_tables(
        [
            _by_document(corpus, labelled, gold, np.ones(len(labelled))),
            _by_document(corpus, lists.mention[listed], entities, lists.shares[listed]),
        ]
    )


def _by_document(
    corpus: Corpus, mention: np.ndarray, entities: pa.ChunkedArray, weights: np.ndarray
) -> pa.Table:
    aliases = corpus.mentions["mention"].take(mention)
    rows = pa.table(
        [corpus.document[mention], aliases, entities, weights], ["document", *SCHEMA.names[1:]]
    )
    groups = rows.group_by(["document", "alias", "entity"], use_threads=False)
    uses = groups.aggregate([("weight", "max")])
    fold = corpus.fold[uses["document"].to_numpy()]
    return pa.table([fold, uses["alias"], uses["entity"], uses["weight_max"]], schema=SCHEMA)
