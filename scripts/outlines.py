"""Group the settlement map's urban pixels into named cities, and draw their outlines."""

from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
import shapely
from numpy.typing import NDArray
from packages import natural_earth
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from worldmove_core.places.frame import Frame
from worldmove_core.places.gazetteer import unit_vectors
from worldmove_core.places.settlement import COLUMNS, ROWS, Patch, Settlement

EARTH_KM = 6371
BRIDGE_KM = 5.5  # centres this close across water are one city, as Venice and Mestre are
NAMING_KM = 3  # a place this close to a centre can name it
SUBURB_KM = 3  # suburbs this close to a centre belong to it
LEAST_TOWN = 50_000  # a place this large is listed even without an urban centre
LEAST_PART = 500_000  # a place this large is listed even inside another city


@dataclass
class Entry:
    """A city in the making: the place that names it, its pixels, and the places whose names also lead to it."""

    place: int
    pixels: NDArray
    part_of: int | None = None
    suburbs: list[int] = field(default_factory=list)


def xyz(table: pd.DataFrame) -> NDArray:
    """Kilometres from the Earth's centre, (n, 3)."""
    return unit_vectors(table.lon.to_numpy(), table.lat.to_numpy()) * EARTH_KM


def is_separate(place: pd.Series, core: pd.Series) -> bool:
    """Whether a place in a merged centre is a city apart from a larger one: Shenzhen is, Yokohama is not."""
    if place.country != core.country:
        return True
    km, ratio = np.linalg.norm(place.xyz - core.xyz), place.population / max(core.population, 1)
    return km >= 60 or (km >= 40 and ratio >= 0.25) or (km >= 25 and ratio >= 0.45)


