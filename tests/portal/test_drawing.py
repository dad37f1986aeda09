import json
import re

import numpy as np
import pytest
import shapely
from playwright.sync_api import expect

from tests.portal.gestures import blue, downloaded


@pytest.mark.parametrize("tool", ["rectangle", "circle"])
def test_draw_and_generate(page, label, portal, pixels, tool):
    page.goto(f"{portal}/draw?near=Nairobi")
    frame = page.frame_locator("iframe")
    expect(frame.get_by_text("Nairobi", exact=True)).to_be_visible()
    frame.locator(f".leaflet-draw-draw-{tool}").click()
    box = page.locator("iframe").bounding_box()
    page.mouse.move(x := box["x"] + box["width"] / 2 - 60, y := box["y"] + 340)
    page.mouse.down()
    page.mouse.move(x + 60, y + 50, steps=4)
    page.mouse.up()
    expect(page.get_by_text("It cuts through Nairobi")).to_be_visible()
    shape = shapely.from_geojson(downloaded(page, page.get_by_role("button", name="Save the shape")).read_text())
    assert shape.area / shape.envelope.area == pytest.approx(1 if tool == "rectangle" else np.pi / 4, abs=0.01)
    page.get_by_role("button", name="Generate").click()
    label("Surroundings: estimated")
    assert blue(pixels("flows")) > 1000


def test_an_outline_is_edited(page, portal):
    page.goto(f"{portal}/draw?near=Suva&outline=true")
    expect(page.get_by_text(re.compile(r"\d+ km², up to"))).to_be_visible()
    frame = page.frame_locator("iframe")
    frame.locator(".leaflet-draw-edit-edit").click()
    frame.locator(".leaflet-editing-icon").first.drag_to(frame.locator("#map_div"), target_position={"x": 150, "y": 60})
    frame.get_by_title("Save changes").click()
    expect(page.get_by_text("Area near")).to_be_visible()


def test_a_boundary_is_uploaded_after_a_broken_one(page, portal, tmp_path):
    page.goto(f"{portal}/draw?near=Suva&outline=true")
    expect(page.get_by_text(re.compile(r"\d+ km², up to"))).to_be_visible()
    (path := tmp_path / "[a](b) *c*.geojson").write_text("{")
    page.locator("input[type=file]").set_input_files(path)
    expect(page.get_by_text("Cannot read _a_(b) _c_.geojson")).to_be_visible()
    page.get_by_role("button", name="Remove").click()
    path.write_text(json.dumps(shapely.box(36.8, -1.3, 36.85, -1.25).__geo_interface__))
    page.locator("input[type=file]").set_input_files(path)
    expect(page.get_by_text("Area near Nairobi")).to_be_visible()
