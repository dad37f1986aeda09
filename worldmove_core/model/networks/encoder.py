"""The location encoder: a cell's 38 features to 8 numbers (WorldMove, equation 1)."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from worldmove_core.model.networks.backends import Backend
from worldmove_core.perceptron import Weights

FEATURES = 38
POPULATION = 0
POIS = slice(1, 35)
POPULARITY = 35
COORDINATES = slice(36, 38)


def scaled(features: NDArray) -> NDArray:
    """Counts on a log scale, POIs as shares, which are all zero where none is known, and the rest from -2 to 2."""
    pois = features[:, POIS]
    shares = pois / pois.sum(axis=1, keepdims=True).clip(min=1e-6)
    people = (np.log(features[:, [POPULATION]] + 30) - 7) / 1.5
    return np.hstack([people, shares, 4 * features[:, POPULARITY:] - 2])


def encode(weights: Weights, backend: Backend, inputs: Any, **training: bool) -> Any:
    """`scaled` features, (n, 38), as embeddings of zero mean and unit spread, (n, 8)."""
    hidden = backend.dense(weights, "encode.2", backend.silu(backend.dense(weights, "encode.0", inputs)))
    return backend.batch_norm(hidden, weights["encode.3.running_mean"], weights["encode.3.running_var"], **training)
