import re
import zipfile

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect

import worldmove_core as wm
from tests.portal.gestures import blue, click_map, downloaded
from worldmove_core.analysis.districts import zoning
from worldmove_core.portal.widgets import scenes


def test_click_a_city_on_the_world_map(page, portal, pixels):
    page.goto(f"{portal}/?at=63,-15,3")
    assert blue(pixels("world")) > 20
    assert "Iceland" in click_map(page, -21.895, 64.135, (63, -15, 3))
    expect(page.get_by_role("heading", name="Reykjavík, Iceland")).to_be_visible()
    assert blue(pixels("flows")) > 2000


def test_a_misspelt_search_opens_the_city(page, label, portal, pixels):
    page.goto(portal)
    page.get_by_role("textbox", name="City").press_sequentially("nairbi")
    page.get_by_role("link", name="Nairobi, Kenya").click()
    assert blue(pixels("flows")) > 2000
    label("Points of interest: absent")


def test_the_downloads_are_the_run_that_python_makes(page, portal, tmp_path):
    page.goto(f"{portal}/city?city=Nairobi&view=Download")
    zipfile.ZipFile(downloaded(page, page.get_by_role("link", name="Download zip"))).extractall(tmp_path)
    assert wm.Run(tmp_path).stays.equals(wm.generate("Nairobi", people=10_000).stays)
    assert pd.read_csv(downloaded(page, page.get_by_role("link", name="CSV").first)).person.nunique() == 10_000


def test_the_animation_plays(page, portal, pixels):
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


def test_a_click_follows_a_person(page, portal, pixels):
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


def test_a_doubtful_population_is_flagged(page, portal):
    page.goto(f"{portal}/city?city=Abu+Dhabi&people=500")
    expect(page.get_by_text("The estimate may be far off")).to_be_visible()


def test_a_doubtful_name_offers_its_candidates(page, portal):
    page.goto(f"{portal}/city?city=Springfield")
    expect(page.get_by_text("could mean several places")).to_be_visible()
