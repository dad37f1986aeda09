"""What the data is, and how good."""

import streamlit as st

from worldmove_core.analysis.validation import COVERAGE
from worldmove_core.portal.views import benchmark

st.title("About")
st.markdown(
    """
WorldMove generates a week of movement for the residents of any area. It cuts the area into 1 km cells, describes each
by its population, points of interest and commuting, and samples each person's days from a diffusion model, after the
[WorldMove paper](https://arxiv.org/abs/2504.10506). Nobody in the data is real, and no figure is a count of real
travel.

Every input is labelled :green-badge[measured], :blue-badge[supplied], :orange-badge[estimated] or :gray-badge[absent].
The model learnt from household travel surveys of Santiago, São Paulo, Buenos Aires, Melbourne and Nantes, taken from
1997 to 2015. Each covers one day, so the way in which days repeat comes from seven-day diaries of Seattle. Ages follow
each country's figures, and its usual hours of work and school are model-labelled.
"""
)
st.warning(COVERAGE)
st.header("How close it comes")
st.markdown(
    """
- **KS** is the largest gap between two distributions, such as those of generated and real trip lengths: 0 is a perfect
  match, and 1 none. The mean is over trip length, radius of travel, stay duration and places a day.
- **CPC**, the common part of commuters, is the share of flows that two maps have in common: 1 is a perfect match.
- **Rhythm error** is the largest gap, at any time of day, in the share of people away from home.
- **Time use** is the share of people who would have to change activity for the two to agree, over the waking day.
- **AUC** is how well a classifier tells a generated day from a real one by its times: 0.5 is chance, and 1 always.
- **Age and sex** is the mean gap in each group's shares who work, study and go out.
- **Modes** is the share of trips that would have to change mode.
- **Ditras** is a well-known rule-based generator of trajectories, and the yardstick here.
"""
)
benchmark.show()
st.header("Credits")
st.markdown(
    "Population: Kontur, and on request WorldPop and GHS-POP. Outlines: European Commission, Joint Research Centre "
    "(GHS-WUP-DEGURBA) and GeoNames. Ages, employment and vehicles: World Bank and Gapminder. All are CC BY 4.0. Job "
    "centres and usual hours are model-labelled. Night lights: NASA Black Marble. Coasts, borders, streets and points "
    "of interest: © OpenStreetMap contributors, ODbL. Inland waters: NOAA (Mikelsons et al. 2021). Regions: Natural "
    "Earth. Maps: deck.gl, Leaflet and Leaflet.draw."
)
