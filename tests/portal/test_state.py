"""Nothing that a visitor did is lost or changed by a reload, an error or a look at something else."""

import json
import re
from urllib.parse import unquote

import pytest
import shapely
from playwright.sync_api import expect

import worldmove_core as wm
from tests.portal.gestures import choose, downloaded, drag, view
from worldmove_core.analysis.fleet import read_fleet
from worldmove_core.portal import uploads

SIZE = re.compile(r"[\d,]+ km², up to")


def saved_shape(page):
    return shapely.from_geojson(downloaded(page, page.get_by_role("button", name="Save the shape")).read_text())


@pytest.fixture
def drawn(page, portal):
    """The size of a rectangle that has been drawn over Nairobi."""
    page.goto(f"{portal}/draw?near=Nairobi")
    expect((frame := page.frame_locator("iframe")).get_by_text("Nairobi", exact=True)).to_be_visible()
    frame.locator(".leaflet-draw-draw-rectangle").click()
    box = page.locator("iframe").bounding_box()
    drag(page, (box["x"] + 400, box["y"] + 300), (box["x"] + 500, box["y"] + 360))
    expect(page).to_have_url(re.compile("area="))
    return SIZE.search(page.get_by_text(SIZE).inner_text())[0]


def expect_drawing(page, size):
    expect(page.get_by_text(size)).to_be_visible()
    expect(page.frame_locator("iframe").locator("path.leaflet-interactive")).to_have_count(1)


def test_a_drawing_outlasts_a_reload(page, drawn):
    page.reload()
    expect_drawing(page, drawn)


def test_a_drawing_outlasts_a_bad_file(page, drawn, tmp_path):
    (tmp_path / "bad.geojson").write_text('{"type": "Polygon", "coordinates": []}')
    page.locator("input[type=file]").set_input_files(tmp_path / "bad.geojson")
    expect(page.get_by_text("bad.geojson: The boundary holds no polygon")).to_be_in_viewport()
    expect_drawing(page, drawn)
    page.get_by_role("button", name="Remove").click()
    expect(page.get_by_role("button", name="Remove")).to_have_count(0)
    expect_drawing(page, drawn)


def test_a_drawing_outlasts_a_look_at_another_city(page, drawn):
    (box := page.get_by_role("textbox", name="Go to a city")).fill("Thika")
    box.press("Enter")
    expect(page).to_have_url(re.compile("near=Thika"))
    expect_drawing(page, drawn)
    page.get_by_text("Start from its outline").click()
    expect(page.get_by_text(drawn)).to_have_count(0)
    page.get_by_text("Start from its outline").click()
    expect_drawing(page, drawn)


def test_an_unsaved_edit_is_what_is_generated(page, drawn):
    before = saved_shape(page)
    frame = page.frame_locator("iframe")
    frame.locator(".leaflet-draw-edit-edit").click()
    frame.locator(".leaflet-edit-resize").first.drag_to(frame.locator("#map_div"), target_position={"x": 300, "y": 200})
    expect(page.get_by_text(drawn)).to_have_count(0)
    assert saved_shape(page).area > 2 * before.area
    frame.get_by_title("Cancel editing").click()
    expect(page.get_by_text(drawn)).to_be_visible()


def test_an_area_that_is_too_large_is_refused_in_sight(page, portal):
    token = uploads.store("wide.geojson", json.dumps(shapely.box(30, -3, 36, 3).__geo_interface__).encode())
    page.goto(f"{portal}/draw?boundary_file={token}")
    expect(page.get_by_text("the limit is 50,000")).to_be_in_viewport()
    expect(page.get_by_role("button", name="Generate")).to_have_count(0)


