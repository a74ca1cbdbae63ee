"""Settings of the built-in candidate generators."""

from dataclasses import dataclass

from kgel_common.errors import require
from modelling.components import ComponentConfig, PretrainedModel


@dataclass(frozen=True)
class AliasGeneratorConfig(ComponentConfig):
    """Settings of the generator that looks names up among the aliases."""

    implementation = "modelling.candidates.by_alias:AliasGenerator"

    kind: str = "aliases"


@dataclass(frozen=True)
class LikenessGeneratorConfig(ComponentConfig):
    """Settings of the generator that also finds the aliases that are like a name."""

    implementation = "modelling.candidates.by_likeness:LikenessGenerator"

    kind: str = "likeness"


@dataclass(frozen=True)
class EncoderGeneratorConfig(ComponentConfig):
    """Settings of the generator that also finds aliases by a tuned encoder of names."""

    implementation = "modelling.candidates.by_encoder:EncoderGenerator"

    kind: str = "encoder"
    model: PretrainedModel = "sentence-transformers/all-MiniLM-L6-v2"
    """A Hugging Face encoder that knows the vocabulary's language, or a folder with one."""
    transformer: bool = True
    """Run its layers too. Without them only its word pieces count, and linking needs no torch."""
    steps: int = 1000
    """The most steps of tuning, each on the names of about 250 entities."""
    seed: int = 1
    """The seed of the names that tuning draws."""

    def __post_init__(self) -> None:
        require(self.steps >= 0 and self.seed >= 0, "steps and seed must be 0 or more")
