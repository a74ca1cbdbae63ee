"""The one place that names each kind of candidate generator."""

from modelling.components import Registry

# The formatter would join a lone entry into one line, to which no second could be added.
GENERATORS: Registry = {
    "aliases": "modelling.candidates.config:AliasGeneratorConfig",
}  # fmt: skip
