"""The one place that names each kind of linker."""

from typing import get_args

from modelling.linkers.best.config import BestConfig
from modelling.linkers.config import LinkerConfig
from modelling.linkers.crf.config import CrfConfig
from modelling.linkers.rsvn.config import RsvnConfig

LINKERS: dict[type[LinkerConfig], str] = {
    CrfConfig: "modelling.linkers.crf.model:Crf",
    BestConfig: "modelling.linkers.best.model:Best",
    RsvnConfig: "modelling.linkers.rsvn.model:Rsvn",
}
"""Each class of settings, whose `kind` lists its names, and the `Model` that takes it."""
CONFIGS = {kind: config for config in LINKERS for kind in get_args(config.__annotations__["kind"])}
UNTRAINED = "modelling.linkers.prior.model:Prior"
