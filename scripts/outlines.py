"""Grow each city from its centres over the built-up land from which people can commute to them."""

from dataclasses import dataclass, field

import contourpy
import numpy as np
import pandas as pd
import shapely
from numpy.typing import NDArray
from scipy import ndimage
from skimage.graph import MCP_Geometric

from worldmove_core.places import borders, settlement
from worldmove_core.places.countries import countries
from worldmove_core.places.patch import COLUMNS, ROWS, Patch
from worldmove_core.places.projection import LocalProjection, wrap
from worldmove_core.places.settlement import Settlement
from worldmove_core.sources import estimate

LEAST_DENSITY = 200  # people a km2 of built-up land
OVER_COUNTRYSIDE = 3.5  # times the lower quartile of the land around, since Bihar's fields are denser than Atlanta
GAP_COST = 4  # what a kilometre of open land or water counts for, against one that is built up
SATELLITE_KM = 7  # how far a job centre's own neighbourhood reaches
LEAST_PIXELS = 3  # fewer make no outline
PARK_KM2 = 100  # smaller holes are filled


@dataclass
class Town:
    """A city in the making."""

    id: int
    country: str
    lonlat: NDArray  # of its main centre
    people: float  # roughly
    labelled: bool = False
    centres: pd.DataFrame | None = None  # of jobs: lon, lat and radius_km
    host: Town | None = None  # the city of which it is a part
    parts: list[Town] = field(default_factory=list)

    @property
    def reach_km(self) -> float:
        """How far its suburbs may lie, over built-up land: 19 km for a million, and half as far again with cars."""
        sprawl = 1 + 0.7 * max(countries()[self.country].vehicles - 0.3, 0) / 0.5
        return max(8 * (self.people / 1e5) ** 0.36 * sprawl, 4)


class View:
    """What the world rasters show around a town. Arrays are (rows, columns)."""

    def __init__(self, world: World, town: Town, km: float) -> None:
        points = self.points_of(town)
        self.town = town
        self.patch = Patch.around((*points.min(axis=0), *points.max(axis=0)), km)
        rows = self.patch.top + np.arange(self.patch.rows)
        columns = self.patch.left + np.arange(self.patch.columns)
        self.index = np.ix_(rows, columns % COLUMNS)
        self.people = estimate.PEOPLE[world.population[self.index]]
        self.classes, self.lights = world.classes[self.index], world.lights[self.index] / estimate.BRIGHTEST
        self.lonlat = np.dstack(np.meshgrid(self.patch.lon, self.patch.lat))

    @staticmethod
    def points_of(town: Town) -> NDArray:
        """The main centre, and then the job centres, (n, 2)."""
        others = [] if town.centres is None else town.centres[["lon", "lat"]].to_numpy()
        points = np.vstack([town.lonlat, *others])
        return np.column_stack([wrap(points[:, 0], town.lonlat[0]), points[:, 1]])

    def pixel(self, lonlat: NDArray) -> tuple[NDArray, NDArray]:
        return self.patch.locate(lonlat[..., 0], lonlat[..., 1])

    def km_to(self, lonlat: NDArray) -> NDArray:
        return np.linalg.norm((self.lonlat - lonlat) * 120 * self.patch.pixel_km[::-1], axis=-1)

    def at_home(self) -> NDArray:
        """The pixels on the main centre's side of any border."""
        codes = borders.countries_at(np.vstack([self.town.lonlat, self.lonlat.reshape(-1, 2)]))
        return (codes[1:] == codes[0]).reshape(self.people.shape)

    def travel_km(self, built: NDArray, passable: NDArray, starts: NDArray) -> NDArray:
        """The cost of the way to each pixel from the nearest of some points, (n, 2)."""
        cost = np.where(passable, np.where(built, 1.0, GAP_COST), np.inf)
        cost[self.pixel(starts)] = 1
        return MCP_Geometric(cost, sampling=tuple(self.patch.pixel_km)).find_costs(np.transpose(self.pixel(starts)))[0]


