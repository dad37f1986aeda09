"""The denoiser.

A noisy day is `cos(angle) * day + sin(angle) * noise`. The network predicts its velocity along that arc (Salimans and
Ho 2022), from which the clean day follows.
"""

import math

import torch
from torch import Tensor, nn

from worldmove_core.model.networks.conditioning import CHANNELS, CONDITIONS

_FREQUENCIES = (1.0, 2.0, 4.0, 8.0, 16.0)
CLOCK = 2 * len(_FREQUENCIES)  # the last of the inputs, which follow the day and its conditions


class Denoiser(nn.Module):
    """A residual perceptron over the whole day."""

    frequencies: Tensor

    def __init__(self, channels: int, width: int, depth: int) -> None:
        super().__init__()
        self.register_buffer("frequencies", torch.tensor(_FREQUENCIES), persistent=False)
        self.enter = nn.Linear(channels + CONDITIONS + CLOCK, width)
        # Surveys that do not say who people are then leave these channels without effect.
        self.enter.weight.data[:, channels + CHANNELS["age"].start : channels + CHANNELS["status"].stop] = 0
        self.blocks = nn.ModuleList(
            nn.Sequential(nn.LayerNorm(width), nn.Linear(width, width), nn.SiLU(), nn.Linear(width, width))
            for _ in range(depth)
        )
        self.leave = nn.Linear(width, channels)

    def forward(self, noisy: Tensor, angle: Tensor, conditions: Tensor) -> Tensor:
        """The velocity of noisy days, both (n, channels), at angles, (n or 1, 1), and conditions, (n, CONDITIONS)."""
        phase = angle * self.frequencies
        kind = self.enter.weight.dtype
        clock = torch.cat([phase.sin(), phase.cos()], dim=1).to(kind).expand(len(noisy), -1)
        hidden = self.enter(torch.cat([noisy.to(kind), conditions.to(kind), clock], dim=1))
        for block in self.blocks:
            hidden = hidden + block(hidden)
        return self.leave(hidden).float()

    def loss(self, days: Tensor, conditions: Tensor, used: Tensor) -> Tensor:
        """Squared error of the velocity at random angles, over the channels in use."""
        noise = torch.randn_like(days) * used
        angle = torch.rand_like(days[:, :1]) * math.pi / 2
        velocity = self(angle.cos() * days + angle.sin() * noise, angle, conditions)
        return ((velocity - (angle.cos() * noise - angle.sin() * days)) * used).square().mean()
