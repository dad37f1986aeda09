"""What a visitor asks the portal to make."""

from dataclasses import dataclass, field, replace
from functools import lru_cache

from worldmove_core.errors import InputError
from worldmove_core.files.user_file import File
from worldmove_core.places.boundary import Boundary
from worldmove_core.places.grid import GridKind
from worldmove_core.places.search import choose
from worldmove_core.portal import uploads
from worldmove_core.profile.inputs import POI_SERVICES, POPULATION_SERVICES
from worldmove_core.progress import Progress
from worldmove_core.run import cache, precomputed
from worldmove_core.run.api import Outline, make_profile, populate
from worldmove_core.run.published import open_published
from worldmove_core.run.settings import Settings
from worldmove_core.sources import overpass

DEFAULT_PEOPLE = 10_000
# One visitor must not hold a shared server for long; the command line goes much further.
MAX_PEOPLE = 200_000
MAX_DAYS = 28
MAX_PERSON_DAYS = 1_400_000


@lru_cache(maxsize=32)
def boundary_of(city: str, area: str) -> Boundary:
    """The boundary of an upload's token, or else of a city's name or id."""
    return Boundary.of_file(uploads.file_of(area, "boundary")) if area else Boundary.of_city(choose(city)[0])


def expected_seconds(cells: int, person_days: int = DEFAULT_PEOPLE * 7) -> float:
    """Roughly how long a run takes on two cores, from the timings in docs/benchmarks.md."""
    return 0.2 + cells * 1e-4 + person_days * 5e-6


def _source(value: str, kind: str, names: tuple[str, ...] = ()) -> File | None:
    """A source's name or an upload's file. A visitor's text never names a path."""
    return value if value in names else uploads.file_of(value, kind) if value else None


@dataclass(frozen=True)
class Opening:
    """A city that was downloaded from WorldMove's site, by its upload token."""

    file: str

    def execute(self, progress: Progress) -> str:
        """Open it, with generated people if it has no trajectories, and return the run's key."""
        run = open_published(uploads.path_of(self.file), MAX_PEOPLE)
        return (run if run.has_people else populate(run, Settings(DEFAULT_PEOPLE), progress=progress)).folder.name

    def lasts(self, result: str) -> bool:
        """Whether the run is still there."""
        return cache.touch(result)


@dataclass(frozen=True)
class RunRequest:
    """A place, its inputs as names or upload tokens, and settings. Equal requests share one job."""

    city: str = ""
    area: str = ""
    grid: GridKind = "square"
    boundary: Outline = "urban"
    population: str = ""
    pois: str = ""
    jobs: str = ""
    od: str = ""
    zones: str = ""
    surroundings: bool = True
    residents: int | None = None
    model: str = ""
    settings: Settings = field(default_factory=Settings)
    hosted: bool = False  # the server has visitors other than its owner

    def __post_init__(self) -> None:
        people = self.settings.people or DEFAULT_PEOPLE
        days = self.settings.days
        if people > MAX_PEOPLE or days > MAX_DAYS or people * days > MAX_PERSON_DAYS:
            raise InputError(
                f"The portal generates at most {MAX_PEOPLE:,} people, {MAX_DAYS} days and {MAX_PERSON_DAYS:,} "
                "person-days. The command line goes further."
            )
        if self.area and self.boundary != "urban":
            raise InputError("Only a catalogue city has a Who's On First boundary.")
        if self.hosted and self.pois == "osm" and overpass.is_public():
            raise InputError("A hosted portal may not use the public Overpass server. Upload an extract instead.")

    def execute(self, progress: Progress) -> str:
        """Make the run, or find it in the cache, and return its key."""
        if self == RunRequest(self.city, hosted=self.hosted) and (ready := precomputed.fetch(choose(self.city)[0].id)):
            return ready.folder.name
        profile = make_profile(
            boundary_of(self.city, self.area),
            grid=self.grid,
            boundary=self.boundary,
            population=_source(self.population, "population", (*POPULATION_SERVICES, "estimate")),
            pois=_source(self.pois, "pois", (*POI_SERVICES, "none")),
            jobs=_source(self.jobs, "jobs"),
            od=_source(self.od, "od"),
            zones=_source(self.zones, "zones") if self.od else None,
            surroundings=self.surroundings,
            residents=self.residents,
            progress=progress,
        )
        people = self.settings.people or min(DEFAULT_PEOPLE, profile.info["population"])
        return populate(
            profile, replace(self.settings, people=people), _source(self.model, "model"), progress
        ).folder.name

    def lasts(self, result: str) -> bool:
        """Whether the run is still there, and whole."""
        return cache.find(result) is not None
