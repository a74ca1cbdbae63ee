"""FGS2EE: pull each entity's vector towards words for its fine-grained type (KGEL, section 5.7)."""

import re
from collections import defaultdict

import pyarrow as pa
import pyarrow.compute as pc

from kgel_common.arrays import Floats
from modelling.data.ragged import ranks
from modelling.data.vectors import unit
from modelling.encoders.config import TypeWordConfig
from modelling.encoders.entity_vectors import bag_means, bags
from modelling.knowledge.vector_table import VectorTable

CLASS_RELATIONS = ("P31", "P106", "P279")
"""Instance of, occupation, subclass of."""
_DEFINITION = re.compile(r"\b(?:is|was|are|were)\s+(?:an?|the|one of)\s+([^.;]*)")
_QUALIFIER = re.compile(r"\(([^()]*)\)$")


def from_descriptions(entities: pa.Table) -> list[str]:
    """A title's qualifier, then the clause after "is a"; failing that, the first sentence."""
    phrases = []
    titles, descriptions = entities["entity"], entities["description"].fill_null("")
    for title, description in zip(titles.to_pylist(), descriptions.to_pylist(), strict=True):
        qualifier, defined = _QUALIFIER.search(title), _DEFINITION.search(description)
        clause = defined[1] if defined else description.partition(". ")[0]
        phrases.append(f"{qualifier[1].replace('_', ' ') if qualifier else ''} {clause}")
    return phrases


def from_classes(entities: pa.Table, triples: pa.Table) -> list[str]:
    """The titles of its classes in the graph, where they are entities too, then its own types."""
    nodes = entities["node"].to_pylist()
    title = dict(zip(nodes, entities["entity"].to_pylist(), strict=True))
    classes = defaultdict(list)
    for triple in triples.filter(
        pc.is_in(triples["relation"], pa.array(CLASS_RELATIONS))
    ).to_pylist():
        classes[triple["head"]].append(title.get(triple["tail"], ""))
    return [
        " ".join(classes[node] + types).replace("_", " ").lower()
        for node, types in zip(nodes, entities["types"].to_pylist(), strict=True)
    ]


def reinforce(
    base: Floats, phrases: list[str], words: VectorTable, config: TypeWordConfig
) -> Floats:
    """Blend unit vectors with the direction of their type words. Without any, they stay."""
    owner, word = bags(phrases, words)
    first = ranks(owner) < config.words
    types = bag_means(owner[first], word[first], len(base), words)
    typed = types.any(axis=1)
    base[typed] = (1 - config.share) * base[typed] + config.share * types[typed]
    return unit(base)
