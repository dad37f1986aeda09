"""Deterministic DDIM (Song et al. 2020), forwards and backwards."""

import math
from itertools import pairwise

import torch
from torch import Tensor

from worldmove_core.model.networks.denoiser import Denoiser

_BATCH = 2048  # days; their activations fit in the processor's cache


def _angles(steps: int) -> list[float]:
    return [(1 - step / steps) * math.pi / 2 for step in range(steps + 1)]


def _ddim_loop(denoiser: Denoiser, start: Tensor, conditions: Tensor, used: Tensor, angles: list[float]) -> Tensor:
    days = start * used
    for angle, following in pairwise(angles):
        velocity = denoiser(days, days.new_full((1, 1), angle), conditions)
        days = days.mul_(math.cos(angle - following)).sub_(velocity, alpha=math.sin(angle - following)).mul_(used)
    return days


def ddim(denoiser: Denoiser, noise: Tensor, conditions: Tensor, used: Tensor, steps: int) -> Tensor:
    """From noise to days, both (n, channels), zero in channels not `used`."""
    size = _BATCH if noise.is_cpu else max(len(noise), 1)
    batches = zip(noise.split(size), conditions.split(size), used.split(size), strict=True)
    return torch.cat([_ddim_loop(denoiser, *batch, _angles(steps)) for batch in batches])


def invert(denoiser: Denoiser, days: Tensor, conditions: Tensor, used: Tensor, steps: int) -> Tensor:
    """The noise from which `ddim` would reach some days."""
    return _ddim_loop(denoiser, days, conditions, used, _angles(steps)[::-1])
