"""What a user can choose about a run, and the limits."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from numbers import Integral, Real
from types import NoneType

from worldmove_core.errors import InputError
from worldmove_core.model.day import MODES

DEFAULT_SHARE = 0.01  # of residents
DEFAULT_RANGE = (1_000, 100_000)  # people: enough to read a town's flows, few enough to wait for a megacity's
SHARES_OFF = 0.015  # how far rounding may take the sum of some shares from the whole
MAX_DAYS = 366
MAX_PERSON_DAYS = 100_000_000  # about 2 GB on disk


@dataclass(frozen=True)
class Settings:
    """The size and seed of a run, and the figures that it must meet; None takes the area's default."""

    people: int | None = None
    days: int = 7
    seed: int = 0
    stay_home: float | None = None
    commute: float | None = None
    mode_shares: Mapping[str, float] | None = field(default=None, hash=False)  # of trips, for some or all modes
    mean_commute_km: float | None = None  # in a straight line, of the residents who have a workplace
    trips: float | None = None  # by a resident on a weekday, counting those who stay home

    def __post_init__(self) -> None:
        limits = {"days": (1, MAX_DAYS), "seed": (0, 2**63 - 1), "people": (1, MAX_PERSON_DAYS)}
        for name, (least, most) in limits.items():
            if (value := getattr(self, name)) is None and name == "people":
                continue
            if not isinstance(value, Integral) or not least <= int(value) <= most:
                raise InputError(
                    f"The value of {name} must be a whole number from {least} to {most:,}, not {str(value)[:20]}."
                )
            object.__setattr__(self, name, int(value))
        if (self.people or 0) * self.days > MAX_PERSON_DAYS:
            raise InputError(f"People times days is above the limit of {MAX_PERSON_DAYS:,}.")
        for name, share in (("staying home", self.stay_home), ("commuting", self.commute)):
            if share is not None and not (isinstance(share, Real) and 0 <= share <= 1):
                raise InputError(f"The share {name} must lie between 0 and 1, not {str(share)[:20]}.")
        for name, figure, top in (
            ("mean commute in km", self.mean_commute_km, 200),
            ("number of trips", self.trips, 20),
        ):
            if figure is not None and not (isinstance(figure, Real) and 0 < figure <= top):
                raise InputError(f"The {name} must be above 0 and at most {top}, not {str(figure)[:20]}.")
        for name in ("stay_home", "commute", "mean_commute_km", "trips"):  # NumPy's numbers would not go into JSON
            if type(value := getattr(self, name)) not in (int, float, NoneType):
                object.__setattr__(self, name, float(value))
        if (self.stay_home or 0) + (self.commute or 0) > 1 + 1e-9:
            raise InputError(
                f"The shares staying home ({self.stay_home:g}) and commuting ({self.commute:g}) add up to over 1."
            )
        object.__setattr__(self, "mode_shares", _checked(self.mode_shares) if self.mode_shares else None)


def _checked(given: Mapping[str, float]) -> dict[str, float]:
    if not isinstance(given, Mapping):
        raise InputError('Mode shares are given by name, as in {"walk": 0.3}.')
    shares = {str(mode).strip().lower(): share for mode, share in given.items()}
    for mode, share in shares.items():
        if mode not in MODES:
            raise InputError(f"There is no mode {mode[:20]!r}. The modes are {', '.join(MODES)}.")
        if not (isinstance(share, Real) and 0 <= share <= 1):
            raise InputError(f"The share of {mode} must lie between 0 and 1, not {str(share)[:20]}.")
    total = sum(shares.values())
    is_whole = len(shares) == len(MODES)
    if total > 1 + SHARES_OFF or (is_whole and total < 1 - SHARES_OFF):
        raise InputError(f"The mode shares add up to {total:.0%}. They must make {'' if is_whole else 'at most '}100%.")
    return {mode: float(shares[mode]) for mode in MODES if mode in shares}


def default_people(residents: float) -> int:
    """One resident in a hundred, within `DEFAULT_RANGE`, and never more people than there are residents."""
    least, most = DEFAULT_RANGE
    return max(round(min(max(residents * DEFAULT_SHARE, least), most, residents)), 1)
