import re
import shutil
import sys
import threading
import zipfile
from contextlib import ExitStack

import pytest
import requests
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


def test_a_browser_asks_whether_the_maps_code_has_changed(portal):
    first = requests.get(address := f"{portal}/api/web/map.js")
    again = requests.get(address, headers={"If-None-Match": first.headers["ETag"]})
    assert (first.headers["Cache-Control"], again.status_code) == ("no-cache", 304)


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
def test_behind_nginx_under_a_sub_path(page, new_portal, serving, free_port, pixels, tmp_path, request):
    outer = free_port()
    location = re.search(
        r"```nginx\n(.*?)```", (request.config.rootpath / "docs" / "hosting.md").read_text(), re.DOTALL
    )[1]
    paths = "".join(f"{kind}_temp_path {tmp_path};" for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi"))
    with ExitStack() as stack:
        inner = stack.enter_context(new_portal("--base-path", "mobility"))
        server = f"server {{ listen 127.0.0.1:{outer}; {location.replace('http://127.0.0.1:8501', inner)} }}"
        http = f"http {{ access_log off; {paths} {server} }}"
        (config := tmp_path / "nginx.conf").write_text(
            f"daemon off; master_process off; pid {tmp_path}/pid; events {{}} {http}"
        )
        address = stack.enter_context(serving(["nginx", "-e", "stderr", "-c", config], f"http://127.0.0.1:{outer}"))
        page.goto(f"{address}/mobility/city?city=Suva&people=800")
        assert blue(pixels("flows")) > 1000
        assert (
            "stays.parquet"
            in zipfile.ZipFile(downloaded(page, page.get_by_role("link", name="Download zip"))).namelist()
        )
        page.get_by_role("link", name="Draw an area").click()
        expect(page.frame_locator("iframe").locator(".leaflet-tile-loaded").first).to_be_visible()
