"""Choose between the CPU and a GPU."""

import ctypes

from kgel_common.errors import ModelError


def pick_device(wanted: str) -> str:
    """Turn `auto` into `cuda` or `cpu`, and refuse `cuda` where there is none."""
    if wanted == "cpu":
        return wanted
    if _has_cuda():
        return "cuda"
    if wanted == "cuda":
        raise ModelError("device is cuda, but torch finds no CUDA GPU here; use auto or cpu")
    return "cpu"


def _has_cuda() -> bool:
    try:  # Importing torch takes seconds, and without a driver its answer is known.
        ctypes.CDLL("libcuda.so.1")
    except OSError:
        return False
    import torch

    return torch.cuda.is_available()
