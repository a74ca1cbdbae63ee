"""The one place that names each kind of mention detector."""

from modelling.components import Registry

DETECTORS: Registry = {
    "aliases": "modelling.mentions.config:AliasDetectorConfig",
    "ner": "modelling.mentions.config:NerConfig",
}
