"""The one place that names each kind of candidate generator."""

from modelling.components import Registry

GENERATORS: Registry = {
    "aliases": "modelling.candidates.config:AliasGeneratorConfig",
    "likeness": "modelling.candidates.config:LikenessGeneratorConfig",
    "encoder": "modelling.candidates.config:EncoderGeneratorConfig",
}
