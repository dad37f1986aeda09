import io
import json
import re
import shutil
import sys
import threading
import zipfile

import numpy as np
import pandas as pd
import pytest
import requests
import shapely
from PIL import Image
from playwright.sync_api import expect

import worldmove_core as wm
from tests.portal.gestures import blue, choose, click_map, downloaded
from worldmove_core.analysis.districts import zoning
from worldmove_core.portal.widgets import scenes


def test_click_a_city_on_the_world_map(page, portal, pixels):
    page.goto(f"{portal}/?at=63,-15,3")
    assert blue(pixels("world")) > 20
    assert "Iceland" in click_map(page, -21.895, 64.135, (63, -15, 3))
    expect(page.get_by_role("heading", name="Reykjavík, Iceland")).to_be_visible()
    assert blue(pixels("flows")) > 2000


def test_search_and_download(page, label, portal, pixels, tmp_path):
    page.goto(portal)
    page.get_by_role("textbox", name="City").press_sequentially("nairbi")
    page.get_by_role("link", name="Nairobi, Kenya").click()
    assert blue(pixels("flows")) > 2000
    label("Points of interest: absent")
    zipfile.ZipFile(downloaded(page, page.get_by_role("link", name="Download zip"))).extractall(tmp_path)
    assert wm.Run(tmp_path).stays.equals(wm.generate("Nairobi", people=10_000).stays)
    page.get_by_role("radio", name="Download").click()
    assert pd.read_csv(downloaded(page, page.get_by_role("link", name="CSV").first)).person.nunique() == 10_000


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


def test_edit_an_outline_and_upload_a_boundary(page, portal, tmp_path):
    page.goto(f"{portal}/draw?near=Suva&outline=true")
    expect(page.get_by_text(re.compile(r"\d+ km², up to"))).to_be_visible()
    frame = page.frame_locator("iframe")
    frame.locator(".leaflet-draw-edit-edit").click()
    frame.locator(".leaflet-editing-icon").first.drag_to(frame.locator("#map_div"), target_position={"x": 150, "y": 60})
    frame.get_by_title("Save changes").click()
    expect(page.get_by_text("Area near")).to_be_visible()
    (path := tmp_path / "[a](b) *c*.geojson").write_text("{")
    page.locator("input[type=file]").set_input_files(path)
    expect(page.get_by_text("Cannot read _a_(b) _c_.geojson")).to_be_visible()
    page.get_by_role("button", name="Remove").click()
    path.write_text(json.dumps(shapely.box(36.8, -1.3, 36.85, -1.25).__geo_interface__))
    page.locator("input[type=file]").set_input_files(path)
    expect(page.get_by_text("Area near Nairobi")).to_be_visible()


def test_the_animation_plays_and_follows_a_person(page, portal, pixels):
    page.goto(f"{portal}/city?city=Nairobi&view=Trajectories&t=4")
    night = pixels("people")
    clock = page.locator("output")
    expect(clock).to_have_text("Mon 02:00")
    page.get_by_role("slider", name="Time").fill("20")
    page.get_by_role("button", name="Play").click()
    expect(clock).not_to_have_text("Mon 10:00")
    page.get_by_role("button", name="Pause").click()
    assert blue(pixels("people")) > 3 * blue(night)
    expect(page).to_have_url(re.compile(r"t=2\d"))
    page.goto(f"{portal}/city?city=Nairobi&view=Trajectories&at=-1.28,36.82,10")
    pixels("people")
    person = click_map(page, 36.82, -1.28, (-1.28, 36.82, 10)).split()[1]
    expect(page.get_by_text(f"The days of person {person}")).to_be_in_viewport()
    expect(page).not_to_have_url(re.compile("at="))  # the camera has gone to their places


@pytest.mark.parametrize(
    ("query", "text"),
    [
        ("view=Heatmaps&two=true&measure=Day+minus+night&grid=H3+hexagons", "less those at 03:30"),
        ("flows=Any+window&on=Weekend", "Trips (synthetic)"),
        ("view=Profile&feature=Popularity", "Percentile by jobs (estimated, model-labelled centres)"),
        ("view=Charts", "Commute lengths"),
        ("view=Validate", "Daily motifs"),
        ("view=Validate&check=Embeddings", "k-means cluster"),
        ("view=Validate&check=Benchmark", "beside Ditras"),
        ("view=Analyse", "Infectious per 100,000, as usual"),
        ("view=What+if&wfh=50", "Trips to work"),
        ("view=Compare&against=Another+seed", "Trips to work"),
        ("view=Analyse&analysis=Emissions", "a km² (estimated)"),
        ("view=Charts&walk=20", "Modes (partly supplied)"),
        ("commute=0", "Nobody in this run has a workplace"),
        ("commute=0&view=Profile&feature=Jobs", "Jobs a km²"),
        ("commute=0&view=Charts", "Commute lengths"),
        ("stay_home=80&commute=80", "80% commuting add up to over 100%"),
    ],
)
def test_every_view_at_phone_width(page, portal, query, text):
    page.set_viewport_size({"width": 390, "height": 800})
    page.goto(f"{portal}/city?city=Suva&people=800&{query}")
    expect(page.get_by_text(text).first).to_be_visible()
    assert page.get_by_test_id("stMain").evaluate("main => main.scrollWidth <= main.clientWidth")


