import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect

import worldmove_core as wm
from tests.portal.gestures import at_rest, blue, choose


@pytest.mark.parametrize(
    ("query", "before", "after"),
    [
        ("view=Validate", "Daily motifs", "Real trips per thousand"),
        ("view=Analyse&analysis=Prediction", "Real traces of this area", "Top-5 gain, points"),
        ("view=Analyse&analysis=Exposure", "for green space", "Exposure, by home"),
    ],
)
def test_a_view_takes_a_file(page, portal, raster, tmp_path, query, before, after):
    traces = wm.export(wm.generate("Suva", people=120, seed=3), "stays.csv", tmp_path / "traces.csv")
    layer = raster(np.arange(100).reshape(10, 10), (178.3, -18.3, 178.7, -17.9))
    page.goto(f"{portal}/city?city=Suva&people=800&{query}")
    expect(page.get_by_text(before).first).to_be_visible()
    at_rest(page)
    page.get_by_test_id("stMain").locator("input[type=file]").set_input_files(layer if "Exposure" in query else traces)
    expect(page.get_by_text(after).first).to_be_visible()


def test_a_city_from_worldmoves_site_is_opened(page, label, portal, pixels, tmp_path):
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
