"""How many of a wiki's pages link to each entity, with some of those pages taken out."""

import numpy as np
import pyarrow as pa

from modelling.data.columns import positions_in, with_columns
from modelling.data.corpus import Corpus
from modelling.data.indices import is_first, pair_keys


def counts_without(counts: pa.Table, pages: Corpus) -> tuple[pa.Table, pa.ChunkedArray]:
    """Return a table `link_counts` less some pages' links, and the entities that depend on those.

    They are the titles with no page of their own that are left with too few links to be entities.
    A document whose id is no title is not of the wiki, and was never counted.
    """
    row = positions_in(pages.mentions["gold"], counts["entity"])
    is_page = positions_in(pages.mentions["doc_id"], counts["entity"]) >= 0
    is_counted = is_page & (row >= 0) & is_first(pair_keys(pages.document, row + 1))
    taken = np.bincount(row[is_counted], minlength=len(counts))
    left = np.maximum(counts["pages"].to_numpy() - taken, 0)
    lost = counts["entity"].filter(left < counts["needed"].to_numpy())
    return with_columns(counts, pages=left), lost
