"""The Glow flow that turns sentence vectors into standard Gaussian ones (RSVN, equation 4)."""

import math

import torch
from torch import Tensor, nn

WIDTH = 32
"""Of a coupling's hidden layers."""
BOOST = 3.0
"""How many times faster a log-scale learns."""


class ActNorm(nn.Module):
    """A shift and a scale for each dimension, which start by standardising a first batch."""

    def __init__(self, size: int) -> None:
        super().__init__()
        self.shift, self.log_scale = (
            nn.Parameter(torch.zeros(size)),
            nn.Parameter(torch.zeros(size)),
        )
        self.is_starting = False

    def forward(self, x: Tensor) -> Tensor:
        if self.is_starting and len(x) > 1:
            self.shift.data = -x.mean(0)
            self.log_scale.data = -(x.std(0) + 1e-3).log() / BOOST
        return (x + self.shift) * (BOOST * self.log_scale).exp()

    def inverse(self, y: Tensor) -> Tensor:
        return y * (-BOOST * self.log_scale).exp() - self.shift


class Step(nn.Module):
    """Actnorm, a reversal of the dimensions, and additive coupling."""

    def __init__(self, size: int) -> None:
        super().__init__()
        self.norm, self.sizes = ActNorm(size), [size // 2, size - size // 2]
        first, second = nn.Linear(size // 2, WIDTH, bias=False), nn.Linear(WIDTH, WIDTH, bias=False)
        last = nn.Linear(WIDTH, self.sizes[1])
        for parameter in (first.weight, second.weight):
            nn.init.normal_(parameter, std=0.05)
        for parameter in last.parameters():
            nn.init.zeros_(parameter)
        self.coupling = nn.Sequential(
            first, ActNorm(WIDTH), nn.ReLU(), second, ActNorm(WIDTH), nn.ReLU(), last
        )

    def forward(self, x: Tensor) -> Tensor:
        kept, moved = self.norm(x).flip(1).split(self.sizes, 1)
        return torch.cat([kept, moved + self.coupling(kept)], 1)

    def inverse(self, y: Tensor) -> Tensor:
        kept, moved = y.split(self.sizes, 1)
        return self.norm.inverse(torch.cat([kept, moved - self.coupling(kept)], 1).flip(1))


class Flow(nn.Module):
    def __init__(self, size: int, depth: int, levels: int) -> None:
        super().__init__()
        self._steps = [Step(size >> level) for level in range(levels) for _ in range(depth)]
        self.steps = nn.ModuleList(self._steps)

    def forward(self, x: Tensor) -> Tensor:
        """Each level works on the first half of what the one before it did."""
        for step in self._steps:
            size = sum(step.sizes)
            x = torch.cat([step(x[:, :size]), x[:, size:]], 1)
        return x

    def inverse(self, z: Tensor) -> Tensor:
        for step in reversed(self._steps):
            size = sum(step.sizes)
            z = torch.cat([step.inverse(z[:, :size]), z[:, size:]], 1)
        return z

    def log_determinant(self) -> Tensor:
        """Of the Jacobian. Coupling keeps volumes, so it is the same at every point."""
        return BOOST * torch.cat([step.norm.log_scale for step in self._steps]).sum()

    def loss(self, z: Tensor) -> Tensor:
        """The negative log-likelihood of the vectors that became `z`, in bits a dimension."""
        nats = (z.square().mean() + math.log(2 * math.pi)) / 2 - self.log_determinant() / z.shape[1]
        return nats / math.log(2)

    @torch.no_grad()
    def start_from(self, x: Tensor) -> None:
        norms = [module for module in self.modules() if isinstance(module, ActNorm)]
        for norm in norms:
            norm.is_starting = True
        self(x)
        for norm in norms:
            norm.is_starting = False


def anisotropy(vectors: Tensor) -> float:
    """The mean cosine of two of the vectors: 0 if they point all ways, and 1 if one way."""
    count, total = len(vectors), nn.functional.normalize(vectors).sum(0)
    return float(total @ total - count) / max(count * (count - 1), 1)
