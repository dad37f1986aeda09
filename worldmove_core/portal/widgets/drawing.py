"""The folium map on which an area is drawn, and what is known of a shape before generating."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from html import escape
from typing import Any, NamedTuple

import folium
import numpy as np
import shapely
import streamlit as st
from folium.plugins import Draw
from streamlit_folium import st_folium

from worldmove_core.errors import InputError
from worldmove_core.places.boundary import Boundary
from worldmove_core.places.grid import cover
from worldmove_core.places.search import choose
from worldmove_core.portal import state, uploads
from worldmove_core.portal.addresses import basemap
from worldmove_core.portal.jobs.run_requests import boundary_of, expected_seconds
from worldmove_core.portal.routes.basemap import MAX_ZOOM
from worldmove_core.profile.surroundings import surroundings
from worldmove_core.sources.estimate import estimate
from worldmove_core.sources.overlap import sum_over

EDITABLE_VERTICES = 600  # each is a handle on the map
_STYLE: dict[str, Any] = {"color": "#0b6aa2", "weight": 2, "fillOpacity": 0.15, "opacity": 1}


def _editable(shape: shapely.Geometry) -> shapely.Geometry:
    tolerance = 1e-5
    while shapely.get_num_coordinates(shape) > EDITABLE_VERTICES and tolerance < 0.01:
        shape = shape.simplify(tolerance)
        tolerance = tolerance * 2
    return shape


def is_untouched(features: list[dict], start: shapely.Geometry | None) -> bool:
    """Whether the map still holds the shape that it began with, so that the exact original can be used."""
    if start is None or not features:
        return False
    drawn = shapely.GeometryCollection([shapely.geometry.shape(feature["geometry"]) for feature in features])
    return shapely.hausdorff_distance(drawn, _editable(start)) < 2e-6


def canvas(start: shapely.Geometry | None, view: shapely.Geometry | None, padding: int = 60) -> folium.Map:
    """A map that needs no network, with a shape to edit and a shape to look at, within some pixels' padding."""
    background = basemap()
    web = f"{background['api']}/web"
    page = folium.Map((20, 10), zoom_start=2, tiles=None, control_scale=True, min_zoom=1, max_zoom=17)
    page.default_js = [("leaflet", f"{web}/vendor/leaflet/leaflet.js"), ("worldmove", f"{web}/draw.js")]
    page.default_css = [("leaflet", f"{web}/vendor/leaflet/leaflet.css")]
    credit = " · ".join(
        f'<a href="{link}" target="_blank">{escape(text)}</a>' if link else escape(text)
        for text, link in background["credits"]
    )
    land = f"{background['api']}/tiles/{{z}}/{{x}}/{{y}}.png"
    folium.TileLayer(land, attr=credit, tile_size=512, zoom_offset=-1, max_native_zoom=MAX_ZOOM + 1, min_zoom=1).add_to(
        page
    )
    if background["streets"]:
        folium.TileLayer(background["streets"], attr=credit).add_to(page)
    page.get_root().header.add_child(folium.Element("<style>.leaflet-control-attribution { font-size: 10px; }</style>"))  # type: ignore[attr-defined]
    page.add_child(shapes := folium.FeatureGroup())
    for part in [] if start is None else shapely.get_parts(_editable(start)):
        rings = [np.array(ring.coords)[:-1, ::-1].tolist() for ring in shapely.get_rings(part)]
        folium.Polygon(rings, fill=True, **_STYLE).add_to(shapes)
    if view is not None:
        west, south, east, north = view.bounds
        page.fit_bounds([(south, west), (north, east)], padding=(padding, padding))
    tool = {"shapeOptions": _STYLE, "showArea": False}
    unused = dict.fromkeys(("polyline", "marker", "circlemarker"), False)
    draw = Draw(
        feature_group=shapes,
        show_geometry_on_click=False,
        draw_options={**unused, "polygon": tool, "rectangle": tool, "circle": tool},
    )
    draw.default_js = [("leaflet-draw", f"{web}/vendor/leaflet-draw/leaflet.draw.js")]
    draw.default_css = [("leaflet-draw", f"{web}/vendor/leaflet-draw/leaflet.draw.css")]
    draw.add_to(page)
    return page


