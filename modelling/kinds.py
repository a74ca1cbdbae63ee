"""The one place that names each kind of linker's class. Only the kind in use is imported."""

from modelling.config import LinkerConfig
from modelling.knowledge import Knowledge
from modelling.model import Model


def new_model(config: LinkerConfig, knowledge: Knowledge, seed: int, device: str = "auto") -> Model:
    if config.kind == "prior":
        from modelling.prior import Prior

        return Prior()
    from modelling.crf.model import Crf

    return Crf(config, knowledge, seed, device)