class World:
    """Every pixel of village class or above, and the places around them."""

    def __init__(self, places: pd.DataFrame) -> None:
        patch = Patch(0, 0, ROWS, COLUMNS)
        self.classes = patch.classes()
        self.row, self.col = np.nonzero(self.classes >= Settlement.VILLAGE)
        self.pixels = pd.DataFrame({"lon": patch.lon[self.col], "lat": patch.lat[self.row]})
        self.kind, self.xyz = self.classes[self.row, self.col], xyz(self.pixels)
        # The number of a place's names measures its fame: Venice is smaller than Mestre, Manila than Quezon City.
        fame = (places.population + 500) * (places.alternatenames.map(len) + 3) * np.where(places.capital, 3, 1)
        self.places = places.assign(xyz=list(xyz(places))).loc[fame.sort_values(ascending=False, kind="stable").index]
        self.borders = natural_earth("ne_10m_admin_0_countries").dissolve("ISO_A2_EH").geometry

    def centres(self) -> tuple[NDArray, NDArray]:
        """The pixels of urban centres, and the centre that each belongs to."""
        pixels = np.flatnonzero(self.kind == Settlement.CENTRE)
        a, b = pixels[KDTree(self.xyz[pixels]).query_pairs(BRIDGE_KM, output_type="ndarray").T]
        row, col = self.row, self.col
        touching = (abs(row[a] - row[b]) <= 1) & (abs(col[a] - col[b]) <= 1)
        bridged = self.classes[(row[a] + row[b]) // 2, (col[a] + col[b]) // 2] == Settlement.WATER
        links = np.searchsorted(pixels, np.stack([a, b])[:, touching | bridged])
        return pixels, connected_components(coo_array((np.ones(links.shape[1]), links), (len(pixels),) * 2))[1]

    def share_out(self, pixels: NDArray, places: pd.DataFrame) -> NDArray:
        """For each pixel, the position of the place that gets it: the nearest, by size, on its side of a border."""
        km = np.linalg.norm(self.xyz[pixels, None] - xyz(places), axis=-1)
        cost = km / (places.population.to_numpy() + 1e4) ** 0.15
        if places.country.nunique() > 1:
            for code in set(places.country) & set(self.borders.index):
                there = shapely.contains_xy(self.borders[code], self.pixels.iloc[pixels].to_numpy())
                cost += 1e3 * np.outer(there, places.country != code)
        cost[km.argmin(axis=0), np.arange(len(places))] = -1
        return cost.argmin(axis=1)

    def cities(self) -> list[Entry]:
        """Urban centres, split where they merge, with their suburbs."""
        pixels, centre = self.centres()
        km, nearest = KDTree(self.xyz[pixels]).query(xyz(self.places), distance_upper_bound=NAMING_KM)
        members = pd.Series(pixels).groupby(centre).indices
        owner = np.full(len(self.xyz), -1)
        for label, places in self.places[np.isfinite(km)].groupby(centre[nearest[np.isfinite(km)]]):
            cores = [places.iloc[0]]
            for _, place in places.iloc[1:].query("population >= 25_000 or capital").iterrows():
                if all(is_separate(place, core) for core in cores):
                    cores.append(place)
            own, ids = pixels[members[label]], np.array([core.name for core in cores])
            owner[own] = ids[self.share_out(own, places.loc[ids])] if len(ids) > 1 else ids[0]
        owned, free = np.flatnonzero(owner >= 0), np.flatnonzero((owner < 0) & (self.kind >= Settlement.SUBURB))
        km, nearest = KDTree(self.xyz[owned]).query(self.xyz[free], distance_upper_bound=SUBURB_KM)
        owner[free[np.isfinite(km)]] = owner[owned[nearest[np.isfinite(km)]]]
        owned = np.flatnonzero(owner >= 0)
        return [Entry(place, owned[at]) for place, at in pd.Series(owned).groupby(owner[owned]).indices.items()]

    def entries(self) -> Iterator[Entry]:
        """Cities; then towns without an urban centre; then the large parts of cities."""
        entries = {entry.place: entry for entry in self.cities()}
        owner, tree = np.full(len(self.xyz), -1), KDTree(self.xyz)
        for entry in entries.values():
            owner[entry.pixels] = entry.place
        places = self.places.assign(needed=self.places.capital | (self.places.population >= LEAST_PART))
        first = ~places.country.duplicated()
        for key, place in places[places.needed | first | (places.population >= LEAST_TOWN / 2)].iterrows():
            if key in entries:
                continue
            reach = np.clip(np.sqrt(place.population / 3000), 3, 12)
            near = np.array(tree.query_ball_point(place.xyz, reach), int)
            km = np.linalg.norm(self.xyz[near] - place.xyz, axis=1)
            hosts = [host for host in owner[near[km <= 1.5][np.argsort(km[km <= 1.5])]] if host >= 0]
            hosts = [host for host in hosts if places.country[host] == place.country]
            free = near[(owner[near] < 0) & ((self.kind[near] >= Settlement.SUBURB) | (km <= 3))]
            if hosts:
                entries[hosts[0]].suburbs.append(key)
            elif place.needed or first[key] or (place.population >= LEAST_TOWN and len(free) >= 4):
                entries[key], owner[free] = Entry(key, free), key
        for entry in entries.values():
            yield entry
            yield from self.parts(entry, places)

    def parts(self, city: Entry, places: pd.DataFrame) -> Iterator[Entry]:
        """Large places in a city's outline but away from its middle, each with its share of the outline."""
        rivals = places.loc[[city.place, *city.suburbs]]
        away = np.linalg.norm(xyz(rivals) - rivals.xyz.iloc[0], axis=1) > 5
        rivals = rivals[(away & (rivals.needed | (rivals.population >= 150_000))) | (rivals.index == city.place)]
        if not rivals.needed.iloc[1:].any():
            return
        share = self.share_out(city.pixels, rivals)
        for position, (key, place) in enumerate(rivals.iterrows()):
            if position and place.needed:
                km = np.linalg.norm(self.xyz[city.pixels] - place.xyz, axis=1)
                mine = ((share == position) & (km**2 <= place.population / 6000)) | (km <= 2.5)
                city.suburbs.remove(key)
                yield Entry(key, city.pixels[mine], city.place)

    def outline(self, entry: Entry) -> tuple[shapely.Geometry, str]:
        """A smooth shape in EPSG:4326 around an entry's pixels, and whether it is "urban" or a "circle"."""
        place = self.places.loc[entry.place]
        frame = Frame(place.lon, place.lat)
        x, y = frame.to_km(self.pixels.iloc[entry.pixels].to_numpy()).T
        if len(x) < 3:
            shape, kind = shapely.Point(0, 0).buffer(np.clip(np.sqrt(place.population / 6000), 1.5, 10), 6), "circle"
        else:
            # Growing and shrinking closes rivers and narrow gaps; parks and airports inside are filled.
            grown = shapely.union_all(shapely.buffer(shapely.points(np.r_[x, 0], np.r_[y, 0]), 1.6, quad_segs=2))
            parts = shapely.get_parts(grown.buffer(-0.9, quad_segs=2))
            parts = parts[(shapely.area(parts) > 5) | shapely.dwithin(parts, shapely.Point(0, 0), 3)]
            filled = [
                shapely.Polygon(p.exterior, [r for r in p.interiors if shapely.Polygon(r).area > 60]) for p in parts
            ]
            shape, kind = shapely.union_all(filled).simplify(0.25), "urban"
        # Binary fractions of a degree (110 m) compress well.
        return shapely.set_precision(shapely.make_valid(shapely.transform(shape, frame.to_degrees)), 2**-10), kind
