"""The Glow flow that turns sentence vectors into standard Gaussian ones (RSVN, equation 4).

Each layer takes `x` and gives `y`, and the whole flow gives `z`. All are [inputs, size].
"""

import math

import torch
from torch import Tensor, nn

WIDTH = 32
"""The width of a coupling's hidden layers. It is small, since a flow has little to learn."""
SCALE_BOOST = 3.0
"""A log-scale is stored divided by this, so that it learns so many times faster."""
INITIAL_STD = 0.05
"""The standard deviation of the first weights of a coupling's hidden layers."""
STD_SMOOTHING = 1e-3
"""Added to a standard deviation, so that a constant dimension is not scaled without bound."""


class ActNorm(nn.Module):
    """A shift and a scale for each dimension, which start by standardising a first batch."""

    def __init__(self, size: int) -> None:
        super().__init__()
        self.shift = nn.Parameter(torch.zeros(size))
        self.log_scale = nn.Parameter(torch.zeros(size))
        self.is_initialising = False

    def forward(self, x: Tensor) -> Tensor:
        """Shift and scale `x`. While initialising, first fit both to it."""
        if self.is_initialising and len(x) > 1:
            self.shift.data = -x.mean(0)
            self.log_scale.data = -(x.std(0) + STD_SMOOTHING).log() / SCALE_BOOST
        return (x + self.shift) * (SCALE_BOOST * self.log_scale).exp()

    def inverse(self, y: Tensor) -> Tensor:
        """Return the `x` that gives `y`."""
        return y * (-SCALE_BOOST * self.log_scale).exp() - self.shift


class Step(nn.Module):
    """One step of the flow: actnorm, a reversal of the dimensions, and additive coupling."""

    def __init__(self, size: int) -> None:
        super().__init__()
        self.size = size
        self.halves = [size // 2, size - size // 2]
        self.norm = ActNorm(size)
        first = nn.Linear(self.halves[0], WIDTH, bias=False)
        second = nn.Linear(WIDTH, WIDTH, bias=False)
        last = nn.Linear(WIDTH, self.halves[1])
        for parameter in (first.weight, second.weight):
            nn.init.normal_(parameter, std=INITIAL_STD)
        for parameter in last.parameters():  # So the coupling starts as the identity.
            nn.init.zeros_(parameter)
        self.coupling = nn.Sequential(
            first, ActNorm(WIDTH), nn.ReLU(), second, ActNorm(WIDTH), nn.ReLU(), last
        )

    def forward(self, x: Tensor) -> Tensor:
        """Normalise and reverse `x`, and move its second half by a function of its first."""
        kept, moved = self.norm(x).flip(1).split(self.halves, 1)
        return torch.cat([kept, moved + self.coupling(kept)], 1)

    def inverse(self, y: Tensor) -> Tensor:
        """Return the `x` that gives `y`."""
        kept, moved = y.split(self.halves, 1)
        return self.norm.inverse(torch.cat([kept, moved - self.coupling(kept)], 1).flip(1))


class Flow(nn.Module):
    """`levels` levels of `depth` steps. Each level works on the first half of the one before."""

    def __init__(self, size: int, depth: int, levels: int) -> None:
        super().__init__()
        # The list keeps the steps' type, which a ModuleList forgets.
        self._steps = [Step(size >> level) for level in range(levels) for _ in range(depth)]
        self.steps = nn.ModuleList(self._steps)

    def forward(self, x: Tensor) -> Tensor:
        """Return `z`, which training makes Gaussian."""
        for step in self._steps:
            x = torch.cat([step(x[:, : step.size]), x[:, step.size :]], 1)
        return x

    def inverse(self, z: Tensor) -> Tensor:
        """Return the `x` that gives `z`."""
        for step in reversed(self._steps):
            z = torch.cat([step.inverse(z[:, : step.size]), z[:, step.size :]], 1)
        return z

    def log_determinant(self) -> Tensor:
        """Return the Jacobian's log-determinant. Coupling keeps volumes, so it is a constant."""
        return SCALE_BOOST * torch.cat([step.norm.log_scale for step in self._steps]).sum()

    def loss(self, z: Tensor) -> Tensor:
        """Return the negative log-likelihood of the `x` that gave `z`, in bits a dimension."""
        nats = (z.square().mean() + math.log(2 * math.pi)) / 2 - self.log_determinant() / z.shape[1]
        return nats / math.log(2)

    @torch.no_grad()
    def initialise(self, x: Tensor) -> None:
        """Set each actnorm so that it standardises what reaches it of the sample `x`."""
        norms = [module for module in self.modules() if isinstance(module, ActNorm)]
        for norm in norms:
            norm.is_initialising = True
        self(x)
        for norm in norms:
            norm.is_initialising = False


def anisotropy(vectors: Tensor) -> float:
    """Return the mean cosine of two of the vectors: 0 if they point all ways, and 1 if one way."""
    count = len(vectors)
    total = nn.functional.normalize(vectors).sum(0)
    return float(total @ total - count) / max(count * (count - 1), 1)
