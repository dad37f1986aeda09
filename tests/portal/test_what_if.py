import io
import json
import re
import zipfile

from playwright.sync_api import expect

from tests.portal.gestures import click_map, downloaded, drag, view

SUVA = "/city?city=Suva&people=2000"
CAMERA = (-18.12, 178.45, 10.5)


def row(page, measure):
    return page.locator(".wm-table tr").filter(has=page.get_by_text(measure, exact=True)).first


def recorded_changes(page):
    with zipfile.ZipFile(downloaded(page, page.get_by_role("link", name="Download zip"))) as archive:
        return json.load(io.BytesIO(archive.read("run.json")))["scenario"]["changes"]


def test_a_change_lasts_through_views_and_a_reload_until_it_is_undone(page, portal):
    page.goto(f"{portal}{SUVA}&view=What+if")
    page.get_by_text("Schools closed").click()
    expect(row(page, "Trips to school").locator("td").nth(2)).to_have_text("0")
    view(page, "Analyse")
    expect(page.locator(".wm-table th")).to_have_text(["", "Base", "Scenario", "Trips cut"])
    page.reload()
    expect(page.get_by_text("stochastic outbreaks on each day")).to_be_visible()
    assert recorded_changes(page)["close_schools"]
    view(page, "What if")
    page.get_by_role("button", name="Back to the base").click()
    expect(page.get_by_text("Make a change above")).to_be_visible()
    expect(page.get_by_role("switch", name="Schools closed")).not_to_be_checked()


def test_a_click_adds_jobs_on_land_and_none_at_sea(page, portal):
    page.goto(f"{portal}{SUVA}&view=What+if&how_many=5000&at={','.join(map(str, CAMERA))}")
    page.locator('.wm-pane[data-drawn="change"]').wait_for()
    click_map(page, 178.46, -18.10, CAMERA)
    expect(page.get_by_role("button", name="New jobs: 5,000 at 178.4")).to_be_visible()
    expect(page.get_by_text("Districts that gain most people by day")).to_be_visible()
    page.locator('.wm-pane[data-drawn="change"]').wait_for()
    click_map(page, 178.47, -18.175, CAMERA, on_mark=False)
    expect(page.get_by_text("would lie in the sea")).to_be_visible()
    assert [site["count"] for site in recorded_changes(page)["add_jobs"]] == [5000]


def test_a_drawn_zone_closes(page, portal):
    page.goto(f"{portal}{SUVA}&view=What+if")
    page.get_by_role("button", name="Draw a closed zone").click()
    page.frame_locator("iframe").locator(".leaflet-draw-draw-rectangle").click()
    box = page.locator("iframe").bounding_box()
    x, y = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
    drag(page, (x - 90, y - 20), (x + 10, y + 80))
    page.get_by_role("button", name="Close it to visitors").click()
    expect(page.get_by_text("Closed zone", exact=True)).to_be_visible()
    with zipfile.ZipFile(downloaded(page, page.get_by_role("button", name="Download the tables"))) as archive:
        assert {"totals.csv", "districts.csv", "flows.csv", "rhythms.csv"} < set(archive.namelist())


def test_a_calibrated_run_is_compared_with_its_defaults_and_another_city(page, portal, label):
    page.goto(f"{portal}{SUVA}&residents=150000&commute_km=5&trips=3&view=Compare&against=The+defaults")
    expect(row(page, "Trips").locator("td").nth(2)).to_have_text(re.compile(r"^(2\.9|3)"))
    expect(page.get_by_text("150,000 residents · ")).to_contain_text("5.0")
    label("Mean commute: supplied")
    page.goto(f"{portal}{SUVA}&view=Compare&other_city=Apia")
    expect(page.locator(".wm-table th").nth(2)).to_contain_text("Apia")
