"""The layers from which the networks are built, as torch.nn.functional names them.

Each network is one function of its weights and a backend. Training gives it torch, and generation NumPy, which spares a
run the seconds that torch takes to load.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from worldmove_core.perceptron import Weights

_EPSILON = 1e-5  # torch's


class Backend(NamedTuple):
    """An array library, and its layers."""

    xp: Any
    linear: Callable[..., Any]
    silu: Callable[..., Any]
    layer_norm: Callable[..., Any]
    batch_norm: Callable[..., Any]

    def dense(self, weights: Weights, name: str, inputs: Any) -> Any:
        """The linear layer of a name."""
        return self.linear(inputs, weights[f"{name}.weight"], weights[f"{name}.bias"])


# These work in place on their own results, since allocating takes as long as the arithmetic.
def _linear(inputs: NDArray, weight: NDArray, bias: NDArray) -> NDArray:
    outputs = inputs @ weight.T
    outputs += bias
    return outputs


def _silu(inputs: NDArray) -> NDArray:
    outputs = -inputs
    with np.errstate(over="ignore"):  # an infinite divisor gives the right limit, 0
        np.exp(outputs, out=outputs)
    outputs += 1
    return np.divide(inputs, outputs, out=outputs)


def _layer_norm(inputs: NDArray, shape: tuple[int], weight: NDArray, bias: NDArray) -> NDArray:
    outputs = inputs - inputs @ np.full((*shape, 1), 1 / shape[0], inputs.dtype)
    outputs *= (np.vecdot(outputs, outputs)[:, None] / shape[0] + _EPSILON) ** -0.5
    outputs *= weight
    outputs += bias
    return outputs


def _batch_norm(inputs: NDArray, mean: NDArray, variance: NDArray) -> NDArray:
    return (inputs - mean) / np.sqrt(variance + _EPSILON)


NUMPY = Backend(np, _linear, _silu, _layer_norm, _batch_norm)


def torch_backend() -> Backend:
    """That of torch, which this loads."""
    import torch
    from torch.nn import functional

    return Backend(torch, functional.linear, functional.silu, functional.layer_norm, functional.batch_norm)


def part(weights: Weights, name: str) -> dict[str, Any]:
    """The weights of one network among several."""
    return {key.removeprefix(f"{name}."): value for key, value in weights.items() if key.startswith(f"{name}.")}
