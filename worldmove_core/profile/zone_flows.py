"""Carry a user's flows between zones onto cells. They decide the part that they cover, and the model the rest."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd
import shapely
from numpy.typing import NDArray
from scipy import sparse
from scipy.spatial import KDTree

from worldmove_core.errors import InputError
from worldmove_core.places.grid import Grid
from worldmove_core.profile.inputs import Source
from worldmove_core.sources.estimate import density_at
from worldmove_core.sources.flows import ZoneFlows
from worldmove_core.sources.overlap import holdings, in_km, overlaps
from worldmove_core.sources.provenance import Provenance

PARCELS = 1_000_000  # about; each flow is cut into parcels that land in cells, so that no dense matrix is needed
COUNTED = (0.5, 1.6)  # against the model's commuters; flows with a total beyond this are a sample or shares
FEW = 20  # rows, or points; so few are single flows or sites, and neither a sample nor the middles of districts
ONE_SIDED = 0.1  # a file with this few destinations for each origin, or the reverse, is about those places alone
WHOLE = 0.98  # of the residents; zones that hold more cover the whole area
_PROBES = np.stack(np.meshgrid(*[(np.arange(12) + 0.5) / 12] * 2), axis=-1).reshape(-1, 2)
_PROBE_KM = 100  # beyond the area


def is_count(ratio: float) -> bool:
    """Whether flows whose total is some times the expected one count commuters."""
    return COUNTED[0] <= ratio <= COUNTED[1]


def _around_points(zones: NDArray, homes: NDArray, grid: Grid) -> sparse.csr_array:
    """The cells nearest to each of the zones where people live, if those are points, up to the points' spacing."""
    points = homes[shapely.get_type_id(zones[homes]) == shapely.GeometryType.POINT]
    if len(points) < FEW:
        return sparse.csr_array((len(zones), len(grid)))
    tree = KDTree(shapely.get_coordinates(zones[points]))
    km, nearest = tree.query(grid.xy)
    cell = np.flatnonzero(km <= tree.query(tree.data, [3])[0][nearest, 0])
    return sparse.csr_array((np.ones(len(cell)), (points[nearest[cell]], cell)), (len(zones), len(grid)))


def _share_within(zones: NDArray, km2: sparse.csr_array, grid: Grid) -> NDArray:
    """The share of each zone's people, by the bundled estimate, who live in the cells."""
    share = np.ones(len(zones))
    cut = np.flatnonzero((km2.sum(axis=1) > 0) & (km2.sum(axis=1) < 0.9 * shapely.area(zones)))
    if len(cut):
        low, high = shapely.bounds(zones[cut]).reshape(-1, 2, 1, 2).swapaxes(0, 1)
        xy = low + (high - low) * _PROBES
        held = shapely.contains_xy(zones[cut, None], xy[..., 0], xy[..., 1])
        lonlat = grid.projection.to_degrees(
            xy.reshape(-1, 2).clip(grid.xy.min(0) - _PROBE_KM, grid.xy.max(0) + _PROBE_KM)
        )
        people = held * (density_at(lonlat).reshape(held.shape) + 1e-6)
        within = (people * (grid.locate(lonlat) >= 0).reshape(held.shape)).sum(axis=1) + 1e-12
        share[cut] = within / (people.sum(axis=1) + 1e-12)
    return np.where(share > 0.9, 1, share)


def _draw(members: sparse.csr_array, weight: NDArray, zones: NDArray, rng: np.random.Generator) -> NDArray:
    """A cell of each of some zones, by weight."""
    cdf = np.r_[0, np.cumsum(weight[members.indices] + 1e-3)]
    first = members.indptr[zones]
    end = members.indptr[zones + 1]
    draws = cdf[first] + rng.random(len(zones)) * (cdf[end] - cdf[first])
    return members.indices[(np.searchsorted(cdf, draws, side="right") - 1).clip(first, end - 1)]


