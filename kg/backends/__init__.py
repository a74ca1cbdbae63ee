"""The devices that TransE runs on. Only the one that is chosen is imported."""

from kg.backends.interface import Backend
from kg.config import TransEConfig
from kg.graph import Graph
from kgel_common.devices import pick_device


def open_backend(device: str = "auto") -> Backend:
    """Return a backend for ranking and pair scores, on `cpu`, `cuda` or `auto`."""

    def trial() -> None:
        from kg.backends.gpu.trial import try_distances

        try_distances()

    return _backend_of(pick_device(device, trial))


def open_training_backend(device: str, graph: Graph, config: TransEConfig) -> Backend:
    """Return a backend for a training run. A GPU must have room for it, and get a step right."""

    def trial() -> None:
        from kg.backends.gpu.memory import require_room
        from kg.backends.gpu.trial import try_training

        require_room(graph, config)
        try_training(config)

    return _backend_of(pick_device(device, trial))


def _backend_of(device: str) -> Backend:
    if device == "cuda":
        from kg.backends.gpu.backend import GpuBackend

        return GpuBackend()
    from kg.backends.cpu.backend import CpuBackend

    return CpuBackend()
