"""Where the networks are trained, and in what precision."""

import torch


def gpu_or_cpu() -> str:
    """The device's name. A GPU too old for this build of torch counts as available, and fails only when it is used."""
    try:
        if torch.cuda.is_available() and (probe := torch.ones(1, 1, device="cuda")).matmul(probe).item():
            return "cuda"
    except RuntimeError:
        pass
    return "cpu"


def quick_precision(device: str) -> torch.dtype:
    """bfloat16 on processors that have instructions for it, where it is about three times as fast."""
    abilities = torch.cpu.get_capabilities() if device == "cpu" else {}
    return torch.bfloat16 if abilities.get("avx512_bf16") or abilities.get("amx_bf16") else torch.float32