@dataclass(frozen=True)
class Laid:
    """Flows whose zones lie in an area. They decide every flow from the cells `homes` to the cells `workplaces`."""

    flows: ZoneFlows
    members: sparse.csr_array  # (zones, cells)
    homes: NDArray
    workplaces: NDArray
    is_whole: bool  # they cover the whole area, which leaves the model nothing
    label: Provenance

    def _on_cells(self, kept: NDArray, residents: NDArray, jobs: NDArray) -> pd.DataFrame:
        flows = self.flows
        members = self.members[:, kept]
        rng = np.random.default_rng(0)
        total = flows.commuters.sum()
        matrix = sparse.csr_array((len(jobs),) * 2)
        for rows in (slice(first, first + PARCELS) for first in range(0, len(flows.commuters), PARCELS)):
            parcels = np.ceil(flows.commuters[rows] / total * PARCELS).astype(int)
            origin = _draw(members, residents, flows.origin[rows].repeat(parcels), rng)
            destination = _draw(members, jobs, flows.destination[rows].repeat(parcels), rng)
            commuters = (flows.commuters[rows] / parcels).repeat(parcels)
            matrix += sparse.csr_array((commuters, (origin, destination)), matrix.shape)
        pairs = matrix.tocoo()
        table = pd.DataFrame({"origin": pairs.row, "destination": pairs.col}, dtype=np.int32)
        return table.assign(commuters=pairs.data)

    def over(
        self, model: Callable[[], pd.DataFrame], kept: NDArray, residents: NDArray, jobs: NDArray
    ) -> tuple[pd.DataFrame, Provenance]:
        """The flows among the `kept` cells, with the modelled ones that they leave undecided; and their label."""
        own = self._on_cells(kept, residents, jobs)
        label = self.label
        if self.is_whole:
            return own, label
        modelled = model()
        decided = self.homes[kept][modelled.origin] & self.workplaces[kept][modelled.destination]
        scale = max(modelled.commuters[decided].sum(), 1) / own.commuters.sum()
        if len(self.flows.commuters) >= FEW and not is_count(1 / scale):
            own["commuters"] *= scale
            label = label.noted(f"Its total is no count of commuters, so it is scaled by {scale:.3g}.")
        od = pd.concat([own, modelled[~decided]]).sort_values(["origin", "destination"], ignore_index=True)
        held = residents[self.homes[kept]].sum() / residents.sum()
        share = own.commuters.sum() / od.commuters.sum()
        note = f"Its zones hold {held:.1%} of the people, and it gives {share:.1%} of the commuters."
        return od, label.noted(f"{note} The rest are estimated.", share)


def lay(flows: ZoneFlows, source: Source, grid: Grid, kept: NDArray, people: NDArray, inside: NDArray) -> Laid:
    """Find the part of a grid's `kept` cells that some flows cover."""
    zones = in_km(flows.shapes, grid.projection)
    cells = np.where(kept, grid.shapes, shapely.Polygon())
    km2 = overlaps(zones, cells)
    is_known = (flows.origin >= 0) & (flows.destination >= 0) & (flows.commuters >= 0)
    members = (
        holdings(zones, cells, grid.xy, km2) + _around_points(zones, np.unique(flows.origin[is_known]), grid) * kept
    )
    (members := sparse.csr_array(members)).eliminate_zeros()
    placed = np.diff(members.indptr) > 0
    rows = is_known & placed[flows.origin] & placed[flows.destination]
    origin = flows.origin[rows]
    destination = flows.destination[rows]
    share = _share_within(zones, km2, grid)
    if not (commuters := flows.commuters[rows] * share[origin] * share[destination]).any():
        raise InputError(f"No flow of {source.files[0].name} both begins and ends in the area.")

    sends, receives = (np.bincount(end, minlength=len(zones)) > 0 for end in (origin, destination))
    named = placed if (placed & ~sends & ~receives).sum() == 1 else sends | receives
    is_whole = people[inside & (members.T @ named > 0)].sum() >= WHOLE * people[inside].sum()
    if ONE_SIDED < sends.sum() / receives.sum() < 1 / ONE_SIDED and (is_whole or len(origin) >= FEW):
        sends = receives = named  # a pair without a row has no commuters, and nor has a lone zone that no row names
    else:
        is_whole = False
    homes = members.T @ sends > 0
    workplaces = members.T @ receives > 0
    label = source.label.noted(flows.account)
    if (lost := 1 - commuters.sum() / np.nansum(flows.commuters)) > 0.0005:
        label = label.noted(f"{lost:.1%} of its commuters have an end that is unknown or outside the area.")
    some = commuters > 0
    laid = ZoneFlows(flows.shapes, origin[some], destination[some], commuters[some], flows.account)
    return Laid(laid, members, homes, workplaces, is_whole, label)
