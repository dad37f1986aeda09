import re

import pytest
from playwright.sync_api import expect

from tests.portal.gestures import choose


def dots(page, pixels):
    """The name of each labelled dot, and its place in the window."""
    pixels("world")
    box = page.locator(".wm-pane").bounding_box()
    names = page.locator(".wm-labels span")
    expect(names.first).to_be_visible()
    found = names.evaluate_all(
        "nodes => nodes.map(node => [node.textContent, ...node.dataset.at.split(',').map(Number)])"
    )
    return {name: (box["x"] + x, box["y"] + y) for name, x, y in found}


def test_a_click_on_every_labelled_dot_picks_that_city(page, portal, pixels):
    # The page would leave at the first click, so the server is kept from hearing them.
    picks = []

    def listen(socket):
        server = socket.connect_to_server()
        socket.on_message(lambda sent: picks.append(sent) if b'"pick"' in sent else server.send(sent))

    page.route_web_socket(re.compile("stream"), listen)
    page.goto(portal)
    found = dots(page, pixels)
    assert {"Paris", "Lagos", "Jakarta", "Tokyo"} <= found.keys()
    cities = page.request.get(f"{portal}/api/world").json()["cities"]
    largest = {name: city for city, name, *_ in reversed(cities)}
    for name, point in found.items():
        before = len(picks)
        page.mouse.click(*point)
        while len(picks) == before:
            page.wait_for_timeout(10)
        assert (name, str(largest[name]).encode() in picks[-1]) == (name, True)


@pytest.mark.parametrize(("city", "camera"), [("Paris", ""), ("Lagos", "6.5,3.4,6"), ("Tokyo", "35.7,139.7,6")])
def test_a_dot_opens_its_city(page, portal, pixels, city, camera):
    page.goto(f"{portal}/?at={camera}")
    page.mouse.click(*dots(page, pixels)[city])
    expect(page.get_by_role("heading", name=f"{city},")).to_be_visible()


def test_the_whole_list_comes_when_it_is_asked_for(page, portal):
    page.goto(portal)
    page.get_by_text("List all 12,").click()
    expect(page.get_by_test_id("stDataFrame")).to_contain_text("Tokyo")


def test_a_slow_press_is_still_a_click(page, portal, pixels):
    page.goto(portal)
    page.mouse.click(*dots(page, pixels)["Lagos"], delay=600)
    expect(page.get_by_role("heading", name="Lagos,")).to_be_visible()


def test_a_phone_sees_the_land(page, portal, pixels):
    page.set_viewport_size({"width": 390, "height": 800})
    page.goto(portal)
    assert (abs(pixels("world") - (247, 246, 242)).max(axis=2) < 4).mean() > 0.04


def test_the_list_follows_the_query_and_enter_opens_the_top_match(page, portal):
    page.goto(portal)
    expect(page.locator(".wm-labels span").first).to_be_visible()
    (box := page.get_by_role("textbox", name="City")).press_sequentially("Tartu")
    expect(page.get_by_text(re.compile(r"^\d\d? cit(y|ies)\. Click"))).to_be_visible()
    box.press("Enter")
    expect(page.get_by_role("heading", name="Tartu, Estonia")).to_be_visible()


@pytest.mark.parametrize(
    ("control", "option", "city"), [("Country", "Fiji", "Suva"), ("Continent", "Oceania", "Hobart")]
)
def test_a_filter_moves_the_camera(page, portal, control, option, city):
    page.goto(portal)
    expect(page.locator(".wm-scale")).to_have_text("2,000 km")
    choose(page, control, option)
    expect(page.locator(".wm-scale")).not_to_have_text("2,000 km")
    expect(page.locator(".wm-labels").get_by_text(city)).to_be_visible()
