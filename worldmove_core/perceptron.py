"""The small network that places jobs.

One function serves torch while fitting and numpy afterwards, so that a profile never waits for torch to load.
"""

from collections.abc import Mapping
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

type Weights = Mapping[str, Any]  # NumPy arrays or torch tensors, by the names of a state dict


def initial(name: str, sample: NDArray, widths: list[int], rng: np.random.Generator) -> dict[str, NDArray]:
    """Random weights for features like `sample`, (n, features), and layers of the given widths."""
    weights = {f"{name}.mean": sample.mean(axis=0), f"{name}.spread": sample.std(axis=0) + 1e-3}
    for layer, (before, after) in enumerate(pairwise([sample.shape[1], *widths])):
        gain = 0.1 if layer == len(widths) - 1 else 1.0
        weights[f"{name}.{layer}.weight"] = rng.normal(0, gain / np.sqrt(before), (before, after))
        weights[f"{name}.{layer}.bias"] = np.zeros(after)
    return {key: value.astype(np.float32) for key, value in weights.items()}


def forward(weights: Weights, name: str, features: Any) -> Any:
    """From (n, features) to (n, outputs)."""
    # Clipping keeps a place unlike any in the fit from getting a wild answer.
    hidden = ((features - weights[f"{name}.mean"]) / weights[f"{name}.spread"]).clip(-5, 5)
    layer = 0
    while f"{name}.{layer}.weight" in weights:
        hidden = (hidden.clip(min=0) if layer else hidden) @ weights[f"{name}.{layer}.weight"]
        hidden = hidden + weights[f"{name}.{layer}.bias"]
        layer += 1
    return hidden
