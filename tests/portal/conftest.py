import io
import os
import re
import shutil
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np
import pytest
import requests
from PIL import Image
from playwright.sync_api import expect, sync_playwright

from tests.portal import chromium

expect.set_options(timeout=60_000)


@pytest.fixture(scope="session")
def serving(_isolated):
    @contextmanager
    def start(command, address, environment=None):
        with subprocess.Popen(
            list(map(str, command)),
            cwd=Path(__file__).parents[2],
            stdin=subprocess.DEVNULL,
            env=os.environ | (environment or {}),
        ) as process:
            try:
                while process.poll() is None:
                    with suppress(requests.ConnectionError):
                        requests.get(f"{address}/_stcore/health")
                        break
                    time.sleep(0.1)
                yield address
            finally:
                process.terminate()

    os.environ["no_proxy"] = "127.0.0.1"
    return start


@pytest.fixture(scope="session")
def new_portal(serving, free_port):
    def start(*options, environment=None):
        port = free_port()
        command = [sys.executable, "-m", "worldmove_core", "serve", "--port", port, "--no-browser", *options]
        return serving(command, f"http://127.0.0.1:{port}", environment)

    return start


@pytest.fixture(scope="session")
def portal(new_portal):
    with new_portal() as address:
        yield address


@pytest.fixture(scope="package")
def browser(tmp_path_factory):
    """One profile for all pages, which then share its compiled scripts and shaders."""
    if not (path := next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)):
        pytest.skip("needs Chromium")
    with sync_playwright() as playwright:
        yield chromium.launch(playwright, path, tmp_path_factory.mktemp("browser"))


@pytest.fixture
def page(browser):
    """A page that fails its test if it throws, shows a failure or asks for anything off this computer."""
    page = browser.new_page()
    faults = []
    page.set_default_timeout(60_000)
    page.on(
        "request", lambda asked: re.match(r"(https?|wss?)://(?!127\.0\.0\.1:)", asked.url) and faults.append(asked.url)
    )
    page.on("pageerror", lambda error: faults.append(error))
    yield page
    failed = page.get_by_text("Something went wrong").count()
    page.close()
    assert not faults
    assert not failed


@pytest.fixture
def label(page):
    """Expects the note on the data to hold some text."""

    def expected(text):
        page.get_by_role("button", name="Data:").click()
        expect(page.get_by_test_id("stPopoverBody").get_by_text(text)).to_be_visible()
        page.keyboard.press("Escape")

    return expected


@pytest.fixture
def pixels(page):
    def of(kind):
        pane = page.locator(f'.wm-pane[data-drawn="{kind}"]').first
        return np.asarray(Image.open(io.BytesIO(pane.screenshot())).convert("RGB"), int)

    return of
