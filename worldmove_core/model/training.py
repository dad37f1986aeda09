"""Fit the networks: the autoencoder, then the denoiser, then a copy of it distilled to a single step."""

from collections.abc import Callable
from dataclasses import astuple, dataclass, fields, replace

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from worldmove_core.errors import InputError
from worldmove_core.model import day
from worldmove_core.model.devices import gpu_or_cpu
from worldmove_core.model.diffusion import Denoiser, ddim, quick_precision
from worldmove_core.model.encoder import Autoencoder
from worldmove_core.progress import Progress, silent

TEACHER_STEPS = 48
CONDITION_NOISE = 0.15  # blurs a respondent's home and workplace, so that their day cannot be looked up by them
_PAIR_REUSE = 16  # times that the student sees each of the teacher's samples


@dataclass(frozen=True)
class Examples:
    """Real days. Cells are rows of `features`; see `day.encode` for the other arrays."""

    setting: day.Setting
    starts: NDArray
    points: NDArray
    cells: NDArray
    purposes: NDArray
    weight: NDArray
    features: NDArray  # (cells, 38)


def joined(parts: list[Examples], more_features: list[NDArray]) -> Examples:
    """Examples of several areas as one set, with further cells for the autoencoder alone."""
    offsets = np.cumsum([0, *(len(part.features) for part in parts)])
    settings = [
        replace(part.setting, home_cell=part.setting.home_cell + at, anchor_cell=part.setting.anchor_cell + at)
        for part, at in zip(parts, offsets, strict=False)
    ]
    parts = [replace(part, cells=part.cells + at) for part, at in zip(parts, offsets, strict=False)]
    arrays = {f.name: np.concatenate([getattr(part, f.name) for part in parts]) for f in fields(Examples)[1:]}
    arrays["features"] = np.concatenate([arrays["features"], *more_features])
    return Examples(day.Setting(*map(np.concatenate, zip(*map(astuple, settings), strict=True))), **arrays)


@dataclass(frozen=True)
class Recipe:
    """Sizes of the networks as (width, depth), and how long each is trained."""

    teacher: tuple[int, int] = (256, 3)
    student: tuple[int, int] = (192, 2)
    steps: int = 12_000
    batch: int = 512
    seed: int = 0
    rate: float = 3e-3
    embedding: bool = True  # False gives every cell the same embedding, to measure what it adds

    def __post_init__(self) -> None:
        if min(self.steps, self.batch, self.seed + 1) < 1:
            raise InputError("Steps and batch must be at least 1, and the seed at least 0.")


class Networks(nn.Module):
    """The three networks of a model. Generation uses the autoencoder and the student."""

    def __init__(self, teacher: tuple[int, int], student: tuple[int, int]) -> None:
        super().__init__()
        self.autoencoder, self.teacher, self.student = Autoencoder(), Denoiser(*teacher), Denoiser(*student)

    @torch.no_grad()
    def embed(self, features: NDArray) -> NDArray:
        """Embeddings, (cells, 8), of features, (cells, 38)."""
        return self.autoencoder(torch.tensor(features, device=self.student.leave.weight.device)).cpu().numpy()


def _descend(
    network: nn.Module, loss: Callable[[int], Tensor], steps: int, rate: float, stage: str, progress: Progress
) -> None:
    optimiser = torch.optim.AdamW(network.parameters(), betas=(0.9, 0.98), weight_decay=0.02, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, rate, steps + 2, pct_start=0.03, cycle_momentum=False)
    quick = isinstance(network, Denoiser) and quick_precision(network.leave.weight.device.type) == torch.bfloat16
    network.train()
    for step in range(steps):
        optimiser.zero_grad()
        with torch.autocast("cpu", enabled=quick):
            error = loss(step)
        error.backward()
        nn.utils.clip_grad_norm_(network.parameters(), 1.0)
        optimiser.step()
        schedule.step()
        if step % 50 == 0:
            progress(stage, step / steps)
    network.eval()


