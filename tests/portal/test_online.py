"""A portal that has a network, with every service on loopback."""

import io
import json

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect

from tests.conftest import replaying
from tests.portal.gestures import blue


@pytest.fixture(scope="module")
def online(new_portal, tmp_path_factory):
    with replaying(tmp_path_factory.mktemp("online")) as services:
        Image.new("RGB", (256, 256), "black").save(tile := io.BytesIO(), "PNG")
        services.replies[".png"] = [tile.getvalue()]
        tiles = {"WORLDMOVE_TILES": f"http://127.0.0.1:{services.server_port}/{{z}}/{{x}}/{{y}}.png"}
        with new_portal(environment=services.environment | tiles) as address:
            yield address, services


@pytest.fixture
def services(online, page, pixels):
    """Those of a portal that is showing Suva, with what they were asked `until_first_map` since it started."""
    address, services = online
    page.goto(f"{address}/city?city=Suva&people=800")
    pixels("flows")
    vars(services).setdefault("until_first_map", list(services.requests))
    return services


def test_streets_appear_with_their_credit(page, services, pixels):
    assert np.median(pixels("flows")) < 150
    expect(page.locator(".wm-credit")).to_contain_text("Tiles © 127.0.0.1")
    link = page.locator(".wm-credit").get_by_role("link", name="OpenStreetMap")
    expect(link).to_have_attribute("href", "https://www.openstreetmap.org/copyright")


def test_no_input_is_fetched_unasked(services, label):
    label("Population: estimated")
    assert all(path.endswith(".png") for path, *_ in services.until_first_map)


def test_the_old_map_stays_until_worldpop_arrives(page, services, pixels, raster):
    fiji = raster(np.full((40, 40), 100), (178.3, -18.3, 178.7, -17.9)).read_bytes()
    services.replies["v1.tif"] = ["stall", "stall", fiji]
    page.get_by_role("button", name="Use WorldPop").click()
    expect(page.get_by_text("Until then, this is the run before your change")).to_be_visible()
    assert blue(pixels("flows")) > 500
    expect(page.get_by_role("button", name="Data: measured")).to_be_visible()


def test_pois_that_were_refused_come_on_another_try(page, services, pixels, label):
    services.replies["overpass"] = [406]
    page.get_by_role("button", name="Add OpenStreetMap").click()
    expect(page.get_by_text("Overpass answered HTTP 406")).to_be_visible()
    assert blue(pixels("flows")) > 500
    cafe = {"type": "node", "id": 1, "lon": 178.44, "lat": -18.13, "tags": {"amenity": "cafe"}}
    services.replies["overpass"] = [json.dumps({"elements": [cafe]}).encode()]
    page.get_by_role("button", name="Try again").click()
    expect(page.get_by_role("link", name="Download zip")).to_be_enabled()
    expect(page.get_by_text("the run before your change")).to_have_count(0)
    label("Points of interest: measured")
