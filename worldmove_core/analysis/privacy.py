"""Membership inference: can an attacker who has the model tell the people it learnt from, from people like them?

The attacker knows each person's day, age, sex, status, home and workplace. Success is accuracy on balanced sets,
so 0.5 is chance.
"""

import math

import numpy as np
from numpy.typing import NDArray
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedKFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

from worldmove_core.model.networks.calibration import corrected
from worldmove_core.model.networks.sampler import ddim
from worldmove_core.model.networks.trained import Networks
from worldmove_core.model.networks.vectors import used_by
from worldmove_core.model.training.examples import Examples

TRIES = 32  # days generated for each person, under their own conditions
ANGLES = (0.2, 0.5, 0.8, 1.1, 1.4)  # levels of noise at which the denoiser's error is read
MOST_DAYS = 3000


def _evidence(networks: Networks, examples: Examples, rows: NDArray) -> NDArray:
    """For each day, the log of its distance to the nearest generated day, and of the teacher's errors on it."""
    embeddings = networks.embed(examples.features)
    known = examples.days.take(rows)
    days = examples.vectors(networks.timing, embeddings)[rows]
    conditions = known.channels(embeddings)
    used = used_by(networks.timing, known)
    student, teacher = networks.velocity("student"), networks.velocity("teacher")
    noises = np.random.default_rng(0).standard_normal((TRIES, *days.shape), np.float32) * used
    tries = (
        corrected(networks.timing, networks.corrections, known, ddim(student, z, conditions, used, 1)) for z in noises
    )
    columns = [np.min([((some - days) ** 2).sum(axis=1) for some in tries], axis=0)]
    for angle in ANGLES:
        cos, sin = math.cos(angle), math.sin(angle)
        errors = (teacher(cos * days + sin * z, angle, conditions) - (cos * z - sin * days) for z in noises[:4])
        columns.append(np.mean([((error * used) ** 2).sum(axis=1) for error in errors], axis=0))
    return np.log(np.column_stack(columns) / used.sum(axis=1, keepdims=True) + 1e-9)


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
