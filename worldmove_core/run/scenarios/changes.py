"""What a scenario changes, and what each change assumes."""

from collections.abc import Iterable
from dataclasses import dataclass
from numbers import Real
from typing import Any, NamedTuple

from worldmove_core.errors import InputError
from worldmove_core.places.boundary import MAX_LATITUDE, Boundary

MAX_SITES = 20  # of each kind
MAX_COUNT = 10_000_000
_STOPS = "Stops on the way are made from home, and breaks during the day are spent there."


class Site(NamedTuple):
    """A point in degrees, with its new residents or jobs."""

    lon: float
    lat: float
    count: int  # type: ignore[assignment]

    def __str__(self) -> str:
        return f"{self.lon:g},{self.lat:g}"


type Sites = tuple[float, float, float] | Iterable[tuple[float, float, float]]


def sites_of(given: Sites | None, kind: str) -> tuple[Site, ...]:
    """One (lon, lat, count) or several, checked."""
    wrong = InputError(f"New {kind} are given as longitude, latitude and a number, as in 36.82,-1.29,50000.")
    try:
        rows: list[Any] = [] if given is None else list(given)
        rows = [rows] if rows and isinstance(rows[0], Real) else rows
        numbers = [(float(lon), float(lat), float(count)) for lon, lat, count in rows]
    except TypeError, ValueError:
        raise wrong from None
    if len(numbers) > MAX_SITES:
        raise InputError(f"A scenario has at most {MAX_SITES} sites of new {kind}.")
    for lon, lat, count in numbers:
        if not (abs(lon) <= 360 and abs(lat) <= MAX_LATITUDE):
            raise wrong
        if not (1 <= count <= MAX_COUNT and count.is_integer()):
            raise InputError(f"New {kind} must be a whole number from 1 to {MAX_COUNT:,}, not {count:g}.")
    return tuple(Site(lon, lat, int(count)) for lon, lat, count in numbers)


@dataclass(frozen=True)
class Changes:
    """They apply from the last to the first, so that new residents may take new jobs, and then work from home."""

    work_from_home: float = 0.0  # a share of workdays
    close_schools: bool = False
    close_zone: Boundary | None = None
    add_jobs: tuple[Site, ...] = ()
    add_homes: tuple[Site, ...] = ()

    def __post_init__(self) -> None:
        share = self.work_from_home
        if not (isinstance(share, Real) and 0 <= float(share) <= 1):
            raise InputError(f"The share of workdays at home must lie between 0 and 1, not {str(share)[:20]}.")
        object.__setattr__(self, "work_from_home", float(share))

    def __bool__(self) -> bool:
        return any(vars(self).values())

    def __str__(self) -> str:
        parts = [
            *[f"{100 * self.work_from_home:g}% of workdays at home"] * bool(self.work_from_home),
            *["schools closed"] * self.close_schools,
            *["a zone closed to visitors"] * bool(self.close_zone),
            *(f"{site.count:,} new jobs at {site}" for site in self.add_jobs),
            *(f"homes for {site.count:,} people at {site}" for site in self.add_homes),
        ]
        return "; ".join(parts).capitalize()

    def recorded(self) -> dict[str, Any]:
        """JSON values. The zone's cells are marked in the table of cells."""
        sites = {name: [site._asdict() for site in getattr(self, name)] for name in ("add_jobs", "add_homes")}
        return vars(self) | sites | {"close_zone": self.close_zone and self.close_zone.source}

    @property
    def assumptions(self) -> list[str]:
        """A few sentences for each change."""
        sentences = {
            "work_from_home": f"Every worker spends that share of their workdays at home, whatever their job. {_STOPS} "
            "The time saved makes no new trips.",
            "close_schools": f"Pupils and college students stay home for their lessons. {_STOPS} Teachers and parents "
            "go on as before.",
            "close_zone": "The cells whose centres lie in the zone are closed to all who live outside it. Its workers "
            "and students stay home, and other visits go elsewhere, about as far. Trips may still pass through.",
            "add_jobs": "New jobs are taken by people who already work, as a gravity model draws them, so other "
            "places lose as many. They keep their hours. The jobs attract no customers.",
            "add_homes": "New residents are extra people, who copy the weeks, workplaces and schools of their nearest "
            "neighbours. Jobs grow where they go to work.",
        }
        shared = "A changed tour may change its mode. Everyone else's days stay exactly as they were."
        return [*(sentence for name, sentence in sentences.items() if getattr(self, name)), shared]
