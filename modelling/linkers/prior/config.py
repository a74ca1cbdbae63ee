"""Settings of the `prior` linker."""

from dataclasses import dataclass

from modelling.linkers.config import LinkerConfig


@dataclass(frozen=True)
class PriorConfig(LinkerConfig):
    """The prior has nothing to set, and nothing to train."""

    implementation = "modelling.linkers.prior.model:Prior"
    is_trained = False

    kind: str = "prior"
