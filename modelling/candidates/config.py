"""Settings of the built-in candidate generators."""

from dataclasses import dataclass

from modelling.components import ComponentConfig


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
