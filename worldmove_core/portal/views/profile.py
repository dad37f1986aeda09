"""The view of an area's profile."""

from streamlit.delta_generator import DeltaGenerator

from worldmove_core.portal.routes import layers
from worldmove_core.portal.widgets import controls, maps, scenes


def show(key: str, bar: DeltaGenerator) -> None:
    """Maps of the cells' features."""
    run = layers.open_run(key)
    status = {name: label.standing for name, label in run.inputs.items()}
    placed = run.inputs.get("jobs", run.inputs["od"])  # a stored run of 0.1.0 has one label for both
    jobs = placed.standing + ", model-labelled centres" * ("Model-labelled" in str(placed))
    options = {
        "Population": ("population", f"People a km² ({status['population']})"),
        "Popularity": ("popularity", f"Percentile by jobs ({jobs})"),
        "Jobs": ("jobs", f"Jobs a km² ({jobs})"),
    }
    if columns := [column for column in run.cells.filter(like="poi_") if run.cells[column].any()]:
        names = {"All POIs": "pois"} | {f"POIs: {str(column)[4:].replace('_', ' ')}": str(column) for column in columns}
        options |= {name: (column, f"POIs a km² ({status['pois']})") for name, column in names.items()}
    with bar:
        measure, unit = controls.choose("Feature", options, "feature", 230)
    maps.show(scenes.heat(key, 1, measure, unit, []))
