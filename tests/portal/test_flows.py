import io
import json
import re

import geopandas as gpd
import numpy as np
import pytest
import requests
import shapely
from PIL import Image
from playwright.sync_api import expect

import worldmove_core as wm
from tests.portal.gestures import blue, choose, click_map, downloaded, view
from worldmove_core.analysis.districts import WIDTHS_KM, Atlas
from worldmove_core.analysis.selection import OPTIONS, Selection
from worldmove_core.portal import uploads
from worldmove_core.portal.routes import basemap, flow_maps, layers


def test_districts_have_the_names_that_people_use_and_end_at_the_water():
    run = wm.make_profile("New York")
    districts = Atlas(run).districts(12)
    assert {"Midtown", "Brooklyn", "Queens", "The Bronx", "Newark"} <= set(districts.names)
    jobs = np.bincount(districts.of_cell, run.cells.jobs)
    assert districts.names[jobs.argmax()] == "Midtown"
    assert not districts.shapes[jobs.argmax()].contains(shapely.Point(-74.035, 40.745))  # Hoboken


@pytest.mark.parametrize(("place", "km"), [("New York", 8), ("Lagos", 3)])
def test_no_two_districts_share_a_name(place, km):
    names = Atlas(wm.make_profile(place)).districts(km).names
    assert len(set(names)) == len(names) > 200


def test_districts_hold_every_cell_once_and_split_as_they_narrow(town):
    counts = []
    for districts in map(Atlas(town).districts, WIDTHS_KM):
        assert shapely.contains_xy(districts.shapes[districts.of_cell], town.cells[["lon", "lat"]]).all()
        counts.append(len(districts.names))
    assert counts == sorted(counts, reverse=True)
    assert counts[0] > 10 * counts[-1]


def test_a_map_counts_every_commuter_and_the_peaks_share_a_scale(town):
    def level(window=None):
        return json.loads(flow_maps.flows_json(town.folder.name, "districts", 3, window))

    assert sum(level()["columns"]["jobs"]) == sum(level()["columns"]["leaving"]) == town.od.commuters.sum()
    morning, evening = (level(flow_maps.Window(*peak, False)) for peak in flow_maps.PEAKS)
    assert morning["flows"] != evening["flows"]
    assert (
        morning["top"] == evening["top"] == pytest.approx(max(morning["flows"][0][2], evening["flows"][0][2]), abs=0.01)
    )


def test_filters_split_the_trips_the_commuters_and_the_people_present(town):
    key = town.folder.name

    def total(window, **only):
        return sum(
            json.loads(flow_maps.flows_json(key, "districts", 12, window, Selection(**only)))["columns"]["leaving"]
        )

    day = flow_maps.Window(0, 48, False)
    for name, values in OPTIONS.items():
        assert sum(total(day, **{name: value}) for value in values) == pytest.approx(total(day), rel=1e-3)
    by_age = [total(None, age=age) for age in OPTIONS["age"]]
    assert (by_age[0], sum(by_age)) == (0, pytest.approx(total(None), rel=0.02))
    at_school = layers.frames(key, 2, "present", Selection("Under 15", "education", "walk")).sum(axis=1)
    assert at_school[22] > at_school[4] == 0


def test_flows_and_heatmaps_share_a_filter(page, portal, pixels):
    page.goto(f"{portal}/city?city=Suva&people=800&flows=Morning+peak")
    page.get_by_role("button", name="Filter").click()
    choose(page, "Age", "Under 15")
    expect(page.get_by_text("Trips, aged under 15 (synthetic)")).to_be_visible()
    choose(page, "Purpose", "work")
    expect(page.get_by_text("Nobody fits the filter.")).to_be_visible()
    page.keyboard.press("Escape")
    view(page, "Heatmaps")
    expect(page.get_by_text("People a km², aged under 15, work")).to_be_visible()


def test_a_scene_that_was_overtaken_neither_replaces_nor_removes_the_map(page, portal, pixels):
    page.goto(f"{portal}/city?city=Suva&people=800")
    pixels("flows")
    arrive_late = """async (root) => {
      const [map, parentElement] = [await import("/api/web/map.js"), root.getRootNode()];
      await map.show({ parentElement, data: { ...JSON.parse(parentElement.map.latest), unit: "Stale", sent: 0 } });
      map.remove({ parentElement });
      return parentElement.map.panes[0].scene.unit;
    }"""
    assert page.locator(".wm").evaluate(arrive_late) == "Commuters (estimated)"


def test_paris_has_its_seine_and_its_roads():
    tile = np.asarray(Image.open(io.BytesIO(basemap.tile(9, 259, 176))), int)
    for colour in ((0x9F, 0xC2, 0xDF), (0xE3, 0xCF, 0xAE)):
        assert (abs(tile - colour).max(axis=2) < 6).sum() > 500


