"""What kgel.toml can say. Each field's docstring is its line in the manual.

Every `Path` here is a source, which a stage's key follows by content. A field with
`compare=False` changes how a stage runs but not what it makes.
"""

from kgel.config.settings.fields import WIKI_NAME
from kgel.config.settings.models import Model
from kgel.config.settings.operations import Alerts, Annotate, Checks, Promotion, Timeouts
from kgel.config.settings.project import Embedding, Lookup, Project
from kgel.config.settings.sources import Corpus, Dump, Graph, KnowledgeBase, Mapping, Wiki, Wikidata
from kgel.config.settings.vectors import EntityVectors, MentionWordVectors, TransE, WordVectors

__all__ = [
    "WIKI_NAME",
    "Alerts",
    "Annotate",
    "Checks",
    "Corpus",
    "Dump",
    "Embedding",
    "EntityVectors",
    "Graph",
    "KnowledgeBase",
    "Lookup",
    "Mapping",
    "MentionWordVectors",
    "Model",
    "Project",
    "Promotion",
    "Timeouts",
    "TransE",
    "Wiki",
    "Wikidata",
    "WordVectors",
]
