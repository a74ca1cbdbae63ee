"""Choose between the CPU and a GPU. A GPU is used only after it has passed a small trial."""

import ctypes
import logging
from collections.abc import Callable
from typing import TYPE_CHECKING

from kgel_common.errors import ModelError

if TYPE_CHECKING:
    from torch import Tensor

log = logging.getLogger(__name__)

MAX_TRIAL_ERROR = 0.01
"""Rounding, TF32 or a tie in an L1 gradient stays far below this, and a fault comes near 1."""
TRIAL_MATRIX_SIDE = 64
"""Large enough to run a real kernel, and too small to take any time."""
MAX_CAUSE_LENGTH = 300
"""Triton's errors can quote a whole kernel."""


class UnfitGpuError(Exception):
    """The GPU cannot do a job. The message says why."""


def pick_device(wanted: str, trial: Callable[[], None] = lambda: None) -> str:
    """Turn `auto` into `cuda` or `cpu`, and refuse `cuda` where it would not work.

    torch must get a matrix product right on the GPU, and then the job's own `trial` must not raise.
    """
    if wanted == "cpu":
        return wanted
    if not _has_cuda():
        if wanted == "cuda":
            raise ModelError("device is cuda, but torch finds no CUDA GPU here; use auto or cpu")
        return "cpu"
    try:
        _try_torch()
        trial()
    except Exception as error:  # Drivers, torch and Triton each raise errors of many types.
        if wanted == "cuda":
            raise ModelError(f"device is cuda, but {_cause(error)}; use auto or cpu") from error
        log.warning("Using the CPU, since %s", _cause(error))
        return "cpu"
    return "cuda"


def relative_error(result: "Tensor", expected: "Tensor") -> float:
    """Return the Euclidean length of a result's error, as a share of the expected one's length."""
    expected = expected.cpu().double()
    error = float((result.cpu().double() - expected).norm())
    return error / (float(expected.norm()) or 1.0)


def require_agreement(what: str, error: float) -> None:
    """Raise an `UnfitGpuError` unless a trial's relative error is small. NaN is not."""
    if not error <= MAX_TRIAL_ERROR:
        raise UnfitGpuError(f"the GPU's {what} differs from the CPU's by {error:.0%}")


def _has_cuda() -> bool:
    try:  # Importing torch takes seconds, and without a driver its answer is known.
        ctypes.CDLL("libcuda.so.1")
    except OSError:
        return False
    import torch

    return torch.cuda.is_available()


def _try_torch() -> None:
    """Multiply a matrix on the GPU, since torch also finds cards that it has no kernels for."""
    import torch

    matrix = torch.arange(TRIAL_MATRIX_SIDE**2).sin().view(TRIAL_MATRIX_SIDE, -1)
    on_gpu = matrix.to("cuda")
    require_agreement("matrix product", relative_error(on_gpu @ on_gpu.T, matrix @ matrix.T))


def _cause(error: Exception) -> str:
    """Return why a trial failed, as a clause."""
    if isinstance(error, UnfitGpuError):
        return str(error)
    message = " ".join(str(error).split())[:MAX_CAUSE_LENGTH]
    return f"a trial on the GPU failed ({type(error).__name__}: {message})"
