"""Train the context encoder on a wiki's links whose anchors have several meanings."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa

from kgel.stages.artifact_io import knowledge_of
from kgel.stages.job import Job
from kgel_common.arrays import Ints
from kgel_common.devices import pick_device
from modelling.data.columns import vector_column, with_columns
from modelling.data.corpus import Corpus
from modelling.encoders.context import Context
from modelling.encoders.context_encoder import CONTEXT_WEIGHTS, context_features, entity_features
from modelling.encoders.context_training import Meanings, train_encoder
from warehouse.schema import interim
from warehouse.sql import Connection, pieces, scratch
from warehouse.store.artifacts import Artifact

MAX_EXAMPLES = 800_000
"""Of a larger wiki, the links of a sample of the pages are taken. Each costs about a kilobyte."""
MAX_EXAMPLES_PER_MEANING = 200
"""More of one anchor and target would only take time."""
PAGES_AT_ONCE = 1000
_EXAMPLES = f"""
    CREATE TEMP TABLE examples AS
    WITH ambiguous AS (
        FROM links WHERE role = 'other'
        QUALIFY min(entity) OVER (PARTITION BY anchor) <> max(entity) OVER (PARTITION BY anchor)
            AND row_number() OVER (
                PARTITION BY anchor, entity ORDER BY md5_number(title), start_offset
            ) <= {MAX_EXAMPLES_PER_MEANING}
    )
    SELECT *, dense_rank() OVER (ORDER BY anchor, entity) - 1 AS meaning
    FROM (FROM ambiguous ORDER BY md5_number(title), start_offset LIMIT {MAX_EXAMPLES})
"""
_MEANINGS = """
    SELECT dense_rank() OVER (ORDER BY anchor) - 1 AS anchor_number, entity, count(*) AS examples
    FROM examples GROUP BY meaning, anchor, entity ORDER BY meaning
"""
_PAGES = """
    WITH listed AS (
        SELECT title, list(struct_pack(start_offset, end_offset, meaning) ORDER BY start_offset)
            AS links
        FROM examples GROUP BY title
    )
    SELECT title AS doc_id, text, links FROM pages JOIN listed USING (title)
    WHERE namespace = 0 ORDER BY title
"""


def build(job: Job, pages: Artifact, links: Artifact, entities: Artifact) -> None:
    """Write the vector of each feature. Training and held-out pages have no say."""
    job.device = pick_device(job.wanted_device)
    with scratch(
        job.work / "spill", pages=pages.file(interim.PAGES), links=links.file(interim.WIKI_LINKS)
    ) as db:
        db.execute(_EXAMPLES)
        meanings = _meanings(db.sql(_MEANINGS).to_arrow_table(), entities)
        count = int(meanings.examples.sum())
        contexts = np.empty((count, len(CONTEXT_WEIGHTS)), np.int64)
        meaning = np.empty(count, np.int64)
        done = 0
        for features, of_batch in job.counting(_batches(db), "links", count):
            contexts[done : done + len(features)] = features
            meaning[done : done + len(features)] = of_batch
            done += len(features)
    keys, vectors = train_encoder(contexts, meaning, meanings, job.device, job.report)
    job.out.write(interim.CONTEXT_ENCODER, {"feature": keys, "vector": vector_column(vectors)})
    job.notes["examples"] = count


def _meanings(table: pa.Table, entities: Artifact) -> Meanings:
    store = knowledge_of([entities])
    ids = table["entity"].to_pylist()
    described = store.entities(store.find_entities(ids), "name", "types")
    features = entity_features(ids, described["name"], described["types"])
    return Meanings(table["anchor_number"].to_numpy(), table["examples"].to_numpy(), features)


def _batches(db: Connection) -> Iterator[tuple[Ints, Ints]]:
    """Yield the features of some links' contexts, and their meanings."""
    for pages in pieces(db, _PAGES, PAGES_AT_ONCE):
        lists = pages["links"].combine_chunks()
        doc_ids = pages["doc_id"].take(lists.value_parent_indices())
        mentions = with_columns(pa.Table.from_struct_array(lists.flatten()), doc_id=doc_ids)
        context = Context(Corpus(pages, mentions, candidates=pa.table({})))
        yield context_features(context), mentions["meaning"].to_numpy()
