"""Draw, edit or upload an area."""

import streamlit as st

from worldmove_core.environment import PAGES
from worldmove_core.errors import InputError
from worldmove_core.places.search import MAX_QUERY
from worldmove_core.portal.jobs.run_requests import boundary_of
from worldmove_core.portal.messages import explain
from worldmove_core.portal.widgets import controls, drawing
from worldmove_core.portal.widgets.text import counted, plain, rough

st.container(key="top").title("Draw an area", anchor=False)
errors = st.container()
canvas, side = st.columns([3, 1])
with side:
    report = st.container()
    name = st.text_input(
        "Go to a city", max_chars=MAX_QUERY, placeholder="Name, then Enter", key="near", **controls.LINKED
    ).strip()
    from_outline = st.toggle("Start from its outline", key="outline", disabled=not name, **controls.LINKED)
    hint = "A shapefile goes in a zip, with its .prj."
    file = controls.upload("Or upload a boundary", "boundary_file", controls.SHAPES, "boundary", hint)


def complain(error: InputError) -> None:
    """Show an error above the map, where it is seen on any screen."""
    errors.error(plain(explain(error)[0]))


with canvas:
    city, area = drawing.on_map(name, from_outline, file, complain)

with report:
    if not (city or area):
        st.info("Draw a polygon, a rectangle or a circle with the tools on the map.")
        st.stop()
    try:
        boundary = boundary_of(city, area)
        size = drawing.preview(city, area)
    except InputError as error:
        complain(error)
        st.stop()
    st.markdown(
        f"**{plain(boundary.name)}**  \n{rough(size.km2)} km², up to {counted(size.cells, 'cell')}  \n"
        f"{rough(size.residents)} residents (estimated)  \nAbout {max(size.seconds, 1):.0f} s to generate"
    )
    if size.towns:
        st.caption(f"It cuts through {plain(' and '.join(size.towns))}, so people also travel in and out.")
    if st.button("Generate", type="primary", width="stretch", disabled=size.residents < 1):
        st.switch_page(PAGES / "city.py", query_params={"city": city} if city else {"area": area})
    shape = boundary.to_geojson()
    st.download_button(
        "Save the shape", shape, "area.geojson", "application/geo+json", on_click="ignore", width="stretch"
    )