def test_an_edited_fleet_and_its_settings_stay(page, portal):
    def tonnes():
        return page.get_by_test_id("stMetric").filter(has_text="Tonnes").get_by_test_id("stMetricValue")

    fleet = uploads.store(
        "fleet.csv", b"vehicle,fuel,share,occupancy,size\ncar,petrol,0.5,1,1\ne-car,electric,0.5,1,1\n"
    )
    page.goto(f"{portal}/city?city=Suva&people=800&view=Analyse&analysis=Emissions&fleet={fleet}&detour=2")
    first = tonnes().inner_text()
    page.get_by_role("button", name="Fleet").click()
    expect(page.get_by_text("Share is of the passenger km")).to_be_visible()
    grid = page.get_by_test_id("stDataFrame").locator("canvas").first
    grid.dblclick(position={"x": grid.bounding_box()["width"] - 40, "y": 52}, force=True, delay=50)
    page.locator("#portal input").fill("2")
    page.keyboard.press("Enter")
    expect(tonnes()).not_to_have_text(first)
    edited = tonnes().inner_text()
    page.get_by_role("heading", name="Suva").click()
    view(page, "Charts")
    expect(page.get_by_text("Commute lengths")).to_be_visible()
    view(page, "Analyse")
    expect(tonnes()).to_have_text(edited)
    page.reload()
    expect(tonnes()).to_have_text(edited)


def test_a_vehicle_is_added_to_the_fleet(page, portal):
    page.goto(f"{portal}/city?city=Suva&people=800&view=Analyse&analysis=Emissions")
    page.get_by_role("button", name="Fleet").click()
    page.get_by_test_id("stDataFrame").hover()
    page.get_by_role("button", name="Add row").click()
    expect(page).to_have_url(re.compile("fleet="))
    added = read_fleet(uploads.path_of(re.search("fleet=([^&]*)", page.url)[1])).iloc[-1]
    assert (added.vehicle, added.fuel) == ("new", "electric")


def test_traces_and_their_verdict_outlast_a_change_of_view(page, portal, tmp_path):
    traces = wm.export(wm.generate("Suva", people=60, seed=3), "stays.csv", tmp_path / "traces.csv")
    page.goto(f"{portal}/city?city=Suva&people=800&view=Validate")
    expect(page.get_by_text("Daily motifs").first).to_be_visible()
    page.get_by_test_id("stMain").locator("input[type=file]").set_input_files(traces)
    expect(page.get_by_text("too small to say much")).to_be_visible()
    view(page, "Charts")
    expect(page.get_by_text("Commute lengths")).to_be_visible()
    view(page, "Validate")
    expect(page.get_by_role("heading", name=re.compile("A (close|fair) match"))).to_be_visible()
    expect(page.get_by_text("The file's halves").first).to_be_visible()


def test_an_outbreak_stays_where_it_was_clicked(page, portal, pixels):
    page.goto(f"{portal}/city?city=Suva&people=800&view=Analyse")
    pixels("heat")
    page.locator(".wm-pane").scroll_into_view_if_needed()
    page.locator(".wm-pane").click(position={"x": 400, "y": 190})
    expect(page).to_have_url(re.compile(r"start=178\.\d+(,|%2C)-18\.\d+"))
    start = re.search("start=([^&]*)", page.url)[1]
    page.goto(page.url.replace("people=800", "people=5000"))
    run = wm.generate("Suva", people=5000)
    lonlat = tuple(map(float, unquote(start).split(",")))
    nearest = wm.epidemic(run, lonlat).tables["zones"].query("origin").iloc[0]
    expect(page.get_by_text("An illustration")).to_contain_text(f"cases in {nearest['name']}.")


def test_one_citys_zone_width_does_not_stick_to_the_next(page, portal, pixels):
    page.goto(f"{portal}/city?city=Suva&view=Heatmaps")
    pixels("heat")
    expect(page.get_by_role("combobox", name="Zone width")).to_have_value("Auto width")
    choose(page, "Zone width", "8 km")
    page.get_by_role("link", name="World", exact=True).click()
    page.get_by_role("textbox", name="City").fill("Tartu")
    page.get_by_role("link", name="Tartu, Estonia").click()
    view(page, "Heatmaps")
    expect(page.get_by_role("combobox", name="Zone width")).to_have_value("Auto width")


def test_flows_wait_for_their_zones(page, portal, pixels):
    token = uploads.store("od.csv", b"origin,destination,count\nA,B,9\n")
    page.goto(f"{portal}/city?city=Suva&people=1&days=1&od={token}")
    pixels("flows")
    expect(page.get_by_text("are used once you upload those too")).to_be_visible()
    page.get_by_role("button", name="Data:").click()
    expect(page.get_by_text("1 synthetic person for 1 day")).to_be_visible()
