"""The one place that names each kind of linker's class. Only the kind in use is imported."""

from modelling.best.config import BestConfig
from modelling.config import LinkerConfig
from modelling.crf.config import CrfConfig
from modelling.knowledge import Knowledge
from modelling.model import Model
from modelling.rsvn.config import RsvnConfig


def config_class(kind: str) -> type[LinkerConfig]:
    return {"best": BestConfig, "rsvn": RsvnConfig}.get(kind, CrfConfig)


def new_model(config: LinkerConfig, knowledge: Knowledge, seed: int, device: str = "auto") -> Model:
    match config:
        case BestConfig():
            from modelling.best.model import Best

            return Best(config, knowledge, seed)
        case RsvnConfig():
            from modelling.rsvn.model import Rsvn

            return Rsvn(config, knowledge, seed, device)
        case CrfConfig() if config.is_trained:
            from modelling.crf.model import Crf

            return Crf(config, knowledge, seed, device)
    from modelling.prior import Prior

    return Prior(knowledge)
