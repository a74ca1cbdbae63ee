"""What kgel.toml can say.

Every `Path` here is a source, which a stage's key follows by content. A field with
`compare=False` changes how a stage runs but not what it makes.
"""

from kgel.config.settings.fields import WIKI_NAME
from kgel.config.settings.models import (
    AnyModel,
    BestModel,
    CrfModel,
    EntityVectors,
    Model,
    RsvnModel,
    TransE,
    VectorFile,
    WordVectors,
)
from kgel.config.settings.project import (
    Alerts,
    Annotate,
    Checks,
    Embedding,
    Lookup,
    Project,
    Promotion,
    Timeouts,
)
from kgel.config.settings.sources import Corpus, Dump, Graph, KnowledgeBase, Mapping, Wiki, Wikidata

__all__ = [
    "WIKI_NAME", "Alerts", "Annotate", "AnyModel", "BestModel", "Checks", "Corpus", "CrfModel",
    "Dump", "Embedding", "EntityVectors", "Graph", "KnowledgeBase", "Lookup", "Mapping", "Model",
    "Project", "Promotion", "RsvnModel", "Timeouts", "TransE", "VectorFile", "Wiki", "Wikidata",
    "WordVectors",
]  # fmt: skip