@pytest.mark.parametrize("stay_home", ["", "&stay_home=97&commute=1"])
def test_axes_fit_their_data_and_repeat_no_label(page, portal, stay_home):
    page.goto(f"{portal}/city?city=Suva&people=800&view=Charts{stay_home}")
    axes = page.locator(".role-axis-label")
    expect(axes).to_have_count(12)
    labels = [axis.locator("text").all_text_contents() for axis in axes.all()]
    assert all(len(set(some)) == len(some) > 1 for some in labels)
    top = float(next(some for some in labels if "%" in some[0])[-1].removesuffix("%"))
    assert top <= 10 if stay_home else 40 <= top <= 80


def test_side_by_side_fits_the_city(page, portal, pixels):
    page.goto(f"{portal}/city?city=Lagos&view=Heatmaps")
    pixels("heat")
    page.get_by_text("Side by side").click()
    expect(page.locator('.wm-pane[data-drawn="heat"]')).to_have_count(2)
    for pane in page.locator(".wm-pane").all():
        for edge in ("Igbessa", "Ebute Ikorodu"):
            expect(pane.get_by_text(edge, exact=True)).to_be_in_viewport()


def test_the_epidemic_opens_while_it_is_still_spreading():
    run = wm.generate("Suva", people=800)
    population = np.full(len(regions := zoning(run, None, 800)), 1e5)
    infectious = np.outer([0, 0, 0, 9000, 0], np.ones(len(population)))
    infectious[2, ::2] = 300
    assert scenes.outbreak(run.folder.name, regions, infectious, population, "")["clocks"] == [2]


def test_views_that_take_a_file(page, label, portal, pixels, raster, tmp_path):
    traces = wm.export(wm.generate("Suva", people=120, seed=3), "stays.csv", tmp_path / "traces.csv")
    layer = raster(np.arange(100).reshape(10, 10), (178.3, -18.3, 178.7, -17.9))
    for query, file, text in [
        ("view=Validate", traces, "Real trips per thousand"),
        ("view=Analyse&analysis=Prediction", traces, "Top-5 gain, points"),
        ("view=Analyse&analysis=Exposure", layer, "Exposure, by home"),
    ]:
        page.goto(f"{portal}/city?city=Suva&people=800&{query}")
        expect(page.get_by_role("radio", name="Flows")).to_be_visible()
        page.get_by_test_id("stMain").locator("input[type=file]").set_input_files(file)
        expect(page.get_by_text(text).first).to_be_visible()
    page.goto(portal)
    page.get_by_text("Open a city downloaded").click()
    page.locator("input[type=file]").set_input_files(
        wm.export(wm.generate("Suva", people=120), "worldmove", tmp_path / "Suva.zip")
    )
    label("Trajectories: supplied")
    assert blue(pixels("flows")) > 1000


def test_a_users_jobs_can_be_uploaded(page, portal, tmp_path):
    (path := tmp_path / "employers.csv").write_text("lon,lat,jobs\n178.45,-18.12,9000\n")
    page.goto(f"{portal}/city?city=Suva&people=800")
    expect(page.get_by_text("mean commute")).to_be_visible()
    page.get_by_role("button", name="Inputs").click()
    page.get_by_test_id("stFileUploader").filter(has_text="Jobs").locator("input").set_input_files(path)
    expect(page.get_by_text("Jobs: partly supplied")).to_be_visible()


def test_a_doubtful_file_is_settled_with_drop_downs_that_the_address_keeps(page, portal, tmp_path):
    text = "Ward,lon,lat,staff_2010,staff_2020\nSão João,178.45,-18.12,1000,9000\n"
    (path := tmp_path / "employers.csv").write_bytes(text.encode("cp1252"))
    page.goto(f"{portal}/city?city=Suva&people=800")
    expect(page.get_by_text("mean commute")).to_be_visible()
    page.get_by_role("button", name="Inputs").click()
    page.get_by_test_id("stFileUploader").filter(has_text="Jobs").locator("input").set_input_files(path)
    expect(page.get_by_text("is not UTF-8 text")).to_be_visible()
    page.get_by_text("How it is read", exact=True).click()
    choose(page, "Encoding", "cp1252")
    expect(page.get_by_text("Its columns of numbers are: staff_2010, staff_2020")).to_be_visible()
    expect(page.get_by_test_id("stDataFrame")).to_contain_text("São João")
    choose(page, "jobs", "staff_2020")
    expect(page.get_by_text("staff_2020 as jobs")).to_be_visible()
    page.reload()
    expect(page.get_by_text("staff_2020 as jobs")).to_be_visible()


def test_traces_are_settled_with_drop_downs_too(page, portal, tmp_path):
    stays = pd.read_csv(wm.export(wm.generate("Suva", people=60), "stays.csv", tmp_path / "stays.csv"))
    stays.rename(columns={"person": "who"}).replace({"home": "Zu Hause H"}).to_csv(tmp_path / "t.csv", index=False)
    page.goto(f"{portal}/city?city=Suva&people=800&view=Validate")
    expect(page.get_by_text("Daily motifs").first).to_be_visible()
    page.get_by_test_id("stMain").locator("input[type=file]").set_input_files(tmp_path / "t.csv")
    expect(page.get_by_text("has no column named person")).to_be_visible()
    page.get_by_text("How it is read", exact=True).click()
    choose(page, "person", "who")
    expect(page.get_by_text("mean no one activity")).to_be_visible()
    choose(page, "Zu Hause H", "home")
    expect(page.get_by_text("Zu Hause H as home")).to_be_visible()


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


def test_a_doubtful_population_is_flagged(page, portal):
    page.goto(f"{portal}/city?city=Abu+Dhabi&people=500")
    expect(page.get_by_text("The estimate may be far off")).to_be_visible()


def test_a_doubtful_name_offers_its_candidates(page, portal):
    page.goto(f"{portal}/city?city=Springfield")
    expect(page.get_by_text("could mean several places")).to_be_visible()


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
