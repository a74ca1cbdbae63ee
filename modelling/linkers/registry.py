"""The one place that names each kind of linker."""

from modelling.components import Registry

LINKERS: Registry = {
    "prior": "modelling.linkers.prior.config:PriorConfig",
    "ment-norm": "modelling.linkers.crf.config:CrfConfig",
    "rel-norm": "modelling.linkers.crf.config:CrfConfig",
    "kgel": "modelling.linkers.crf.config:CrfConfig",
    "best": "modelling.linkers.best.config:BestConfig",
    "rsvn": "modelling.linkers.rsvn.config:RsvnConfig",
}
