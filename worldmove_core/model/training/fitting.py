"""Fit the networks: the autoencoder, then the denoiser, then a copy of it distilled to a single step."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn

from worldmove_core.errors import InputError
from worldmove_core.model.networks import encoder, vectors
from worldmove_core.model.networks.calibration import fit_corrections
from worldmove_core.model.networks.conditioning import CHANNELS, CONDITIONS
from worldmove_core.model.networks.sampler import CACHED_DAYS, ddim, ddim_batches
from worldmove_core.model.networks.timing import TripTimes
from worldmove_core.model.networks.trained import Networks
from worldmove_core.model.training.devices import gpu_or_cpu, quick_precision
from worldmove_core.model.training.examples import Examples
from worldmove_core.model.training.modules import Denoiser, Trainable
from worldmove_core.progress import Progress, silent

TEACHER_STEPS = 64
# Noise on conditions blurs a respondent's home and workplace, so that their day cannot be looked up by them. The
# commute's length places secondary activities near work, so it stays sharp. A survey is known by its trips.
_PLACED = ("home_embedding", "anchor_embedding", "way_to_centre", "radius", "density", "inward_along", "inward_across")
CONDITION_NOISE = dict.fromkeys(_PLACED, 0.15) | {"commute": 0.02, "trips": 0.4}
_CALIBRATION_DAYS = 200_000
_PAIR_REUSE = 16  # times that the student sees each of the teacher's samples


@dataclass(frozen=True)
class TrainingConfig:
    """Sizes of the networks as (width, depth), and how long each is trained."""

    teacher: tuple[int, int] = (256, 3)
    student: tuple[int, int] = (128, 2)
    steps: int = 12_000
    batch: int = 512
    seed: int = 0
    rate: float = 3e-3
    embedding: bool = True  # False gives every cell the same embedding, to measure what it adds

    def __post_init__(self) -> None:
        if min(self.steps, self.batch, self.seed + 1) < 1:
            raise InputError("Steps and batch must be at least 1, and the seed at least 0.")


def _training_loop(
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

    def __init__(self, examples: Examples, networks: Trainable) -> None:
        embeddings = networks.trained().embed(examples.features)
        device = networks.student.leave.weight.device
        self.timing = networks.timing
        weight = examples.weight * ~self.timing.is_settled(examples.days)
        self.days = torch.tensor(examples.vectors(self.timing, embeddings), device=device)
        self.conditions = torch.tensor(examples.days.channels(embeddings), device=device)
        self.used = torch.tensor(vectors.used_by(self.timing, examples.days), device=device)
        self.cdf = torch.tensor(np.cumsum(weight / weight.sum(), dtype=float), device=device)
        self.noise = torch.zeros(CONDITIONS, device=device)
        for name, deviation in CONDITION_NOISE.items():
            self.noise[CHANNELS[name]] = deviation
        self.noisy = self.noise.nonzero()[:, 0]

    def rows(self, n: int) -> Tensor:
        """Some examples' numbers."""
        uniform = torch.rand(n, dtype=torch.float64, device=self.cdf.device)
        return torch.searchsorted(self.cdf, uniform).clamp(max=len(self.cdf) - 1)

    def draw(self, n: int) -> list[Tensor]:
        """Days, conditions and the channels in use."""
        rows = self.rows(n)
        days = self.days[rows]
        conditions = self.conditions[rows]
        mirror = torch.randn_like(days[:, :1]).sign()
        days[:, self.timing.width + vectors.ACROSS :: vectors.PLACE_WIDTH] *= mirror
        conditions[:, CHANNELS["inward_across"]] *= mirror
        conditions[:, self.noisy] += self.noise[self.noisy] * torch.randn_like(conditions[:, self.noisy])
        return [days, conditions, self.used[rows].float()]


@torch.no_grad()
def _sampled(denoiser: Denoiser, noise: Tensor, conditions: Tensor, used: Tensor, steps: int) -> Tensor:
    size = len(noise) if noise.is_cuda else CACHED_DAYS
    return torch.cat(ddim_batches(denoiser, noise, conditions, used, steps, size))


def _distil(networks: Trainable, batches: _Batches, config: TrainingConfig, progress: Progress) -> None:
    """Teach the student to reach in one step the day that the teacher reaches from the same noise."""
    pool: list[Tensor] = []
    refresh = 16 * _PAIR_REUSE

    def loss(step: int) -> Tensor:
        if step % refresh == 0:
            pairs = math.ceil(config.batch * min(refresh, config.steps - step) / _PAIR_REUSE)
            _, conditions, used = batches.draw(pairs)
            noise = torch.randn_like(used)
            days = _sampled(networks.teacher, noise, conditions, used, TEACHER_STEPS)
            pool[:] = noise, conditions, used, days
        rows = torch.randint(len(pool[0]), (config.batch,), device=pool[0].device)
        noise, conditions, used, days = (part[rows] for part in pool)
        # An absolute error keeps peaks in time sharp, where a squared one would smear them.
        return nn.functional.smooth_l1_loss(ddim(networks.student, noise, conditions, used, 1), days, beta=0.1)

    _training_loop(networks.student, loss, config.steps, config.rate, "Distilling", progress)


def _calibrate(networks: Trainable, batches: _Batches, examples: Examples) -> None:
    rows = batches.rows(min(_CALIBRATION_DAYS, 20 * len(batches.cdf)))
    real = batches.days[rows]
    generated = _sampled(networks.student, torch.randn_like(real), batches.conditions[rows], batches.used[rows], 1)
    source, *sides = (part.cpu().numpy() for part in (rows, real, generated))
    fitted = fit_corrections(networks.timing, examples.days.take(source), sides[0], sides[1], source)
    networks.corrections.copy_(torch.from_numpy(fitted))


def fit_networks(examples: Examples, config: TrainingConfig, progress: Progress = silent) -> Networks:
    """Networks trained from scratch, on a GPU if there is one."""
    device = torch.device(gpu_or_cpu())
    torch.manual_seed(config.seed)
    torch.set_float32_matmul_precision("high" if device.type == "cuda" else "highest")
    networks = Trainable(config.teacher, config.student, TripTimes()).to(device)
    features = torch.tensor(encoder.scaled(examples.features), device=device)

    def encoder_loss(_: int) -> Tensor:
        return networks.autoencoder.loss(features[torch.randint(len(features), (512,), device=device)])

    _training_loop(
        networks.autoencoder, encoder_loss, min(config.steps, 2000), config.rate, "Training the autoencoder", progress
    )
    if not config.embedding:
        nn.init.constant_(networks.autoencoder.get_buffer("encode.3.running_var"), torch.inf)
    return _fit_denoisers(networks, examples, config, config, progress)


def fit_denoisers(
    networks: Networks,
    examples: Examples,
    config: TrainingConfig,
    progress: Progress = silent,
    distil: TrainingConfig | None = None,
) -> Networks:
    """A copy whose teacher is trained on from where it stands, and distilled by the same configuration or `distil`."""
    return _fit_denoisers(Trainable.of(networks), examples, config, distil or config, progress)


def _fit_denoisers(
    networks: Trainable, examples: Examples, config: TrainingConfig, distil: TrainingConfig, progress: Progress
) -> Networks:
    batches = _Batches(examples, networks)

    def teacher_loss(_: int) -> Tensor:
        return networks.teacher.loss(*batches.draw(config.batch))

    _training_loop(networks.teacher, teacher_loss, config.steps, config.rate, "Training the denoiser", progress)
    _distil(networks, batches, distil, progress)
    _calibrate(networks, batches, examples)
    return networks.trained()
