"""Give each entity of a wiki a vector, from the contexts of the links to it."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa
from scipy import sparse

from kgel.stages.job import Job
from kgel_common.arrays import Floats
from modelling.data.columns import vector_column
from modelling.encoders.link_vectors import TEXTS_AT_ONCE, learn_terms, link_topics
from modelling.knowledge.link_table import packed
from modelling.knowledge.vector_table import VectorTable
from warehouse.schema import interim
from warehouse.schema import tables as t
from warehouse.sql import BATCH_ROWS, Connection, pieces, scratch
from warehouse.store.artifacts import Artifact

SAMPLE_PAGES = 40_000
SAMPLE_CHARACTERS = 3000
"""The topics are learnt from the openings of a sample of the pages, which bounds the time."""
_SAMPLE = f"""
    SELECT text[:{SAMPLE_CHARACTERS}] AS text FROM pages
    WHERE namespace = 0 AND title IN (
        SELECT title FROM roles WHERE role = 'other' ORDER BY md5_number(title) LIMIT {SAMPLE_PAGES}
    )
    ORDER BY title
"""
_TARGETS = """
    CREATE TEMP TABLE targets AS
    SELECT row_number() OVER (ORDER BY entity) - 1 AS row, entity
    FROM (SELECT DISTINCT entity FROM links WHERE role = 'other')
"""
_PAGES_WITH_LINKS = """
    WITH listed AS (
        SELECT title, list({row: row, start: start_offset, "end": end_offset} ORDER BY start_offset)
            AS links
        FROM links JOIN targets USING (entity) WHERE role = 'other' GROUP BY title
    )
    SELECT text, links FROM pages JOIN listed USING (title) WHERE namespace = 0 ORDER BY title
"""


def build(job: Job, pages: Artifact, links: Artifact) -> None:
    """Write the vectors of terms and of entities. Training and held-out pages have no say."""
    with scratch(
        job.work / "spill",
        pages=pages.file(interim.PAGES),
        roles=links.file(t.ROLES),
        links=links.file(interim.WIKI_LINKS),
    ) as db:
        terms, vectors = learn_terms(db.sql(_SAMPLE).to_arrow_table()["text"].to_pylist())
        db.execute(_TARGETS)
        targets = db.sql("FROM targets ORDER BY row").to_arrow_table()["entity"]
        if not terms:  # The wiki has next to no text.
            targets = targets.slice(0, 0)
        sums = _summed_topics(job, db, VectorTable(terms, vectors, normalise=False), len(targets))
    job.out.write(interim.TERM_VECTORS, {"term": terms, "vector": vector_column(vectors)})
    job.out.stream(interim.LINK_VECTORS, _rows(targets, sums))


def _summed_topics(job: Job, db: Connection, terms: VectorTable, count: int) -> Floats:
    """Return the sum of the topics of each of the `count` targets' links, [targets, dim]."""
    sums = np.zeros((count, terms.dim), np.float32)
    batches = pieces(db, _PAGES_WITH_LINKS, TEXTS_AT_ONCE) if count else ()
    for (batch,) in job.counting(zip(batches), "pages"):
        lists = batch["links"].combine_chunks()
        page = lists.value_parent_indices().to_numpy()
        row, start, end = (field.to_numpy() for field in lists.flatten().flatten())
        topics = link_topics(terms, batch["text"].to_pylist(), page, start, end)
        distinct, target = np.unique(row, return_inverse=True)
        cells = (np.ones(len(row), np.float32), (target, np.arange(len(row))))
        sums[distinct] += sparse.csr_array(cells) @ topics
    return sums


def _rows(targets: pa.ChunkedArray, sums: Floats) -> Iterator[pa.Table]:
    for start in range(0, len(sums), BATCH_ROWS):
        vectors = packed(sums[start : start + BATCH_ROWS])
        yield pa.table({"entity": targets.slice(start, BATCH_ROWS), "vector": vectors})
