"""Scheduling by diffusion: given a day's chain, when each stay begins and what its secondary places are like."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from worldmove_core.model.bundle import Model
from worldmove_core.model.cell_index import CellIndex
from worldmove_core.model.networks import vectors
from worldmove_core.model.networks.calibration import corrected
from worldmove_core.model.networks.conditioning import Conditioning
from worldmove_core.model.networks.prior import FlowPrior
from worldmove_core.model.networks.sampler import CACHED_DAYS, ddim_batches


class Scheduler:
    """A model's one-step denoiser, set to an area."""

    def __init__(self, model: Model, index: CellIndex, od: pd.DataFrame) -> None:
        self.embeddings = model.networks.embed(index.features)
        self.timing = model.networks.timing
        self._corrections = model.networks.corrections
        self._points = index.points
        self._student = model.networks.velocity("student")
        self._prior = FlowPrior(od, model.networks, model.noise_prior) if model.noise_prior else None

    def denoise(self, days: Conditioning, noise: NDArray) -> NDArray:
        """The vectors, (n, channels), to which some noise leads."""
        conditions = days.channels(self.embeddings)
        used = vectors.used_by(self.timing, days)
        generated = np.concatenate(ddim_batches(self._student, noise, conditions, used, 1, CACHED_DAYS))
        return corrected(self.timing, self._corrections, days, generated)

    def schedule(self, days: Conditioning, noise: NDArray, rng: np.random.Generator) -> tuple[NDArray, NDArray]:
        """Each stay's first slot, (n, MAX_STAYS), and the secondary places, (n, MAX_SECONDARIES, PLACE_WIDTH)."""
        if self._prior and not days.is_usual.any():
            noise = self._prior.shape(noise, self.denoise(days, noise), days, self._points, self.embeddings, rng)
        return vectors.decode(self.timing, days, self.denoise(days, noise))
