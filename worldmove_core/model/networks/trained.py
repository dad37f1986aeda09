"""The three networks of a model, ready to generate."""

from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.typing import NDArray

from worldmove_core.model.networks import denoiser, encoder
from worldmove_core.model.networks.backends import NUMPY, part
from worldmove_core.model.networks.calibration import GRID
from worldmove_core.model.networks.conditioning import CONDITIONS, EMBEDDING
from worldmove_core.model.networks.sampler import Velocity
from worldmove_core.model.networks.timing import TIMINGS, Timing
from worldmove_core.model.networks.vectors import PLACES_WIDTH


@dataclass(frozen=True, eq=False)
class Networks:
    """The `autoencoder`, the `teacher` and its one-step `student`, and the student's `corrections`."""

    weights: dict[str, NDArray]

    @property
    def timing(self) -> Timing:
        """How the denoisers code a day's times."""
        return TIMINGS[len(self.weights["student.leave.bias"]) - PLACES_WIDTH]

    @property
    def corrections(self) -> NDArray:
        """See `calibration`."""
        return self.weights["corrections"]

    def size_of(self, name: str) -> tuple[int, int]:
        """A denoiser's width and depth."""
        return len(self.weights[f"{name}.enter.bias"]), len(denoiser.blocks_of(part(self.weights, name)))

    def velocity(self, name: str) -> Velocity:
        """The "teacher" or the "student"."""
        return partial(denoiser.velocity, part(self.weights, name), NUMPY)

    def embed(self, features: NDArray) -> NDArray:
        """Embeddings, (cells, 8), of features, (cells, 38)."""
        return encoder.encode(part(self.weights, "autoencoder"), NUMPY, encoder.scaled(features))

    def check(self) -> None:
        """Raise a LookupError or a ValueError unless the weights fit together, and give numbers."""
        channels = self.timing.width + PLACES_WIDTH
        day, conditions, cell = (np.zeros((1, n), np.float32) for n in (channels, CONDITIONS, encoder.FEATURES))
        outputs = [*(self.velocity(name)(day, 1, conditions) for name in ("teacher", "student")), self.embed(cell)]
        shapes = [(1, channels), (1, channels), (1, EMBEDDING), (self.timing.class_count, len(GRID))]
        for values, shape in zip([*outputs, self.corrections], shapes, strict=True):
            if values.shape != shape or not np.isfinite(values).all():
                raise ValueError("A network is of the wrong shape, or gives no number.")
