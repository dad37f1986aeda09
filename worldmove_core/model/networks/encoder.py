"""The location autoencoder: a cell's 38 features to 8 numbers (WorldMove, equations 1 and 2)."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from worldmove_core.model.networks.conditioning import EMBEDDING

FEATURES = 38
POPULATION = 0
POIS = slice(1, 35)
POPULARITY = 35
COORDINATES = slice(36, 38)
RANK_CLASSES = 10
_HIDDEN = 64


def _scaled(features: Tensor) -> Tensor:
    """Counts on a log scale and POIs as shares, which are all zero where none is known."""
    pois = features[:, POIS]
    shares = pois / pois.sum(dim=1, keepdim=True).clamp(min=1e-6)
    people = (torch.log(features[:, [POPULATION]] + 30) - 7) / 1.5
    return torch.cat([people, shares, 4 * features[:, POPULARITY:] - 2], dim=1)


class Autoencoder(nn.Module):
    """Features, (n, 38), to embeddings of zero mean and unit spread, (n, 8)."""

    def __init__(self) -> None:
        super().__init__()
        self.encode = nn.Sequential(
            nn.Linear(FEATURES, _HIDDEN),
            nn.SiLU(),
            nn.Linear(_HIDDEN, EMBEDDING),
            nn.BatchNorm1d(EMBEDDING, affine=False),
        )
        self.decode = nn.Sequential(
            nn.Linear(EMBEDDING, _HIDDEN), nn.SiLU(), nn.Linear(_HIDDEN, FEATURES - 1 + RANK_CLASSES)
        )

    def forward(self, features: Tensor) -> Tensor:
        """Embed cells."""
        return self.encode(_scaled(features))

    def loss(self, features: Tensor) -> Tensor:
        """The paper's losses: squared error for population and coordinates, KL for POIs, cross-entropy for rank.

        Each cell is also encoded with its POIs withheld, and the two embeddings are pulled together, because the
        surveyed cities have no POIs and a cell must keep its meaning when they arrive.
        """
        withheld = features.clone()
        withheld[:, POIS] = 0
        embedded = self(torch.cat([features, withheld]))
        target = _scaled(features).repeat(2, 1)
        # Noise makes nearby embeddings decode alike, which matching by distance relies on.
        decoded = self.decode(embedded + 0.3 * torch.randn_like(embedded))
        people, pois, rank, coordinates = decoded.split([1, 34, RANK_CLASSES, 2], dim=1)
        rank_class = (features[:, POPULARITY] * RANK_CLASSES).long().clamp(max=RANK_CLASSES - 1).repeat(2)
        return (
            functional.mse_loss(people[:, 0], target[:, POPULATION])
            + functional.mse_loss(coordinates, target[:, COORDINATES])
            + functional.kl_div(pois.log_softmax(dim=1), target[:, POIS], reduction="batchmean")
            + functional.cross_entropy(rank, rank_class)
            + 3 * functional.mse_loss(*embedded.chunk(2))
        )
