"""Settings of the built-in mention detectors."""

from dataclasses import dataclass

from modelling.components import ComponentConfig, PretrainedModel


@dataclass(frozen=True)
class AliasDetectorConfig(ComponentConfig):
    """Settings of the detector that looks for the knowledge base's aliases."""

    implementation = "modelling.mentions.by_alias:AliasDetector"

    kind: str = "aliases"


@dataclass(frozen=True)
class NerConfig(ComponentConfig):
    """Settings of the detector that asks a model for named entities."""

    implementation = "modelling.mentions.by_ner:NerDetector"
    predicts_on_gpu = True

    kind: str = "ner"
    model: PretrainedModel = "dslim/bert-base-NER"
    """A Hugging Face model for named entities, or a folder with one. It is loaded when linking."""
