"""The collaborative noise prior (CoDiffMob, arXiv 2412.05000): noise that leans towards the commuting flows.

Secondary places are drawn from the flows by rule, inverted to noise with DDIM, and mixed with white noise.
"""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from worldmove_core.model.day import MAX_SECONDARIES
from worldmove_core.model.networks import vectors
from worldmove_core.model.networks.conditioning import Conditioning
from worldmove_core.model.networks.sampler import invert
from worldmove_core.model.networks.trained import Networks

INVERSION_STEPS = 8


class FlowPrior:
    """Shapes noise. `strength` is the share of a secondary place's variance that comes from the flows."""

    def __init__(self, od: pd.DataFrame, networks: Networks, strength: float) -> None:
        self.od = od
        self.networks = networks
        self.strength = strength
        self.cdf = np.r_[0, np.cumsum(od.commuters.to_numpy(), dtype=float)]

    def _follow(self, cells: NDArray, rng: np.random.Generator) -> NDArray:
        """A destination for each cell, in proportion to the flows that leave it."""
        first, end = (np.searchsorted(self.od.origin, cells, side=side) for side in ("left", "right"))
        draws = rng.uniform(self.cdf[first], self.cdf[end])
        rows = (np.searchsorted(self.cdf, draws, side="right") - 1).clip(max=len(self.od) - 1)
        return np.where(end > first, self.od.destination.to_numpy()[rows], cells)

    def shape(
        self,
        noise: NDArray,
        unshaped: NDArray,
        days: Conditioning,
        points: NDArray,
        embeddings: NDArray,
        rng: np.random.Generator,
    ) -> NDArray:
        """Noise, (n, channels), given the days that it yields `unshaped`, whose times and activities the rule keeps."""
        rows = np.arange(len(noise))
        cells = [days.home_cell, days.anchor_cell]
        for k in range(MAX_SECONDARIES):
            cells.append(self._follow(np.column_stack(cells)[rows, days.departure_of(k).clip(0, len(cells) - 1)], rng))
        timing = self.networks.timing
        visited = np.column_stack(cells[2:])
        starts, places = vectors.decode(timing, days, unshaped)
        ruled = vectors.encode(
            timing, days, starts, points[visited], embeddings[visited], vectors.activities_of(places)
        )
        teacher = self.networks.velocity("teacher")
        inverted = invert(teacher, ruled, days.channels(embeddings), vectors.used_by(timing, days), INVERSION_STEPS)
        mixed = np.float32(self.strength**0.5) * inverted + np.float32((1 - self.strength) ** 0.5) * noise
        return np.hstack([noise[:, : timing.width], mixed[:, timing.width :]])
