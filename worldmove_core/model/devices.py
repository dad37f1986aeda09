"""Whether there is a GPU to use."""

import torch


def gpu_or_cpu() -> str:
    """The device's name. A GPU too old for this build of torch counts as available, and fails only when it is used."""
    try:
        if torch.cuda.is_available() and (probe := torch.ones(1, 1, device="cuda")).matmul(probe).item():
            return "cuda"
    except RuntimeError:
        pass
    return "cpu"
