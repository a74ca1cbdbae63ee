"""FGS2EE: pull each entity's vector towards words for its fine-grained type (KGEL, section 5.7)."""

import re
from collections import defaultdict

import pyarrow as pa
import pyarrow.compute as pc

from kgel_common.arrays import Floats
from modelling.data.ragged import ranks
from modelling.data.vectors import unit
from modelling.encoders.config import TypeWordConfig
from modelling.encoders.word_bags import Bags
from modelling.knowledge.vector_table import VectorTable

CLASS_RELATIONS = ("P31", "P106", "P279")
"""Wikidata's instance of, occupation, and subclass of."""
_DEFINITION = re.compile(r"\b(?:is|was|are|were)\s+(?:an?|the|one of)\s+([^.;]*)")
_QUALIFIER = re.compile(r"\(([^()]*)\)$")


def from_descriptions(entities: pa.Table) -> list[str]:
    """Return a phrase for each entity's type, from the columns entity and description.

    It is the title's qualifier, and then the clause after "is a", or else the first sentence.
    """
    titles = entities["entity"].to_pylist()
    descriptions = entities["description"].fill_null("").to_pylist()
    phrases = []
    for title, description in zip(titles, descriptions, strict=True):
        qualified = _QUALIFIER.search(title)
        qualifier = qualified[1].replace("_", " ") if qualified else ""
        defined = _DEFINITION.search(description)
        clause = defined[1] if defined else description.partition(". ")[0]
        phrases.append(f"{qualifier} {clause}")
    return phrases


def from_classes(entities: pa.Table, triples: pa.Table) -> list[str]:
    """Return a phrase for each entity's type, from the columns entity, node and types.

    It is the titles of those of its classes that are among the `entities`, and then its own types.
    """
    nodes = entities["node"].to_pylist()
    title_of = dict(zip(nodes, entities["entity"].to_pylist(), strict=True))
    is_class = pc.is_in(triples["relation"], pa.array(CLASS_RELATIONS))
    classes_of = defaultdict(list)
    for triple in triples.filter(is_class).to_pylist():
        classes_of[triple["head"]].append(title_of.get(triple["tail"], ""))
    return [
        " ".join(classes_of[node] + types).replace("_", " ").lower()
        for node, types in zip(nodes, entities["types"].to_pylist(), strict=True)
    ]


def reinforce(
    vectors: Floats, phrases: list[str], words: VectorTable, config: TypeWordConfig
) -> Floats:
    """Blend unit vectors, [entities, dim], with their phrases' words, in place, and return them.

    A vector whose phrase has no known word stays as it is.
    """
    bags = Bags.of(phrases, words)
    first_words = bags.filter(ranks(bags.owner) < config.words)
    types = first_words.directions(len(vectors), words)
    has_type = types.any(axis=1)
    vectors[has_type] = (1 - config.share) * vectors[has_type] + config.share * types[has_type]
    return unit(vectors)
