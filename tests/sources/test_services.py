import io
import json
import re
import socket
import zipfile

import numpy as np
import pandas as pd
import pytest

import worldmove_core as wm
from worldmove_core.places.grid import cover
from worldmove_core.sources import ghs
from worldmove_core.sources.raster import service_counts

KENYA = "ken_pop_2025_CN_1km_R2025A_UA_v1.tif"
BOX = (36.78, -1.32, 36.86, -1.25)
CAFE = json.dumps(
    {"elements": [{"type": "way", "id": 1, "center": {"lon": 36.8, "lat": -1.3}, "tags": {"amenity": "cafe"}}]}
).encode()
TIMED_OUT = b'{"elements": [], "remark": "runtime error: Query timed out"}'


@pytest.fixture
def tif(raster):
    return raster(np.full((70, 80), 10), BOX).read_bytes()


def profile(**options):
    return wm.make_profile(BOX, surroundings=False, **options)


def test_a_default_run_asks_no_service_and_is_the_same_offline(services, monkeypatch):
    online = profile()
    monkeypatch.setenv("WORLDMOVE_OFFLINE", "1")
    assert profile(population="estimate").info == online.info
    assert (online.inputs["population"].status, online.inputs["pois"].status) == ("estimated", "absent")
    assert not services.requests


def test_measured_inputs_come_on_request_and_are_cached(services, tif):
    services.replies.update({KENYA: [tif], "overpass": [CAFE]})
    first = profile(population="worldpop", pois="osm")
    assert (first.inputs["population"].status, first.inputs["pois"].status) == ("measured", "measured")
    assert (first.info["population"], first.cells.poi_cafe.sum()) == (56_000, 1)
    assert profile(population="worldpop", pois="osm").folder == first.folder
    assert len(services.requests) == 2
    assert all(agent.startswith("WorldMove/") for _, agent, _ in services.requests)
    assert any("[bbox:-1.3300,36.7700,-1.2400,36.8700]" in body for *_, body in services.requests)


