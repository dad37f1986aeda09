"""Find a city: by name, on the map, or in the list."""

from typing import Any

import streamlit as st

from worldmove_core.environment import PAGES
from worldmove_core.places.search import MAX_QUERY
from worldmove_core.portal import listing
from worldmove_core.portal.widgets import controls, maps, scenes
from worldmove_core.portal.widgets.controls import IN_BAR
from worldmove_core.portal.widgets.text import counted, plain, rough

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

st.container(key="top").title("A synthetic week in any city", anchor=False)
with (bar := st.container(horizontal=True, gap="xsmall")):
    hint = "Find a city: Nairobi, Москва, Córdoba, Argentina…"
    icon = ":material/search:"
    query = st.text_input("City", "", MAX_QUERY, "q", placeholder=hint, icon=icon, live="150ms", width=420, **IN_BAR)
with bar.container(horizontal=True, wrap=False, gap="xsmall", width=560):
    continents = sorted(listing.cities().continent.unique())
    continent = st.selectbox("Continent", continents, None, placeholder="Continent", key="continent", **IN_BAR)
    countries = sorted(listing.within(continent).country.unique())
    country = st.selectbox("Country", countries, None, placeholder="Country", key="country", **IN_BAR)
    least = listing.SIZES[st.selectbox("Size", list(listing.SIZES), key="size", **IN_BAR)]

shown = listing.within(continent, country, least)
is_filtered = bool(continent or country or least)
found = listing.found(query, among := shown if is_filtered else None)
with st.container(horizontal=True, gap="xsmall", key="matches"):
    for city in found[:6]:
        label = f"**{plain(city.label)}** :gray[{plain(', '.join([rough(city.population), *city.notes]))}]"
        st.page_link(PAGES / "city.py", label=label, icon=":material/location_on:", query_params={"city": str(city.id)})
    if query.strip() and not found:
        st.page_link(PAGES / "draw.py", label="No city matches. Draw its area instead.", icon=":material/edit:")


def open_city(picked: int | str) -> None:
    """Open the city of a dot, or the top match of the text at which Enter was pressed."""
    ids = (city.id for city in listing.found(picked, among)) if isinstance(picked, str) else iter([picked])
    st.session_state.chosen_city = next(ids, None)


maps.show(scenes.world(shown, is_filtered, next(iter(found), None)) | {"below": 36}, open_city, "world")
shown = listing.matching(found) if query.strip() else shown


def open_row() -> None:
    """Open the city of the cell that was clicked."""
    for row, _ in st.session_state.cities.selection.cells:
        st.session_state.chosen_city = shown.id.iloc[row]


# A browser takes as long over the whole list as over the map, so it waits to be asked for.
if len(shown) <= listing.AT_ONCE or st.toggle(f"List all {len(shown):,} cities"):
    st.caption(f"{counted(len(shown), 'city', 'cities')}. Click a heading to sort, or a city to open it.")
    st.dataframe(
        shown[list(COLUMNS)],
        column_config=COLUMNS,
        hide_index=True,
        on_select=open_row,
        selection_mode="single-cell",
        key="cities",
    )

with (published := st.expander("Open a city downloaded from WorldMove's own site", on_change="rerun")):
    if published.open and (file := controls.upload("A zip of its grid JSON and .npy arrays", "file", ["zip"])):
        st.switch_page(PAGES / "city.py", query_params={"file": file})
