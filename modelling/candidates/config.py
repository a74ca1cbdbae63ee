"""Settings of the built-in candidate generator."""

from dataclasses import dataclass

from modelling.components import ComponentConfig


@dataclass(frozen=True)
class AliasGeneratorConfig(ComponentConfig):
    """Settings of the generator that looks names up among the aliases."""

    implementation = "modelling.candidates.by_alias:AliasGenerator"

    kind: str = "aliases"
