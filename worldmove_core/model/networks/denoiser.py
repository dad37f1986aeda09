"""The denoiser: a residual perceptron over the whole day.

A noisy day is `cos(angle) * day + sin(angle) * noise`. The network predicts its velocity along that arc (Salimans and
Ho 2022), from which the clean day follows.
"""

from itertools import count, takewhile
from typing import Any

from worldmove_core.model.networks.backends import Backend
from worldmove_core.perceptron import Weights

_FREQUENCIES = (1.0, 2.0, 4.0, 8.0, 16.0)
CLOCK = 2 * len(_FREQUENCIES)  # the last of the inputs, which follow the day and its conditions


def blocks_of(weights: Weights) -> list[str]:
    """The names of its residual blocks."""
    return list(takewhile(lambda block: f"{block}.0.weight" in weights, map("blocks.{}".format, count())))


def velocity(weights: Weights, backend: Backend, noisy: Any, angle: Any, conditions: Any) -> Any:
    """That of noisy days, both (n, channels), at one angle or at (n, 1), and under conditions, (n, CONDITIONS)."""
    xp = backend.xp
    phase = angle * xp.asarray([_FREQUENCIES], dtype=noisy.dtype, device=noisy.device)
    clock = xp.broadcast_to(xp.concatenate([xp.sin(phase), xp.cos(phase)], axis=1), (len(noisy), CLOCK))
    hidden = backend.dense(weights, "enter", xp.concatenate([noisy, conditions, clock], axis=1))
    for block in blocks_of(weights):
        inner = backend.layer_norm(hidden, hidden.shape[1:], weights[f"{block}.0.weight"], weights[f"{block}.0.bias"])
        inner = backend.silu(backend.dense(weights, f"{block}.1", inner))
        hidden = hidden + backend.dense(weights, f"{block}.3", inner)
    return backend.dense(weights, "leave", hidden)
