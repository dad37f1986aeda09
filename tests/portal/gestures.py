"""What the browser tests do on a page."""

from contextlib import suppress

import numpy as np
from playwright.sync_api import TimeoutError as PlaywrightTimeoutError
from playwright.sync_api import expect


def blue(image):
    return ((image[..., 2] - image[..., 0] > 60) & (image[..., 0] < 170))[:, 220:].sum()


def downloaded(page, link):
    with page.expect_download() as download:
        link.click()
    return download.value.path()


def at_rest(page):
    """Wait until the server has finished the page."""
    expect(page.get_by_test_id("stApp")).to_have_attribute("data-test-script-state", "notRunning")


def click_map(page, lon, lat, camera, on_mark=True):
    """Click a position, given the map's latitude, longitude and zoom."""
    at_rest(page)
    box = page.locator(".wm-pane[data-drawn]:not([data-drawn=''])").bounding_box()
    size = 512 * 2 ** camera[2]
    north = (np.arcsinh(np.tan(np.radians(lat))) - np.arcsinh(np.tan(np.radians(camera[0])))) / (2 * np.pi)
    x = box["x"] + box["width"] / 2 + (lon - camera[1]) / 360 * size
    y = box["y"] + box["height"] / 2 - north * size
    page.mouse.move(x, y, steps=2)
    expect(page.locator(".wm-tip")).to_be_visible(visible=on_mark)
    tip = page.locator(".wm-tip").inner_text()
    page.mouse.click(x, y)
    return tip


def choose(page, label, option):
    """Any scroll or change of layout closes a drop-down's list, so it is opened until a click on the option lands."""
    box = page.get_by_role("combobox", name=label)
    for _ in range(20):
        box.click()
        box.fill("")
        box.fill(option)
        with suppress(PlaywrightTimeoutError):
            return page.get_by_role("option", name=option).first.click(timeout=3000)
    raise AssertionError(f"{label} never offered {option}.")


def drag(page, start, end):
    page.mouse.move(*start)
    page.mouse.down()
    page.mouse.move(*end, steps=4)
    page.mouse.up()


def view(page, name):
    page.get_by_role("radio", name=name, exact=True).click()