class World:
    """The world rasters, and the town that has the best claim to each pixel."""

    def __init__(self) -> None:
        whole = Patch(0, 0, ROWS, COLUMNS)
        self.population = whole.read(estimate.POPULATION)
        self.lights = whole.read(estimate.LIGHTS)
        self.classes = whole.read(settlement.PATH)
        self.owner = np.zeros((ROWS, COLUMNS), np.int32)
        self.claim = np.zeros((ROWS, COLUMNS), np.float16)
        self.towns: dict[int, Town] = {}

    def built_up(self, view: View) -> tuple[NDArray, NDArray]:
        """The pixels that are built up, and those among them that are solid city."""
        wide = View(self, Town(0, view.town.country, view.town.lonlat, 0), 70)
        countryside = (wide.classes >= Settlement.RURAL) & (wide.classes <= Settlement.SUBURB)
        lived_in = (wide.people / wide.patch.pixel_km2)[countryside & (wide.people > 0)]
        least = max(LEAST_DENSITY, OVER_COUNTRYSIDE * np.quantile(lived_in, 0.25) if len(lived_in) > 500 else 0)
        density = view.people / view.patch.pixel_km2
        urban = (view.classes >= Settlement.SUBURB) | (view.lights > 0.8)
        solid = (view.classes == Settlement.CENTRE) & (density > max(3 * least, 1000, 0.12 * density.max()))
        return (density > least) & urban | (view.classes == Settlement.CENTRE) & (view.lights > 0.9), solid

    def main_centre(self, town: Town) -> NDArray:
        """The gazetteer's point, unless that lies outside the town: then the densest spot near it."""
        view = View(self, town, 12)
        busy = ndimage.gaussian_filter(view.people * (0.3 + view.lights), 1.2 / view.patch.pixel_km)
        likely = busy * np.exp(-view.km_to(town.lonlat) / 3) * view.at_home()
        best = np.unravel_index(likely.argmax(), likely.shape)
        return town.lonlat if busy[view.pixel(town.lonlat)] >= 0.35 * busy[best] else view.lonlat[best]

    def size(self, town: Town) -> float:
        """People, from the gazetteer's figure, which may be of a whole prefecture or of one small borough."""
        view = View(self, town, 15)
        km = view.km_to(town.lonlat)
        people = view.people * self.built_up(view)[0]
        most = town.people * (2 + 5 * countries()[town.country].vehicles) + 20_000
        return max(min(max(1.3 * town.people, people[km < 8].sum()), people[km < 15].sum(), most), 1000)

    def host_of(self, town: Town) -> Town | None:
        """The city among whose suburbs a town lies, unless the town can hold its own."""
        view = View(self, town, 2)
        owners = self.owner[view.index][(view.km_to(town.lonlat) < 1.3) & (view.people > 0)]
        if not len(owners) or (owners > 0).mean() < 0.5:
            return None
        host = self.towns[pd.Series(owners[owners > 0]).mode()[0]]
        km = np.linalg.norm(LocalProjection(*host.lonlat).to_km(town.lonlat[None]))
        lesser = town.people < 0.35 * host.people or km < 0.6 * host.reach_km
        return host if lesser and host.country == town.country else None

    def grow(self, town: Town) -> int:
        """Claim the built-up land within a town's reach, where no other's claim is better. Returns its pixels."""
        view = View(self, town, town.reach_km + 3)
        reach = town.reach_km
        built, solid = self.built_up(view)
        home = view.at_home()
        points = View.points_of(town)
        from_main = view.travel_km(built, home, points[:1])
        from_any = view.travel_km(built, home, points) if len(points) > 1 else from_main
        way = np.minimum(from_main, from_any + reach - min(SATELLITE_KM, reach / 3))
        # Once it holds its people, a city takes no more of the villages in the outer half of its reach.
        order = np.argsort(np.where(built, way, np.inf), axis=None)
        filled = np.searchsorted(
            np.cumsum((view.people * built).flat[order]), town.people * (1 if town.labelled else 1.5)
        )
        enough = np.clip(way.flat[order[min(filled, built.sum() - 1)]], reach / 2, reach)
        mine = built & ((way <= enough) | (from_any <= 3)) | solid & (way <= reach)
        radii = [1, *([] if town.centres is None else town.centres.radius_km + 0.7)]
        cores = np.any([view.km_to(point) <= km for point, km in zip(points, radii, strict=True)], axis=0)
        claim = np.sqrt(town.reach_km) / (from_any + 1) * (mine | cores & home)
        claim[view.pixel(points)] = 1000
        won = claim > self.claim[view.index]
        self.owner[view.index] = np.where(won, town.id, self.owner[view.index])
        self.claim[view.index] = np.maximum(claim, self.claim[view.index])
        self.towns[town.id] = town
        return int((won & built).sum())

    def has_ground(self, town: Town) -> bool:
        """Whether a town stands on built-up land of its own."""
        view = View(self, town, 3)
        free = (self.owner[view.index] == 0) & (view.classes >= Settlement.TOWN)
        return (free & self.built_up(view)[0] & (view.km_to(town.lonlat) < 2.5)).sum() >= LEAST_PIXELS

    def outlines(self, town: Town) -> dict[int, tuple[shapely.Geometry, str]]:
        """The outline of a city and of each of its parts, in EPSG:4326, and whether it is "urban" or a "circle"."""
        view = View(self, town, town.reach_km + 10)
        owner = self.owner[view.index]
        mine = _closed(owner == town.id, view.patch, np.clip(town.reach_km / 20, 1, 1.8))
        mine &= (owner == 0) | (owner == town.id)
        mine = _without_specks(mine, view)
        self.owner[view.index] = np.where(mine, town.id, owner)
        shapes = {town.id: _traced(mine, view, town)}
        if town.parts:
            rivals = [town, *town.parts]
            km = np.array([view.km_to(rival.lonlat) for rival in rivals])
            weights = np.array([min(rival.people, 3e6) + 1e4 for rival in rivals]) ** 0.15
            nearest = (km / weights[:, None, None]).argmin(axis=0)
            for position, part in enumerate(town.parts, start=1):
                # As far out as holds its people, at the densities that the map shows.
                own = mine & (nearest == position)
                steps = np.sort(km[position][own])
                filled = np.searchsorted(np.cumsum(view.people[own][np.argsort(km[position][own])]), part.people)
                radius = min(np.r_[steps, np.inf][filled], part.reach_km)
                shapes[part.id] = _traced(own & (km[position] <= radius) | (km[position] <= 2), view, part)
        return shapes


