"""Membership inference: can an attacker who has the model tell the people it learnt from, from people like them?

The attacker knows each person's day, age, sex, status, home and workplace. Success is accuracy on balanced sets,
so 0.5 is chance.
"""

import numpy as np
import torch
from numpy.typing import NDArray
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedKFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

from worldmove_core.model.networks.calibration import corrected
from worldmove_core.model.networks.modules import Networks
from worldmove_core.model.networks.sampler import ddim
from worldmove_core.model.networks.vectors import used_by
from worldmove_core.model.training.examples import Examples

TRIES = 32  # days generated for each person, under their own conditions
ANGLES = (0.2, 0.5, 0.8, 1.1, 1.4)  # levels of noise at which the denoiser's error is read
MOST_DAYS = 3000


@torch.inference_mode()
def _evidence(networks: Networks, examples: Examples, rows: NDArray) -> NDArray:
    """For each day, the log of its distance to the nearest generated day, and of the teacher's errors on it."""
    embeddings = networks.embed(examples.features)
    known = examples.days.take(rows)
    days, conditions, used = map(
        torch.from_numpy,
        (
            examples.vectors(networks.timing, embeddings)[rows],
            known.channels(embeddings),
            used_by(networks.timing, known),
        ),
    )
    noises = torch.randn((TRIES, *days.shape), generator=torch.Generator().manual_seed(0)) * used
    tries = (ddim(networks.student, noise, conditions, used, 1).numpy() for noise in noises)
    final = (torch.from_numpy(corrected(networks.timing, networks.corrections.numpy(), known, some)) for some in tries)
    columns = [torch.stack([(some - days).square().sum(dim=1) for some in final]).amin(dim=0)]
    for angle in torch.tensor(ANGLES).reshape(-1, 1, 1):
        guesses = (
            networks.teacher(angle.cos() * days + angle.sin() * noise, angle, conditions) for noise in noises[:4]
        )
        errors = [
            ((guess - angle.cos() * noise + angle.sin() * days) * used).square().sum(dim=1)
            for guess, noise in zip(guesses, noises, strict=False)
        ]
        columns.append(torch.stack(errors).mean(dim=0))
    return (torch.stack(columns, dim=1) / used.sum(dim=1, keepdim=True) + 1e-9).log().numpy()


def attack(networks: Networks, members: Examples, others: Examples) -> dict[str, float]:
    """The cross-validated success of each attack, given days that were trained on and days that were not."""
    rng = np.random.default_rng(0)
    pools = [rng.permutation(np.flatnonzero(~networks.timing.is_settled(some.days))) for some in (members, others)]
    size = min(*map(len, pools), MOST_DAYS)
    evidence = np.vstack(
        [_evidence(networks, some, rows[:size]) for some, rows in zip((members, others), pools, strict=True)]
    )
    attackers = {
        "logistic regression": (LogisticRegression(), evidence),
        "SVM": (SVC(), evidence),
        "random forest": (RandomForestClassifier(min_samples_leaf=5, random_state=0), evidence),
        "nearest day": (DecisionTreeClassifier(max_depth=1), evidence[:, :1]),
    }
    folds = StratifiedKFold(5, shuffle=True, random_state=0)
    is_member = np.arange(2 * size) < size
    return {
        name: float(cross_val_score(make_pipeline(StandardScaler(), classifier), features, is_member, cv=folds).mean())
        for name, (classifier, features) in attackers.items()
    }
