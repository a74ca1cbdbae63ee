"""What a training corpus adds to the aliases."""

import numpy as np
import pyarrow as pa

from modelling.data.corpus import Corpus

SCHEMA = pa.schema(
    {"doc_id": pa.string(), "alias": pa.string(), "entity": pa.string(), "weight": pa.float64()}
)


def alias_uses(corpus: Corpus) -> pa.Table:
    """Return a row of doc_id, alias, entity and weight for each use of a name for an entity.

    A label counts 1. A list that came with the corpus counts 1 more, shared out by its priors.
    """
    mentions = corpus.mentions.select(["doc_id", "mention", "gold"])
    labels = mentions.filter(mentions["gold"].is_valid())
    labels = pa.table([*labels.columns, np.ones(len(labels))], schema=SCHEMA)

    lists = corpus.lists
    is_listed = np.array(corpus.mentions["listed"], bool)[lists.mention]
    owners = mentions.take(lists.mention[is_listed])
    entities = corpus.candidates["entity"].filter(pa.array(is_listed))
    listed = [owners["doc_id"], owners["mention"], entities, lists.shares[is_listed]]
    return pa.concat_tables([labels, pa.table(listed, schema=SCHEMA)])
