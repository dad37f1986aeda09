"""The denoiser and its sampler.

A noisy day is `cos(angle) * day + sin(angle) * noise`. The network predicts its velocity along that arc (Salimans and
Ho 2022), from which the clean day follows.
"""

import math
from itertools import pairwise

import torch
from torch import Tensor, nn

from worldmove_core.model.day import CONDITIONS, WIDTH

_BATCH = 2048  # days; their activations fit in the processor's cache
_FREQUENCIES = (1.0, 2.0, 4.0, 8.0, 16.0)


def quick_precision(device: str) -> torch.dtype:
    """bfloat16 on processors that have instructions for it, where it is about three times as fast."""
    abilities = torch.cpu.get_capabilities() if device == "cpu" else {}
    return torch.bfloat16 if abilities.get("avx512_bf16") or abilities.get("amx_bf16") else torch.float32


class Denoiser(nn.Module):
    """A residual perceptron over the whole day."""

    frequencies: Tensor

    def __init__(self, width: int, depth: int) -> None:
        super().__init__()
        self.register_buffer("frequencies", torch.tensor(_FREQUENCIES), persistent=False)
        self.enter = nn.Linear(WIDTH + CONDITIONS + 2 * len(_FREQUENCIES), width)
        self.blocks = nn.ModuleList(
            nn.Sequential(nn.LayerNorm(width), nn.Linear(width, width), nn.SiLU(), nn.Linear(width, width))
            for _ in range(depth)
        )
        self.leave = nn.Linear(width, WIDTH)

    def forward(self, noisy: Tensor, angle: Tensor, conditions: Tensor) -> Tensor:
        """Velocity, (n, WIDTH), of noisy days, likewise, at angles, (n or 1, 1), under conditions, (n, CONDITIONS)."""
        phase, kind = angle * self.frequencies, self.enter.weight.dtype
        clock = torch.cat([phase.sin(), phase.cos()], dim=1).to(kind).expand(len(noisy), -1)
        hidden = self.enter(torch.cat([noisy.to(kind), conditions.to(kind), clock], dim=1))
        for block in self.blocks:
            hidden = hidden + block(hidden)
        return self.leave(hidden).float()

    def loss(self, days: Tensor, conditions: Tensor, used: Tensor) -> Tensor:
        """Squared error of the velocity at random angles, over the channels in use."""
        noise = torch.randn_like(days) * used
        # When and where are settled while the noise is still strong, so that end is drawn more often.
        angle = (1 - torch.rand_like(days[:, :1]) ** 1.5) * math.pi / 2
        velocity = self(angle.cos() * days + angle.sin() * noise, angle, conditions)
        return ((velocity - (angle.cos() * noise - angle.sin() * days)) * used).square().mean()


def _angles(steps: int) -> list[float]:
    return [(1 - (step / steps) ** 1.5) * math.pi / 2 for step in range(steps + 1)]


def _travel(denoiser: Denoiser, start: Tensor, conditions: Tensor, used: Tensor, angles: list[float]) -> Tensor:
    days = start * used
    for angle, following in pairwise(angles):
        velocity = denoiser(days, days.new_full((1, 1), angle), conditions)
        days = days.mul_(math.cos(angle - following)).sub_(velocity, alpha=math.sin(angle - following)).mul_(used)
    return days


def ddim(denoiser: Denoiser, noise: Tensor, conditions: Tensor, used: Tensor, steps: int) -> Tensor:
    """Deterministic DDIM (Song et al. 2020): from noise to days, both (n, WIDTH), zero in channels not `used`."""
    size = _BATCH if noise.is_cpu else max(len(noise), 1)
    batches = zip(noise.split(size), conditions.split(size), used.split(size), strict=True)
    return torch.cat([_travel(denoiser, *batch, _angles(steps)) for batch in batches])


def invert(denoiser: Denoiser, days: Tensor, conditions: Tensor, used: Tensor, steps: int) -> Tensor:
    """The noise from which `ddim` would reach some days."""
    return _travel(denoiser, days, conditions, used, _angles(steps)[::-1])
