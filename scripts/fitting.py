"""Gradient descent for the commuting model's weights."""

from collections.abc import Callable

import torch
from numpy.typing import NDArray


def descend(
    start: dict[str, NDArray],
    loss: Callable[[dict[str, torch.Tensor]], torch.Tensor],
    steps: int,
    rate: float,
    decay: float,
) -> dict[str, NDArray]:
    """Weights that lower `loss`, which draws its own batch at each call."""
    weights = {
        key: torch.tensor(value, requires_grad=not key.endswith(("mean", "spread"))) for key, value in start.items()
    }
    groups = [
        {"params": [w for w in weights.values() if w.ndim == 2], "weight_decay": decay},
        {"params": [w for w in weights.values() if w.ndim < 2 and w.requires_grad], "weight_decay": 0.0},
    ]
    optimiser = torch.optim.AdamW(groups)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, rate, total_steps=steps, pct_start=0.1)
    for _ in range(steps):
        optimiser.zero_grad()
        loss(weights).backward()
        torch.nn.utils.clip_grad_norm_(weights.values(), 2.0)
        optimiser.step()
        schedule.step()
    return {key: value.detach().numpy() for key, value in weights.items()}
