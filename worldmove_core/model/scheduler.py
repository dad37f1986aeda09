"""Scheduling by diffusion: given a day's chain, when each stay begins and what its secondary places are like."""

import copy

import numpy as np
import pandas as pd
import torch
from numpy.typing import NDArray

from worldmove_core.model.bundle import Model
from worldmove_core.model.cell_index import CellIndex
from worldmove_core.model.networks import vectors
from worldmove_core.model.networks.calibration import corrected
from worldmove_core.model.networks.conditioning import Conditioning
from worldmove_core.model.networks.devices import quick_precision
from worldmove_core.model.networks.prior import FlowPrior
from worldmove_core.model.networks.sampler import ddim


class Scheduler:
    """A model's one-step denoiser, set to an area."""

    def __init__(self, model: Model, index: CellIndex, od: pd.DataFrame, rng: np.random.Generator, device: str) -> None:
        self.embeddings = model.networks.embed(index.features)
        self.timing = model.networks.timing
        self._corrections = model.networks.corrections.numpy()
        self._points = index.points
        self._device = device
        self._student = copy.deepcopy(model.networks.student).to(device, quick_precision(device))
        self._prior = FlowPrior(od, model.networks, model.noise_prior, rng) if model.noise_prior else None

    @torch.inference_mode()
    def denoise(self, days: Conditioning, noise: NDArray) -> NDArray:
        """The vectors, (n, channels), to which some noise leads."""
        inputs = noise, days.channels(self.embeddings), vectors.used_by(self.timing, days)
        start, conditions, used = (torch.from_numpy(part).to(self._device) for part in inputs)
        generated = ddim(self._student, start, conditions, used, steps=1).cpu().numpy()
        return corrected(self.timing, self._corrections, days, generated)

    def schedule(self, days: Conditioning, noise: NDArray) -> tuple[NDArray, NDArray]:
        """Each stay's first slot, (n, MAX_STAYS), and the secondary places, (n, MAX_SECONDARIES, PLACE_WIDTH)."""
        generated = np.zeros_like(noise)
        rows = np.flatnonzero(~self.timing.is_settled(days))
        if len(rows):
            some = days.take(rows)
            noise = noise[rows]
            if self._prior and not some.is_usual.any():
                noise = self._prior.shape(noise, self.denoise(some, noise), some, self._points, self.embeddings)
            generated[rows] = self.denoise(some, noise)
        return vectors.decode(self.timing, days, generated)
