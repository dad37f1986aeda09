"""Meet a known number of trips a resident, on the very days that a run will hold."""

from collections.abc import Callable

import numpy as np

from worldmove_core.errors import InputError
from worldmove_core.model.participation import Participation, movable
from worldmove_core.run.settings import Settings
from worldmove_core.solving import TOLERANCE

_TRIALS = 60
_CLOSE_TRIALS = 8  # these must come within a third of the tolerance


def _conflict(settings: Settings, reached: float) -> InputError:
    assert settings.trips is not None
    shares = {"staying home": settings.stay_home, "commuting": settings.commute}
    given = " and ".join(f"{share:.0%} {name}" for name, share in shares.items() if share is not None)
    bound = "at least" if reached > settings.trips else "at most"
    return InputError(
        f"{settings.trips:g} trips a resident on a weekday conflict with {given or 'the days that the model knows'}: "
        f"residents can make {bound} {reached:.2g}. Whoever goes out makes two trips or more, and seldom over five."
    )


def meet(
    usual: Participation, settings: Settings, trial: Callable[[Participation, int], float]
) -> tuple[Participation, int]:
    """The rates, and the number of the trial, with which residents make the settings' trips on a weekday.

    Chains only bound the trips, since two stays in one cell may merge, so each trial corrects the next.
    """
    wanted = settings.trips
    assert wanted is not None
    yields = [0.95]  # trips made, for each that the rates foresee
    for number in range(_TRIALS):
        aim = wanted / np.mean(yields[-1 - number // 2 :])
        participation = usual.with_trips(aim, movable(settings.stay_home, settings.commute))
        reached = trial(participation, number)
        is_at_limit = abs(participation.trips / aim - 1) > TOLERANCE
        if abs(reached / wanted - 1) <= (TOLERANCE if number >= _CLOSE_TRIALS or is_at_limit else TOLERANCE / 3):
            return participation, number
        if is_at_limit and number:
            raise _conflict(settings, reached)
        yields.append(np.clip(reached / max(participation.trips, 1e-9), 0.6, 1.2))
    raise InputError(f"The run has too few synthetic people to make {wanted:g} trips each. Add people.")
