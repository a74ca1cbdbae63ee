"""The parts of a knowledge store that a linker can ask for."""

from typing import Literal

Need = Literal[
    "names", "words", "mention_words", "entity_vectors", "transe", "triples", "links", "encoder"
]
"""The entities are always there. So are the names when linking, but in training only if needed."""
