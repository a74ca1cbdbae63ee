"""The one place that names each kind of linker."""

from typing import get_args

from modelling.best.config import BestConfig
from modelling.config import LinkerConfig
from modelling.crf.config import CrfConfig
from modelling.rsvn.config import RsvnConfig

LINKERS: dict[type[LinkerConfig], str] = {
    CrfConfig: "modelling.crf.model:Crf",
    BestConfig: "modelling.best.model:Best",
    RsvnConfig: "modelling.rsvn.model:Rsvn",
}
"""Each class of settings, whose `kind` lists its names, and the `Model` that takes it."""
CONFIGS = {kind: config for config in LINKERS for kind in get_args(config.__annotations__["kind"])}
UNTRAINED = "modelling.prior:Prior"
