"""The three networks of a model."""

import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from worldmove_core.model.networks.calibration import GRID
from worldmove_core.model.networks.denoiser import Denoiser
from worldmove_core.model.networks.encoder import Autoencoder
from worldmove_core.model.networks.timing import Timing
from worldmove_core.model.networks.vectors import PLACES_WIDTH


class Networks(nn.Module):
    """Generation uses the autoencoder and the student. The denoisers' sizes are (width, depth)."""

    corrections: Tensor  # of the student; see `calibration`

    def __init__(self, teacher: tuple[int, int], student: tuple[int, int], timing: Timing) -> None:
        super().__init__()
        self.timing = timing
        self.autoencoder = Autoencoder()
        self.teacher = Denoiser(timing.width + PLACES_WIDTH, *teacher)
        self.student = Denoiser(timing.width + PLACES_WIDTH, *student)
        self.register_buffer("corrections", torch.zeros(timing.class_count, len(GRID)))

    @torch.no_grad()
    def embed(self, features: NDArray) -> NDArray:
        """Embeddings, (cells, 8), of features, (cells, 38)."""
        return self.autoencoder(torch.tensor(features, device=self.student.leave.weight.device)).cpu().numpy()
