"""What a visitor asks the portal to generate."""

from dataclasses import dataclass, replace
from functools import lru_cache

from worldmove_core.errors import InputError
from worldmove_core.places.boundary import Boundary
from worldmove_core.places.grid import GridKind
from worldmove_core.places.search import choose
from worldmove_core.portal import uploads
from worldmove_core.progress import Progress
from worldmove_core.run.api import make_profile, populate
from worldmove_core.run.folder import Run
from worldmove_core.run.settings import Settings

DEFAULT_PEOPLE = 10_000
# One visitor must not hold a shared server for long; the command line goes much further.
MAX_PEOPLE = 200_000
MAX_DAYS = 28
MAX_PERSON_DAYS = 1_400_000


@lru_cache(maxsize=32)
def boundary_of(city: str, area: str) -> Boundary:
    """The boundary of an upload's token, or else of a city's name or id."""
    return Boundary.of_file(uploads.path_of(area)) if area else Boundary.of_city(choose(city)[0])


def expected_seconds(cells: int, person_days: int = DEFAULT_PEOPLE * 7) -> float:
    """Roughly how long a run takes on two cores, from the timings in docs/benchmarks.md."""
    return 0.3 + cells * 2.5e-4 + person_days * 1e-5


@dataclass(frozen=True)
class Order:
    """A place, its inputs as upload tokens, and settings. Equal orders share one job."""

    city: str = ""
    area: str = ""
    grid: GridKind = "square"
    population: str = ""
    settings: Settings = Settings()

    def __post_init__(self) -> None:
        people, days = self.settings.people or DEFAULT_PEOPLE, self.settings.days
        if people > MAX_PEOPLE or days > MAX_DAYS or people * days > MAX_PERSON_DAYS:
            raise InputError(
                f"The portal generates at most {MAX_PEOPLE:,} people, {MAX_DAYS} days and {MAX_PERSON_DAYS:,} "
                "person-days. The command line has no such limits."
            )

    def fulfil(self, progress: Progress) -> Run:
        """Make the run, or find it in the cache."""
        raster = uploads.path_of(self.population) if self.population else None
        profile = make_profile(boundary_of(self.city, self.area), grid=self.grid, population=raster, progress=progress)
        people = self.settings.people or min(DEFAULT_PEOPLE, profile.info["population"])
        return populate(profile, replace(self.settings, people=people), progress=progress)
