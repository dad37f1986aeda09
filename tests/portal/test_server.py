import io
import json
import re
import shutil
import sys
import threading
import zipfile

import numpy as np
import pytest
import requests
from PIL import Image
from playwright.sync_api import expect

from tests.portal.gestures import blue, downloaded


def test_runs_from_pages_obey_the_rate_limit(page, portal):
    visitor = {"X-Forwarded-For": "192.0.2.7"}  # only a label, from the range that is kept for examples
    page.set_extra_http_headers(visitor)
    stop = threading.Event()

    def spend():
        while not stop.wait(0.005):
            requests.post(f"{portal}/api/runs", json={}, headers=visitor)

    threading.Thread(target=spend, daemon=True).start()
    try:
        while requests.post(f"{portal}/api/runs", json={}, headers=visitor).status_code != 429:
            pass
        page.goto(f"{portal}/city?city=Suva&people=801")
        expect(page.get_by_text("The limit is 60 new runs a minute")).to_be_visible()
    finally:
        stop.set()


def test_a_job_survives_a_reload_and_can_be_cancelled(page, portal):
    page.goto(f"{portal}/city?city=Lagos&people=200000")
    expect(page.get_by_role("button", name="Cancel")).to_be_visible()
    page.reload()
    page.get_by_role("button", name="Cancel").click()
    expect(page.get_by_text("Cancelled.")).to_be_visible()
    page.reload()
    expect(page.get_by_role("button", name="Start again")).to_be_visible()


def test_with_a_network_streets_appear_and_measured_inputs_come_on_request(
    page, label, services, serving, free_port, pixels, raster, monkeypatch
):
    Image.new("RGB", (256, 256), "black").save(tile := io.BytesIO(), "PNG")
    fiji = raster(np.full((40, 40), 100), (178.3, -18.3, 178.7, -17.9)).read_bytes()
    services.replies.update({"v1.tif": [fiji], "overpass": [406], ".png": [tile.getvalue()]})
    monkeypatch.setenv("WORLDMOVE_TILES", f"http://127.0.0.1:{services.server_port}/{{z}}/{{x}}/{{y}}.png")
    port = free_port()
    with serving(
        [sys.executable, "-m", "worldmove_core", "serve", "--port", port, "--no-browser"], f"http://127.0.0.1:{port}"
    ) as address:
        page.goto(f"{address}/city?city=Suva&people=800")
        label("Population: estimated")
        assert np.median(pixels("flows")) < 150
        assert all(path.endswith(".png") for path, *_ in services.requests)
        services.replies["v1.tif"] = ["stall", "stall", fiji]
        page.get_by_role("button", name="Use WorldPop").click()
        expect(page.get_by_text("Until then, this is the run before your change")).to_be_visible()
        assert blue(pixels("flows")) > 500
        expect(page.get_by_role("button", name="Data: measured")).to_be_visible()
        page.get_by_role("button", name="Add OpenStreetMap").click()
        expect(page.get_by_text("Overpass answered HTTP 406")).to_be_visible()
        assert blue(pixels("flows")) > 500
        cafe = {"type": "node", "id": 1, "lon": 178.44, "lat": -18.13, "tags": {"amenity": "cafe"}}
        services.replies["overpass"] = [json.dumps({"elements": [cafe]}).encode()]
        page.get_by_role("button", name="Try again").click()
        expect(page.get_by_role("link", name="Download zip")).to_be_enabled()
        expect(page.get_by_text("the run before your change")).to_have_count(0)
        label("Points of interest: measured")
        expect(page.locator(".wm-credit")).to_contain_text("Tiles © 127.0.0.1")
        link = page.locator(".wm-credit").get_by_role("link", name="OpenStreetMap")
        expect(link).to_have_attribute("href", "https://www.openstreetmap.org/copyright")


def test_streamlit_run_answers_a_deep_link_first(page, serving, free_port, pixels):
    port = free_port()
    with serving(
        [sys.executable, "-m", "streamlit", "run", "app.py", "--server.port", port, "--server.headless", "true"],
        f"http://127.0.0.1:{port}",
    ) as address:
        page.goto(f"{address}/city?city=Suva&people=800&view=Heatmaps")
        assert blue(pixels("heat")) > 5000
        expect(page.get_by_role("link", name="Draw an area")).to_be_visible()


@pytest.mark.skipif(not shutil.which("nginx"), reason="needs nginx")
def test_behind_nginx_under_a_sub_path(page, serving, free_port, pixels, tmp_path, request):
    inner = free_port()
    outer = free_port()
    location = re.search(
        r"```nginx\n(.*?)```", (request.config.rootpath / "docs" / "hosting.md").read_text(), re.DOTALL
    )[1]
    paths = "".join(f"{kind}_temp_path {tmp_path};" for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi"))
    server = f"server {{ listen 127.0.0.1:{outer}; {location.replace('8501', str(inner))} }}"
    (config := tmp_path / "nginx.conf").write_text(
        f"daemon off; master_process off; pid {tmp_path}/pid; events {{}} http {{ access_log off; {paths} {server} }}"
    )
    serve = [
        sys.executable,
        "-m",
        "worldmove_core",
        "serve",
        "--port",
        inner,
        "--base-path",
        "mobility",
        "--no-browser",
    ]
    with (
        serving(serve, f"http://127.0.0.1:{inner}"),
        serving(["nginx", "-e", "stderr", "-c", config], f"http://127.0.0.1:{outer}") as address,
    ):
        page.goto(f"{address}/mobility/city?city=Suva&people=800")
        assert blue(pixels("flows")) > 1000
        assert (
            "stays.parquet"
            in zipfile.ZipFile(downloaded(page, page.get_by_role("link", name="Download zip"))).namelist()
        )
        page.get_by_role("link", name="Draw an area").click()
        expect(page.frame_locator("iframe").locator(".leaflet-tile-loaded").first).to_be_visible()
