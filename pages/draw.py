"""Draw, edit or upload an area."""

import streamlit as st
from streamlit_folium import st_folium

from worldmove_core.environment import PAGES
from worldmove_core.errors import InputError
from worldmove_core.places.search import MAX_QUERY, choose
from worldmove_core.portal.jobs.orders import boundary_of
from worldmove_core.portal.messages import explain
from worldmove_core.portal.widgets import controls, drawing
from worldmove_core.portal.widgets.text import plain, rough

st.title("Draw an area")
canvas, side = st.columns([3, 1])
with side:
    name = st.text_input(
        "Go to a city", max_chars=MAX_QUERY, placeholder="Name, then Enter", key="near", **controls.LINKED
    ).strip()
    from_outline = st.toggle("Start from its outline", key="outline", disabled=not name, **controls.LINKED)
    file = controls.upload(
        "Or upload a boundary",
        "area",
        controls.SHAPES,
        "boundary",
        "A shapefile goes in a zip, with its .prj.",
    )
    report = st.container()

city, start, view = "", None, None
try:
    if file:
        start = view = boundary_of("", file).shape
    elif name:
        found = choose(name)[0]
        view = boundary_of(str(found.id), "").shape
        city, start = (str(found.id), view) if from_outline else ("", None)
except InputError as error:
    report.error(plain(explain(error)[0]))
    file = ""

with canvas:
    drawn = st_folium(
        drawing.canvas(start, view), "drawing", 600, use_container_width=True, returned_objects=["all_drawings"]
    )["all_drawings"]

with report:
    area = file
    if drawn is not None and not drawing.is_untouched(drawn, start):
        city, area = "", drawing.keep(drawn) if drawn else ""
    if not (city or area):
        st.info("Draw a polygon, a rectangle or a circle with the tools on the map.")
        st.stop()
    boundary, size = boundary_of(city, area), drawing.preview(city, area)
    st.markdown(
        f"**{plain(boundary.name)}**  \n{rough(size.km2)} km², up to {size.cells:,} cells  \n{rough(size.residents)} "
        "residents (estimated)  \n"
        f"About {max(size.seconds, 1):.0f} s to generate, plus any download"
    )
    if size.towns:
        st.caption(f"It cuts through {plain(' and '.join(size.towns))}, so people also travel in and out.")
    if st.button("Generate", type="primary", width="stretch", disabled=size.residents < 1):
        st.switch_page(PAGES / "city.py", query_params={"city": city} if city else {"area": area})
    st.download_button(
        "Save the shape",
        boundary.to_geojson(),
        "area.geojson",
        "application/geo+json",
        on_click="ignore",
        width="stretch",
    )
