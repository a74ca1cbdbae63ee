"""List every title to resolve, and say which make up the knowledge base.

No label of a validation or test set is among those. An alias's target is, only where there are no
entity records.
"""

import pyarrow as pa
import pyarrow.compute as pc

from etl.corpora.deep_ed import UNKNOWN
from kgel.stages.job import Job
from warehouse.schema import interim
from warehouse.schema import tables as t
from warehouse.store.artifacts import Artifact


def build(
    job: Job,
    base: Artifact,
    inside: list[Artifact],
    outside: list[Artifact],
    training: list[Artifact],
) -> None:
    records = base.read(interim.RECORDS, "title")["title"]
    alias_targets = base.read(interim.NAMES, "title")["title"]
    known = _distinct(
        records if len(records) else alias_targets,
        *(corpus.read(t.CANDIDATES)["entity"] for corpus in inside),
        *(corpus.read(t.MENTIONS)["gold"] for corpus in training),
    )
    titles = _distinct(
        pa.chunked_array([known]),
        alias_targets,
        *(corpus.read(t.CANDIDATES)["entity"] for corpus in outside),
        *(corpus.read(t.MENTIONS)["gold"] for corpus in inside + outside),
    )
    job.out.write(
        interim.TITLES,
        {"title": titles},
        known=pc.is_in(titles, known),
        has_alias=pc.is_in(titles, alias_targets.unique()),
    )


def _distinct(*columns: pa.ChunkedArray) -> pa.Array:
    titles = pa.chunked_array([chunk for c in columns for chunk in c.chunks], pa.string()).unique()
    return titles.filter(pc.not_equal(titles, UNKNOWN))
