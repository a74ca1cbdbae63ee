"""The devices that TransE runs on."""

from kg.backends.interface import Backend
from kgel_common.devices import pick_device


def open_backend(device: str = "auto") -> Backend:
    """Return the backend for `cpu`, `cuda` or `auto`. Only that one is imported."""
    if pick_device(device) == "cuda":
        from kg.backends.gpu.backend import TorchBackend

        return TorchBackend("cuda")
    from kg.backends.cpu.backend import CpuBackend

    return CpuBackend()