def shapes_on(page: folium.Map, height: int) -> list[dict] | None:
    """Show a canvas, and return the GeoJSON features on it; None until one has been drawn or edited."""
    return st_folium(page, "drawing", height, use_container_width=True, returned_objects=["all_drawings"])[
        "all_drawings"
    ]


def keep(features: list[dict]) -> str:
    """The token of drawn GeoJSON features, mended into one shape."""
    boundary = Boundary.of_shapes([shapely.geometry.shape(feature["geometry"]) for feature in features])
    return uploads.store("drawing.geojson", boundary.to_geojson().encode())


def _sound(city: str, area: str, complain: Callable[[InputError], None]) -> Boundary | None:
    try:
        return boundary_of(str(choose(city)[0].id) if city else "", area) if city or area else None
    except InputError as error:
        complain(error)
        return None


class Area(NamedTuple):
    """A city's id, or else the token of a drawing or an upload; or neither."""

    city: str = ""
    token: str = ""


@dataclass
class _Sheet:
    """One life of the map. Making it anew would end an edit, so only something other than the drawing does that."""

    terms: tuple[Area | None, Boundary | None]  # what lies over the drawing, and the city in view
    start: Area  # the shape that it began with
    drawing: str  # the token in the address


def _sheet(over: Area | None, city: Boundary | None) -> _Sheet:
    address = state.current()
    sheet = st.session_state.get("sheet")
    if sheet is None or (sheet.terms, sheet.drawing) != ((over, city), address.area):
        is_reloaded_edit = sheet is None and address.area and address.edited == ",".join(over or ())
        start = over if over and not is_reloaded_edit else Area(token=address.area)
        sheet = st.session_state.sheet = _Sheet((over, city), start, address.area)
    return sheet


def on_map(near: str, from_outline: bool, upload: str, complain: Callable[[InputError], None]) -> Area:
    """Show the map, and return what is on it.

    The address holds the last sound drawing. A city's outline or an upload lies over it, until that is edited.
    """
    city = _sound(near, "", complain)
    uploaded = _sound("", upload, complain)
    over = Area(token=upload) if uploaded else Area(str(city.city_id)) if city and from_outline else None
    sheet = _sheet(over, city)
    start = _sound(*sheet.start, complain)
    view = uploaded or city or start
    page = canvas(start and start.shape, view and view.shape)
    drawn = shapes_on(page, 600)
    if drawn is None or is_untouched(drawn, start and start.shape):
        shown = sheet.start if start else Area()
        if drawn and not over:  # an edit was undone
            sheet.drawing = sheet.start.token
    else:
        try:
            sheet.drawing = keep(drawn) if drawn else ""
        except InputError as error:
            complain(error)
            return Area()
        shown = Area(token=sheet.drawing)
        state.keep(edited=",".join(over or ()))
    state.keep(area=sheet.drawing)
    return shown


@dataclass(frozen=True)
class Preview:
    """What a run of an area would hold."""

    km2: float
    cells: int
    residents: float  # estimated
    towns: list[str]  # that it cuts
    seconds: float


@lru_cache(maxsize=32)
def preview(city: str, area: str) -> Preview:
    """Size up an area."""
    boundary = boundary_of(city, area)
    cells = len(cover(boundary.shape_km, boundary.projection))
    around = surroundings(boundary)
    residents = sum_over(*estimate(boundary.shape.bounds), np.array([boundary.shape]))[0]
    return Preview(
        boundary.shape_km.area, cells, residents, around.towns, expected_seconds(cells + int(around.shape.area))
    )
