"""The names and descriptions of a corpus's candidates."""

from dataclasses import dataclass

import pyarrow as pa
import pyarrow.compute as pc

from kgel_common.arrays import Ints
from modelling.data.columns import positions_in
from modelling.data.corpus import Corpus
from modelling.data.indices import grouped, pair_keys
from modelling.knowledge.store import KnowledgeStore
from modelling.text.normaliser import unqualified


@dataclass(frozen=True)
class CandidateEntities:
    """A corpus's distinct candidates. An entity given with two descriptions counts twice."""

    names: pa.ChunkedArray
    """[entities]"""
    short_names: pa.ChunkedArray
    """The same, with no qualifier on a title, [entities]."""
    descriptions: pa.ChunkedArray
    """[entities]. Null for one that has none."""
    rows: Ints
    """Each one's row in the knowledge store, or -1, [entities]."""
    of_candidate: Ints
    """Each candidate's index among these, [candidates]."""


def describe_candidates(corpus: Corpus, knowledge: KnowledgeStore) -> CandidateEntities:
    """Look up a corpus's candidates. A description that came with one replaces the store's."""
    lists = corpus.lists
    given = corpus.candidates["description"]
    keys = pair_keys(lists.entity, positions_in(given, given))
    first, of_candidate = grouped(keys)
    entity = lists.entity[first]

    rows = knowledge.find_entities(lists.entity_ids)[entity]
    stored = knowledge.entities(rows, "name", "short_name", "description")
    ids = pa.array(lists.entity_ids, pa.string()).take(entity)
    as_titles = pc.replace_substring(ids, "_", " ")
    return CandidateEntities(
        names=pc.coalesce(stored["name"], as_titles),
        short_names=pc.coalesce(stored["short_name"], unqualified(as_titles)),
        descriptions=pc.coalesce(given.take(first), stored["description"]),
        rows=rows,
        of_candidate=of_candidate,
    )
