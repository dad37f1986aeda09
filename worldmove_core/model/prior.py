"""The collaborative noise prior (CoDiffMob, arXiv 2412.05000): noise that leans towards the commuting flows.

Errands are drawn from the flows by rule, inverted to noise with DDIM, and mixed with white noise.
"""

import numpy as np
import pandas as pd
import torch
from numpy.typing import NDArray

from worldmove_core.model import day
from worldmove_core.model.diffusion import Denoiser, invert
from worldmove_core.model.landscape import Landscape

INVERSION_STEPS = 8


class FlowPrior:
    """Shapes noise. `strength` is the share of an errand's variance that comes from the flows."""

    def __init__(self, od: pd.DataFrame, teacher: Denoiser, strength: float, rng: np.random.Generator) -> None:
        self.od, self.teacher, self.strength, self.rng = od, teacher, strength, rng
        self.ladder = np.r_[0, np.cumsum(od.commuters.to_numpy(), dtype=float)]

    def _follow(self, cells: NDArray) -> NDArray:
        """A destination for each cell, in proportion to the flows that leave it."""
        first, end = (np.searchsorted(self.od.origin, cells, side=side) for side in ("left", "right"))
        marks = self.ladder[first] + self.rng.random(len(cells)) * (self.ladder[end] - self.ladder[first])
        rows = (np.searchsorted(self.ladder, marks, side="right") - 1).clip(max=len(self.od) - 1)
        return np.where(end > first, self.od.destination.to_numpy()[rows], cells)

    def shape(
        self, noise: NDArray, vectors: NDArray, setting: day.Setting, landscape: Landscape, embeddings: NDArray
    ) -> NDArray:
        """Noise, (n, WIDTH), given the days that it yields unshaped, whose times and purposes the rule keeps."""
        rows, cells = np.arange(len(noise)), [setting.home_cell, setting.anchor_cell]
        for errand in range(day.MAX_ERRANDS):
            cells.append(
                self._follow(np.column_stack(cells)[rows, setting.departure_of(errand).clip(0, len(cells) - 1)])
            )
        visited, purposes = np.column_stack(cells[2:]), day.errands_of(vectors)[..., day.PURPOSE].argmax(axis=-1)
        ruled = day.encode(
            setting, day.starts_of(vectors, setting.tokens), landscape.points[visited], embeddings[visited], purposes
        )
        days, conditions, used = map(torch.from_numpy, (ruled, setting.conditions(embeddings), setting.used))
        with torch.inference_mode():
            inverted = invert(self.teacher, days, conditions, used, INVERSION_STEPS).numpy()
        mixed = np.float32(self.strength**0.5) * inverted + np.float32((1 - self.strength) ** 0.5) * noise
        return np.hstack([noise[:, : day.SLOTS], mixed[:, day.SLOTS :]])
