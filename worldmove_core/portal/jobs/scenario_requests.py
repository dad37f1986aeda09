"""A scenario as a job, and its changes as a page's address holds them."""

from dataclasses import dataclass

from worldmove_core.errors import InputError
from worldmove_core.portal.jobs.run_requests import MAX_PERSON_DAYS, boundary_of
from worldmove_core.progress import Progress
from worldmove_core.run import cache
from worldmove_core.run.scenarios.changes import Changes, Site, sites_of
from worldmove_core.run.scenarios.making import apply


def sites_in(text: str, kind: str) -> tuple[Site, ...]:
    """Those of lon,lat,count;lon,lat,count."""
    return sites_of([site.split(",") for site in text.split(";") if site], kind)  # type: ignore[misc]


def text_of(sites: list[Site]) -> str:
    """The inverse of `sites_in`."""
    return ";".join(f"{site.lon:.4f},{site.lat:.4f},{site.count}" for site in sites)


@dataclass(frozen=True)
class ScenarioRequest:
    """A cached run's key, and the fields of `state.Address` that change it."""

    base: str
    wfh: str
    schools: str
    closed: str
    new_homes: str
    new_jobs: str

    @property
    def per_cent_at_home(self) -> int:
        """Of workdays."""
        if self.wfh and self.wfh not in map(str, range(101)):
            raise InputError("This link's share of workdays at home is not a whole per cent from 0 to 100.")
        return int(self.wfh or 0)

    def execute(self, progress: Progress) -> str:
        """Make the scenario, or find it in the cache, and return its key."""
        zone = boundary_of("", self.closed) if self.closed else None
        sites = sites_in(self.new_jobs, "jobs"), sites_in(self.new_homes, "homes")
        changes = Changes(self.per_cent_at_home / 100, self.schools == "closed", zone, *sites)
        return apply(cache.require(self.base), changes, progress, 2 * MAX_PERSON_DAYS).folder.name

    def lasts(self, result: str) -> bool:
        """Whether the run is still there."""
        return cache.touch(result)