def _closed(pixels: NDArray, patch: Patch, km: float) -> NDArray:
    """Pixels with their rim, with gaps under twice some km closed, and with parks and airports filled."""
    grown = ndimage.distance_transform_edt(~pixels, patch.pixel_km) <= km + 0.5
    closed = pixels | (ndimage.distance_transform_edt(grown, patch.pixel_km) > km)
    hole, _ = ndimage.label(ndimage.binary_fill_holes(closed) & ~closed)
    return closed | (hole > 0) & (np.bincount(hole.ravel()) * patch.pixel_km.prod() < PARK_KM2)[hole]


def _without_specks(pixels: NDArray, view: View) -> NDArray:
    """Pixels without the outlying villages, which hold no centre and under a hundredth of the people."""
    piece, _ = ndimage.label(pixels, np.ones((3, 3)))
    people = np.bincount(piece.ravel(), (view.people * pixels).ravel())
    kept = people >= min(0.01 * people.sum(), 30_000)
    kept[piece[view.pixel(View.points_of(view.town))]] = True
    return pixels & kept[piece]


def _traced(pixels: NDArray, view: View, town: Town) -> tuple[shapely.Geometry, str]:
    projection = LocalProjection(*town.lonlat)
    core = shapely.transform(shapely.Point(0, 0).buffer(0.6, 3), projection.to_degrees)
    if (pixels & (view.people > 0)).sum() < LEAST_PIXELS:
        shape = shapely.transform(shapely.Point(0, 0).buffer(2.5, 6), projection.to_degrees)
        kind = "circle"
    else:
        smooth = ndimage.gaussian_filter(pixels.astype(float), 0.6)
        contours = contourpy.contour_generator(view.patch.lon, view.patch.lat, smooth, fill_type="OuterOffset")
        pieces = [np.split(points, offsets[1:-1]) for points, offsets in zip(*contours.filled(0.5, 2), strict=True)]
        shapes = shapely.make_valid([core, *(shapely.Polygon(rings[0], rings[1:]) for rings in pieces)])
        shape = shapely.union_all(shapes).simplify(0.002)
        kind = "urban"
    codes = borders.countries_at(np.vstack([town.lonlat, shapely.get_coordinates(shape)]))
    for abroad in set(codes) - {codes[0]}:
        shape -= borders.territory(abroad)
    # Binary fractions of a degree (110 m) compress well.
    return shapely.set_precision(shapely.make_valid(shape, method="structure", keep_collapsed=False), 2**-10), kind
