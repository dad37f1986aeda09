"""The networks as torch modules, with their losses."""

import math
from typing import Self

import torch
from torch import Tensor, nn
from torch.nn import functional

from worldmove_core.model.networks import denoiser, encoder
from worldmove_core.model.networks.backends import torch_backend
from worldmove_core.model.networks.calibration import GRID
from worldmove_core.model.networks.conditioning import CHANNELS, CONDITIONS, EMBEDDING
from worldmove_core.model.networks.encoder import COORDINATES, FEATURES, POIS, POPULARITY, POPULATION
from worldmove_core.model.networks.timing import Timing
from worldmove_core.model.networks.trained import Networks
from worldmove_core.model.networks.vectors import PLACES_WIDTH

RANK_CLASSES = 10
_HIDDEN = 64
_TORCH = torch_backend()


class Autoencoder(nn.Module):
    """The weights of `encoder.encode`, and a decoder (WorldMove, equation 2)."""

    def __init__(self) -> None:
        super().__init__()
        layers = nn.Linear(FEATURES, _HIDDEN), nn.Linear(_HIDDEN, EMBEDDING), nn.BatchNorm1d(EMBEDDING, affine=False)
        self.encode = nn.ModuleDict(dict(zip("023", layers, strict=True)))
        self.decode = nn.Sequential(
            nn.Linear(EMBEDDING, _HIDDEN), nn.SiLU(), nn.Linear(_HIDDEN, FEATURES - 1 + RANK_CLASSES)
        )

    def loss(self, scaled: Tensor) -> Tensor:
        """The paper's losses: squared error for population and coordinates, KL for POIs, cross-entropy for rank.

        Each cell is also encoded with its POIs withheld, and the two embeddings are pulled together, because the
        surveyed cities have no POIs and a cell must keep its meaning when they arrive.
        """
        withheld = scaled.clone()
        withheld[:, POIS] = 0
        embedded = encoder.encode(self.state_dict(keep_vars=True), _TORCH, torch.cat([scaled, withheld]), training=True)
        target = scaled.repeat(2, 1)
        # Noise makes nearby embeddings decode alike, which matching by distance relies on.
        decoded = self.decode(embedded + 0.3 * torch.randn_like(embedded))
        people, pois, rank, coordinates = decoded.split([1, 34, RANK_CLASSES, 2], dim=1)
        rank_class = ((target[:, POPULARITY] + 2) / 4 * RANK_CLASSES).long().clamp(max=RANK_CLASSES - 1)
        return (
            functional.mse_loss(people[:, 0], target[:, POPULATION])
            + functional.mse_loss(coordinates, target[:, COORDINATES])
            + functional.kl_div(pois.log_softmax(dim=1), target[:, POIS], reduction="batchmean")
            + functional.cross_entropy(rank, rank_class)
            + 3 * functional.mse_loss(*embedded.chunk(2))
        )


class Denoiser(nn.Module):
    """The weights of `denoiser.velocity`."""

    def __init__(self, channels: int, width: int, depth: int) -> None:
        super().__init__()
        self.enter = nn.Linear(channels + CONDITIONS + denoiser.CLOCK, width)
        # Surveys that do not say who people are then leave these channels without effect.
        self.enter.weight.data[:, channels + CHANNELS["age"].start : channels + CHANNELS["status"].stop] = 0
        self.blocks = nn.ModuleList(
            nn.ModuleDict({"0": nn.LayerNorm(width), "1": nn.Linear(width, width), "3": nn.Linear(width, width)})
            for _ in range(depth)
        )
        self.leave = nn.Linear(width, channels)

    def forward(self, noisy: Tensor, angle: Tensor | float, conditions: Tensor) -> Tensor:
        """The velocity."""
        return denoiser.velocity(dict(self.named_parameters()), _TORCH, noisy, angle, conditions).float()

    def loss(self, days: Tensor, conditions: Tensor, used: Tensor) -> Tensor:
        """Squared error of the velocity at random angles, over the channels in use."""
        noise = torch.randn_like(days) * used
        angle = torch.rand_like(days[:, :1]) * math.pi / 2
        velocity = self(angle.cos() * days + angle.sin() * noise, angle, conditions)
        return ((velocity - (angle.cos() * noise - angle.sin() * days)) * used).square().mean()


class Trainable(nn.Module):
    """`Networks` while they learn. The denoisers' sizes are (width, depth)."""

    corrections: Tensor

    def __init__(self, teacher: tuple[int, int], student: tuple[int, int], timing: Timing) -> None:
        super().__init__()
        self.timing = timing
        self.autoencoder = Autoencoder()
        self.teacher = Denoiser(timing.width + PLACES_WIDTH, *teacher)
        self.student = Denoiser(timing.width + PLACES_WIDTH, *student)
        self.register_buffer("corrections", torch.zeros(timing.class_count, len(GRID)))

    @classmethod
    def of(cls, networks: Networks) -> Self:
        """A copy of some networks."""
        with torch.random.fork_rng(devices=[]):
            copy = cls(networks.size_of("teacher"), networks.size_of("student"), networks.timing)
        copy.load_state_dict({name: torch.tensor(weight) for name, weight in networks.weights.items()})
        return copy

    def trained(self) -> Networks:
        """A copy of the networks as they stand."""
        return Networks({name: weight.cpu().numpy().copy() for name, weight in self.state_dict().items()})
