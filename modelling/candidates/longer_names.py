"""Candidates whose names begin with a proper name, as `Leicester Tigers` does with `Leicester`."""

from collections.abc import Sequence

from modelling.candidates.blending import ranked
from modelling.candidates.interface import Candidate
from modelling.knowledge.priors import keys_of
from modelling.knowledge.store import KnowledgeStore

BY_LONGER_NAME = "longer name"
LONGER_SHARE = 0.1
"""The share of a name's prior that they get, which only the context can make up for."""
LONGER_LIKENESS = 0.7
"""About that of a name to the same with one more word."""
NAMES_READ = 100
"""Bounds the search. A name that begins more is a common word or a first name."""
MAX_LONGER_CANDIDATES = 15
"""Each costs the ranker time."""
THIN_NAMES_READ = 500
"""With thin aliases so many are read, and all are offered, since no popularity ranks them."""
FEW_USES_PER_ENTITY = 3
"""A wiki's links come to a dozen for each entity, and a corpus's labels to about one."""


def has_thin_aliases(knowledge: KnowledgeStore) -> bool:
    """Return whether even a much-used name may have meanings that its aliases lack.

    A wiki's links or a table's counts show them all. A corpus shows only those of its own topics.
    """
    few_uses = FEW_USES_PER_ENTITY * knowledge.entity_count
    return not knowledge.has_popularity and knowledge.total_alias_weight() < few_uses


def of_longer_names(
    names: Sequence[str], knowledge: KnowledgeStore, is_thin: bool
) -> dict[str, list[Candidate]]:
    """Return, for each name with a capital, the entities whose own names have further words.

    `is_thin` is what `has_thin_aliases` says of the knowledge base.
    """
    proper = [name for name in names if name[:1].isupper()]
    names_read = THIN_NAMES_READ if is_thin else NAMES_READ
    most = THIN_NAMES_READ if is_thin else MAX_LONGER_CANDIDATES
    found = {}
    for name, longer in zip(
        proper, knowledge.longer_names(keys_of(proper), names_read), strict=True
    ):
        opening = f"{name.lower()} "
        name_of = {
            entity: alias
            for alias, entity, prior in longer
            if prior is None and alias.lower().startswith(opening)
        }
        if name_of:
            popularity = knowledge.popularity(knowledge.find_entities(name_of)).tolist()
            candidates = (
                Candidate(entity, prior, BY_LONGER_NAME, LONGER_LIKENESS, alias)
                for (entity, alias), prior in zip(name_of.items(), popularity, strict=True)
            )
            found[name] = ranked(candidates)[:most]
    return found
