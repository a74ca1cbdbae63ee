"""List every title to resolve, and say which make up the knowledge base.

The labels of a validation or test corpus never add to the knowledge base. The targets of aliases
do so only where there are no entity records.
"""

import pyarrow as pa
import pyarrow.compute as pc

from etl.corpora.deep_ed import UNKNOWN
from etl.knowledge.resolver import resolve
from kgel.stages.job import Job
from warehouse.schema import interim, tables
from warehouse.store.artifacts import Artifact


def build(
    job: Job,
    base: Artifact,
    inside: list[Artifact],
    outside: list[Artifact],
    training: list[Artifact],
) -> None:
    """Write every title of the knowledge base and of the corpora, and whether each is `known`.

    The candidates of the corpora `inside` are known, and those of the corpora `outside` are not.
    The labels of the corpora in `training` are known too.
    """
    records = base.read(interim.RECORDS, "title", "name")
    redirects = base.read(interim.REDIRECTS)
    alias_targets = base.read(interim.NAMES, "title")["title"]
    known = _distinct(
        redirects,
        records["title"] if len(records) else alias_targets,
        *(corpus.read(tables.CANDIDATES)["entity"] for corpus in inside),
        *(corpus.read(tables.MENTIONS)["gold"] for corpus in training),
    )
    titles = _distinct(
        redirects,
        pa.chunked_array([known]),
        alias_targets,
        *(corpus.read(tables.CANDIDATES)["entity"] for corpus in outside),
        *(corpus.read(tables.MENTIONS)["gold"] for corpus in inside + outside),
    )
    job.out.write(
        interim.TITLES,
        {"title": titles},
        known=pc.is_in(titles, known),
        has_alias=pc.is_in(titles, alias_targets.unique()),
        is_id=pc.is_in(titles, records.drop_null()["title"].combine_chunks()),
    )
    job.out.share(base, interim.REDIRECTS.file)


def _distinct(redirects: pa.Table, *columns: pa.ChunkedArray) -> pa.Array:
    """Return the distinct titles that some columns lead to, without deep-ed's mark for none."""
    chunks = [chunk for column in columns for chunk in column.chunks]
    titles = resolve(pa.chunked_array(chunks, pa.string()).unique(), redirects).unique()
    return titles.filter(pc.not_equal(titles, UNKNOWN))
