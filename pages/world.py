"""Find a city: by name, on the map, or in the list."""

from typing import Any

import streamlit as st

from worldmove_core.environment import PAGES
from worldmove_core.places.search import MAX_QUERY, search
from worldmove_core.portal import listing
from worldmove_core.portal.widgets import controls, maps, scenes
from worldmove_core.portal.widgets.controls import LINKED
from worldmove_core.portal.widgets.text import plain, rough

COLUMNS: dict[str, Any] = {
    "name": "City",
    "region": "Region",
    "country": "Country",
    "population": st.column_config.NumberColumn("People (estimated)", format="localized"),
    "area_km2": st.column_config.NumberColumn("Area, km²", format="%.0f"),
    "time_zone": "Time zone",
}

if chosen := st.session_state.pop("chosen_city", None):
    st.switch_page(PAGES / "city.py", query_params={"city": str(chosen)})

st.title("A synthetic week in any city")
with st.container(horizontal=True):
    query = st.text_input(
        "City",
        max_chars=MAX_QUERY,
        placeholder="Nairobi, 北京, Córdoba, Argentina…",
        icon=":material/search:",
        live="150ms",
        key="q",
        width=380,
        **LINKED,
    )
    continent = st.selectbox(
        "Continent",
        sorted(listing.cities().continent.unique()),
        None,
        placeholder="All",
        key="continent",
        width=170,
        **LINKED,
    )
    country = st.selectbox(
        "Country",
        sorted(listing.within(continent).country.unique()),
        None,
        placeholder="All",
        key="country",
        width=210,
        **LINKED,
    )
    least = controls.pick("Size", listing.SIZES, "size")

matches = search(query, limit=6) if query.strip() else []
with st.container(horizontal=True, gap="xsmall", key="matches"):
    for city in matches:
        label = f"**{plain(city.label)}** :gray[{plain(', '.join([rough(city.population), *city.notes]))}]"
        st.page_link(PAGES / "city.py", label=label, icon=":material/location_on:", query_params={"city": str(city.id)})
    if query.strip() and not matches:
        st.page_link(PAGES / "draw.py", label="No city matches. Draw its area instead.", icon=":material/edit:")

shown = listing.within(continent, country, least)
codes = shown.country_code.unique().tolist() if continent or country else None
maps.show(
    scenes.world(codes, least, next(iter(matches), None), shown),
    lambda city: st.session_state.update(chosen_city=city),
    "world",
)


def open_row() -> None:
    """Open the city of the cell that was clicked."""
    for row, _ in st.session_state.cities.selection.cells:
        st.session_state.chosen_city = shown.id.iloc[row]


st.caption(f"{len(shown):,} cities. Click a heading to sort, or a city to open it.")
st.dataframe(
    shown[list(COLUMNS)],
    column_config=COLUMNS,
    hide_index=True,
    on_select=open_row,
    selection_mode="single-cell",
    key="cities",
)

with st.expander("Open a city downloaded from WorldMove's own site"):
    if file := controls.upload("A zip of its grid JSON and .npy arrays", "file", ["zip"]):
        st.switch_page(PAGES / "city.py", query_params={"file": file})