@pytest.mark.parametrize(("width", "least"), [(1280, 2 / 3), (390, 1 / 2)])
def test_the_map_comes_first(page, portal, pixels, width, least):
    page.set_viewport_size({"width": width, "height": 800})
    page.goto(f"{portal}/city?city=Suva&people=800")
    expect(page.get_by_text(re.compile(r"[\d,]+ residents · [\d,]+ jobs · mean commute \d\.\d\skm"))).to_be_visible()
    for name, kind in (("Flows", "flows"), ("Heatmaps", "heat"), ("Trajectories", "people")):
        view(page, name)
        pixels(kind)
        box = page.locator(".wm-pane").bounding_box()
        assert box["width"] * (min(box["y"] + box["height"], 800) - box["y"]) > least * width * 800, name
    expect(page.get_by_role("button", name="Play")).to_be_in_viewport()


def test_a_clicked_district_outlasts_a_reload(page, portal, pixels):
    page.goto(f"{portal}/city?city=Paris&at=48.87,2.3,9")
    panel = page.locator(".wm-panel")
    expect(panel.get_by_role("button", name="La Défense").first).to_be_visible()
    assert "La Défense" in click_map(page, 2.235, 48.893, (48.87, 2.3, 9))
    expect(panel).to_contain_text(re.compile(r"La Défense.*Where its workers go.*\d% ?[\d.]+ km.*filled from"))
    expect(page).to_have_url(re.compile("district=2.2"))
    page.reload()
    expect(panel.get_by_role("heading", name="La Défense")).to_be_visible()
    panel.get_by_role("button", name="Show all places").click()
    expect(page).not_to_have_url(re.compile("district="))


def test_districts_split_with_the_zoom_which_other_views_keep(page, portal, pixels):
    page.goto(f"{portal}/city?city=Paris&at=48.87,2.3,9")
    pixels("flows")
    for _ in range(2):
        page.get_by_role("button", name="Zoom in").click()
    expect(page.locator(".wm-panel")).to_contain_text("Opéra and Bourse")
    pixels("flows")
    scale = page.locator(".wm-scale").get_attribute("style")
    view(page, "Heatmaps")
    assert blue(pixels("heat")) > 5000
    assert page.locator(".wm-scale").get_attribute("style") == scale


def test_a_users_zones_serve_the_flows_the_exposure_and_the_downloads(page, portal, raster, tmp_path):
    halves = [shapely.box(178.3, -18.2, 178.47, -17.9), shapely.box(178.47, -18.2, 178.7, -17.9)]
    gpd.GeoDataFrame({"name": ["Harbour <b>side", "Airport side"]}, geometry=halves, crs=4326).to_file(
        path := tmp_path / "z.gpkg"
    )
    layer = uploads.store("air.tif", raster([[1, 9]], (178.3, -18.3, 178.7, -17.9)).read_bytes())
    page.goto(
        f"{portal}/city?city=Suva&people=800&layer={layer}&my_zones={uploads.store(path.name, path.read_bytes())}"
    )
    choose(page, "Zones", "My zones")
    expect(page.locator(".wm-panel")).to_contain_text("Airport side → Harbour <b>side")
    view(page, "Analyse")
    view(page, "Exposure")
    expect(page.get_by_text("Exposure, by home")).to_be_visible()
    expect(page.locator(".wm-labels").get_by_text("Airport side")).to_be_visible()
    view(page, "Download")
    choose(page, "Places are", "My zones")
    expect(page.get_by_role("link", name="Zip, by cells")).to_have_count(8)
    assert "Airport side" in downloaded(page, page.get_by_role("link", name="CSV").last).read_text()


def test_the_view_is_saved_with_its_legend_and_credits(page, portal, pixels):
    page.goto(f"{portal}/city?city=Suva&people=800")
    expect(page.get_by_text("Jobs there")).to_be_visible()
    screen = pixels("flows")
    picture = Image.open(downloaded(page, page.get_by_role("button", name="Save as a picture"))).convert("RGB")
    saved = np.asarray(picture.reduce(2), int)[34:]
    assert np.abs(saved[:300, :900] - screen[:300, :900]).mean() < 6
    assert all(part.min() < 150 for part in (saved[10:30, 15:150], saved[-14:, -300:]))


def test_downloads_of_different_runs_have_different_names(portal):
    keys = [wm.generate("Suva", people=20, seed=seed).folder.name for seed in (1, 2)]
    addresses = [f"{key}/download/od.csv{zones}" for key in keys for zones in ("", "?zones=h3:7")]
    assert (
        len({requests.get(f"{portal}/api/runs/{address}").headers["Content-Disposition"] for address in addresses}) == 4
    )