@pytest.mark.parametrize("fault", [404, 406, 429, 504, "stall", "cut", "short", b"<html>"])
def test_a_failure_is_an_error_and_is_not_remembered(services, tif, fault):
    replies = {KENYA: tif, "overpass": CAFE}
    for path, body in replies.items():
        services.replies[path] = [{"cut": ("cut", body), "short": body[: len(body) // 2]}.get(fault, fault)]
    with pytest.raises(wm.InputError, match="Overpass"):
        profile(pois="osm")
    assert sum(path.endswith("overpass") for path, *_ in services.requests) == (1 if fault in (404, 406) else 3)
    with pytest.raises(wm.InputError, match="WorldPop"):
        profile(population="worldpop", pois="none")
    services.replies.update({path: [body] for path, body in replies.items()})
    assert profile(population="worldpop", pois="osm").info["population"] == 56_000


def test_a_busy_server_is_tried_again(services, tif):
    services.replies[KENYA] = [429, ("cut", tif), tif]
    assert profile(population="worldpop").info["population"] == 56_000


@pytest.mark.parametrize("tag", ['"1"', '"changed"'])
def test_a_cut_download_goes_on_where_it_stopped_if_the_server_allows(services, raster, tag):
    tif = raster(np.full((280, 320), 0.625), BOX).read_bytes()
    services.replies[KENYA] = [("cut", tif), 404]
    services.tag = tag
    with pytest.raises(wm.InputError, match="WorldPop"):
        profile(population="worldpop")
    services.replies[KENYA] = [tif]
    assert profile(population="worldpop").info["population"] == 56_000
    assert (services.sent[-1] < 0.7 * len(tif)) == (tag == '"1"')


def test_overpass_gets_30_seconds_after_a_429_even_from_the_next_run(services):
    services.replies["overpass"] = [429, 429, 429, CAFE]
    with pytest.raises(wm.InputError, match="429"):
        profile(pois="osm")
    profile(pois="osm")
    assert [round(pause) for pause in services.pauses] == [0, 30, 30, 30]


def test_overpass_is_asked_by_key_and_value_and_scans_a_box_once(services):
    services.replies["overpass"] = [CAFE]
    profile(pois="osm")
    statements = re.findall(r"nwr(.*?);", services.requests[0][2])
    assert '["amenity"="cafe"]' in statements
    assert [one for one in statements if '"="' not in one] == ['[~"^(shop|office|healthcare|craft)$"~"."]']


def test_a_box_that_timed_out_is_not_sent_again_and_its_quarters_serve_offline(services, monkeypatch):
    services.replies["overpass"] = [TIMED_OUT, CAFE]
    first = profile(pois="osm")
    assert (profile(pois="osm").folder, len(services.requests)) == (first.folder, 5)
    monkeypatch.setenv("WORLDMOVE_OFFLINE", "1")
    assert profile(pois="osm").folder == first.folder


def test_one_failed_box_loses_only_its_own_pois(services):
    corners = [(36.785, -1.315), (36.855, -1.315), (36.785, -1.255), (36.855, -1.255)]
    cafes = [
        {"type": "node", "id": n, "lon": x, "lat": y, "tags": {"amenity": "cafe"}} for n, (x, y) in enumerate(corners)
    ]
    cafes = json.dumps({"elements": cafes}).encode()
    services.replies["overpass"] = [TIMED_OUT, 400, cafes]
    partial = profile(pois="osm")
    assert "HTTP 400, so 25% of the area is missing" in partial.inputs["pois"].note
    assert (partial.cells.mapped == ((partial.cells.lon > 36.82) | (partial.cells.lat > -1.285))).mean() > 0.8
    assert ("missing" in profile(pois="osm").inputs["pois"].note, len(services.requests)) == (False, 6)


@pytest.mark.parametrize(
    ("city", "fetched"),
    [("Rome", ["ita"]), ("Hong Kong", ["hkg"]), ("Macau", ["mac"]), ("Basel", ["che", "deu", "fra"])],
)
def test_worldpop_fetches_only_the_countries_that_it_needs_and_has(services, raster, city, fetched):
    services.replies["v1.tif"] = [raster(np.full((180, 360), 1e6), (-180, -90, 180, 90)).read_bytes()]
    wm.make_profile(city, population="worldpop")
    assert [path.split("/")[-1][:3] for path, *_ in services.requests] == fetched


def test_fine_tuning_on_worldpop(services, tif, tmp_path):
    traces = wm.export(wm.generate(BOX, people=120, surroundings=False, stay_home=0.7), "stays.csv", tmp_path / "t.csv")
    services.replies[KENYA] = [tif]
    tuned = wm.finetune(traces, tmp_path / "m.safetensors", place=BOX, population="worldpop")
    run = wm.generate(BOX, people=100, population="worldpop", model=tmp_path / "m.safetensors")
    assert (len(services.requests), run.info["population"], run.inputs["level"].status) == (1, 56_000, "supplied")
    assert tuned.scores.after["Mean KS"] < tuned.scores.before["Mean KS"]


def test_no_network(services, monkeypatch):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        for name in ("WORLDPOP", "OVERPASS"):
            monkeypatch.setenv(f"WORLDMOVE_{name}_URL", f"http://127.0.0.1:{closed.getsockname()[1]}")
        with pytest.raises(wm.InputError, match="could not be reached"):
            profile(population="worldpop")


def test_offline_sends_nothing(services, monkeypatch):
    monkeypatch.setenv("WORLDMOVE_OFFLINE", "1")
    with pytest.raises(wm.InputError, match="offline"):
        profile(pois="osm")
    assert not services.requests


def test_a_damaged_download_is_fetched_again(services, tif, tmp_path):
    services.replies[KENYA] = [tif]
    profile(population="worldpop")
    next(tmp_path.glob("cache/downloads/*/*.tif")).write_bytes(tif[:-9] + bytes(9))
    assert profile(population="worldpop").info["population"] == 56_000
    assert len(services.requests) == 2


def test_worldpop_asks_its_index_after_a_404_and_has_100_m(services, tif):
    listing = {"data": [{"popyear": "2025", "files": ["https://data.worldpop.org/GIS/moved.tif"]}]}
    services.replies.update({"R25A_100m?iso3=KEN": [json.dumps(listing).encode()], "/GIS/moved.tif": [tif]})
    assert profile(population="worldpop-100m", pois="none").info["population"] == 56_000
    assert services.requests[0][0].endswith("/KEN/v1/100m/constrained/ken_pop_2025_CN_100m_R2025A_v1.tif")


def test_worldpop_across_a_border(services, data):
    files = {
        code: data / "population" / "originals" / f"{code}_ppp_2020_1km_Aggregated_UNadj.tif" for code in ("gmb", "sen")
    }
    services.replies.update({KENYA.replace("ken", code): [file.read_bytes()] for code, file in files.items()})
    box = (-16.6, 13.45, -16.2, 13.8)
    options = {"pois": "none", "surroundings": False}
    both = wm.make_profile(box, population="worldpop", **options)
    grid = cover(both.boundary.shape_km, both.projection)
    assert min(parts := [service_counts([file], grid).sum() for file in files.values()]) > 10_000
    assert both.info["population"] == pytest.approx(sum(parts), abs=2)


def test_ghs(services, data):
    assert ghs.tiles_of(np.array([[72.9, 19.1], [-119.8, 36.75]])) == {(7, 26), (5, 8)}
    with zipfile.ZipFile(tile := io.BytesIO(), "w") as archive:
        archive.write(data / "population" / "originals" / "ghsl_sao_paulo.tif", "tile.tif")
    services.replies["_R12_C14.zip"] = [tile.getvalue()[:-50], tile.getvalue()]
    assert 19e6 < wm.make_profile("Sao Paulo", population="ghs").info["population"] < 21.7e6


def test_overpass_with_a_remark_is_split_and_never_used(services, data):
    remark = (data / "samples" / "overpass_remark_runtime_error.json").read_bytes()
    services.replies["overpass"] = [json.dumps(json.loads(remark) | json.loads(CAFE)).encode()]
    with pytest.raises(wm.InputError, match="did not finish"):
        profile(pois="osm")
    services.replies["overpass"] = [CAFE]
    assert profile(pois="osm").cells.poi_cafe.sum() == 1  # each part names the same café


def test_a_real_overpass_reply(services, data):
    services.replies["overpass"] = [(data / "samples" / "overpass_dakar_osmnx_cache.json").read_bytes()]
    assert wm.make_profile("Dakar", pois="osm").cells.filter(like="poi_").to_numpy().sum() > 1000


@pytest.mark.parametrize(
    ("wof_id", "status"), [(102016915, "measured"), (890517899, "measured"), (102017831, "estimated")]
)
def test_whos_on_first(services, data, wof_id, status):
    records = {file.name: [file.read_bytes()] for file in (data / "population" / "originals" / "wof").iterdir()}
    index = pd.DataFrame({"id": [str(wof_id)], "gn_id": "3871336", "placetype": "locality"}).to_parquet()
    services.replies.update(
        records | {"admin-cl-latest.parquet": [index], "102/016/833/102016833.geojson": records["102016915.geojson"]}
    )
    run = wm.make_profile("Santiago, Chile", boundary="wof", population="estimate", pois="none")
    assert run.inputs["boundary"].status == status
    assert "Who's On First" in run.inputs["boundary"].source


def test_green_space_from_overpass(services, town):
    ring = [
        {"lon": lon, "lat": lat} for lon, lat in [(-21.92, 64.12), (-21.86, 64.12), (-21.86, 64.14), (-21.92, 64.12)]
    ]
    relation = {"type": "relation", "members": [{"geometry": ring[:3]}, {"geometry": ring[2:]}]}
    services.replies["overpass"] = [json.dumps({"elements": [relation]}).encode()]
    assert wm.exposure(town, "osm").summary["Mean at home"] > 0
    assert 'wr["leisure"="park"];' in services.requests[0][2]


def test_the_check_command_reports_each_service(services, command):
    status, out, _ = command("check")
    assert (status, out.count("FAILED")) == (1, 5)