class _Batches:
    """Examples drawn by weight, each mirrored half of the time, with noise on its continuous conditions."""

    def __init__(self, examples: Examples, embeddings: NDArray, device: torch.device) -> None:
        setting = examples.setting
        vectors = day.encode(setting, examples.starts, examples.points, embeddings[examples.cells], examples.purposes)
        self.table = torch.tensor(np.hstack([vectors, setting.conditions(embeddings), setting.used]), device=device)
        self.ladder = torch.tensor(np.cumsum(examples.weight / examples.weight.sum(), dtype=float), device=device)
        sideways, blur = np.zeros((2, self.table.shape[1]), np.float32)
        end = day.WIDTH + day.CONDITIONS
        sideways[day.SLOTS + day.HEADING.stop - 1 : day.WIDTH : day.ERRAND_WIDTH] = sideways[end - 1] = 1
        blur[end - 7 - 2 * day.EMBEDDING : end] = CONDITION_NOISE
        # The commute's length places errands near work, so it stays sharp. A survey is known by its level, so that
        # blurs.
        blur[end - 7], blur[end - 3] = 0.02, 0.4
        self.sideways, self.blur = torch.tensor(sideways, device=device), torch.tensor(blur, device=device)

    def draw(self, n: int) -> list[Tensor]:
        """Days, conditions and the channels in use."""
        marks = torch.rand(n, dtype=torch.float64, device=self.table.device)
        rows = self.table[torch.searchsorted(self.ladder, marks).clamp(max=len(self.table) - 1)]
        rows = rows * (1 - 2 * self.sideways * (torch.rand_like(rows[:, :1]) < 0.5)) + self.blur * torch.randn_like(
            rows
        )
        return list(rows.split([day.WIDTH, day.CONDITIONS, day.WIDTH], dim=1))


def _distil(networks: Networks, batches: _Batches, recipe: Recipe, progress: Progress) -> None:
    """Teach the student to reach in one step the day that the teacher reaches from the same noise."""
    pool: list[Tensor] = []
    refresh = 16 * _PAIR_REUSE

    def loss(step: int) -> Tensor:
        if step % refresh == 0:
            _, conditions, used = batches.draw(recipe.batch * refresh // _PAIR_REUSE)
            noise = torch.randn_like(used)
            with torch.no_grad():
                days = ddim(networks.teacher, noise, conditions, used, TEACHER_STEPS)
            pool[:] = noise, conditions, used, days
        rows = torch.randint(len(pool[0]), (recipe.batch,), device=pool[0].device)
        noise, conditions, used, days = (part[rows] for part in pool)
        # An absolute error keeps steps in time sharp, where a squared one would smear them.
        return nn.functional.smooth_l1_loss(ddim(networks.student, noise, conditions, used, 1), days, beta=0.1)

    _descend(networks.student, loss, recipe.steps, recipe.rate, "Distilling", progress)


def fit_networks(examples: Examples, recipe: Recipe, progress: Progress = silent) -> Networks:
    """Networks trained from scratch, on a GPU if there is one, and returned on the CPU."""
    device = torch.device(gpu_or_cpu())
    torch.manual_seed(recipe.seed)
    torch.set_float32_matmul_precision("high" if device.type == "cuda" else "highest")
    networks = Networks(recipe.teacher, recipe.student).to(device)
    features = torch.tensor(examples.features, device=device)

    def encoder_loss(_: int) -> Tensor:
        return networks.autoencoder.loss(features[torch.randint(len(features), (512,), device=device)])

    _descend(
        networks.autoencoder, encoder_loss, min(recipe.steps, 2000), recipe.rate, "Training the autoencoder", progress
    )
    if not recipe.embedding:
        nn.init.constant_(networks.autoencoder.get_buffer("encode.3.running_var"), torch.inf)
    return fit_denoisers(networks, examples, recipe, progress)


def fit_denoisers(
    networks: Networks, examples: Examples, recipe: Recipe, progress: Progress = silent, distil: Recipe | None = None
) -> Networks:
    """Train the teacher on from where it stands, and distil it, by the same recipe or by `distil`."""
    batches = _Batches(examples, networks.embed(examples.features), networks.student.leave.weight.device)

    def teacher_loss(_: int) -> Tensor:
        return networks.teacher.loss(*batches.draw(recipe.batch))

    _descend(networks.teacher, teacher_loss, recipe.steps, recipe.rate, "Training the denoiser", progress)
    _distil(networks, batches, distil or recipe, progress)
    return networks.cpu()
