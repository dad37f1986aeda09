from pathlib import Path
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import pytest
import shapely

import worldmove_core as wm
from worldmove_core.places import catalogue
from worldmove_core.places.boundary import resolve
from worldmove_core.places.search import choose


def test_the_catalogue_covers_the_world():
    cities = wm.search()
    assert len(cities) >= 10_000
    assert len({city.country_code for city in cities}) >= 200
    assert all(city.population > 0 and city.area_km2 > 0 and not city.is_territory for city in cities)
    assert all(map(ZoneInfo, {city.time_zone for city in cities}))


def test_every_city_holds_its_centre():
    cities = wm.search()
    outlines = shapely.from_wkb([catalogue.outline_wkb(city.id) for city in cities])
    held = shapely.dwithin(outlines, shapely.points([(city.lon, city.lat) for city in cities]), 0.002)
    assert [city.label for city, holds in zip(cities, held, strict=True) if not holds] == []


def test_every_id_that_was_released_keeps_its_city():
    released = pd.read_csv(Path(__file__).parent / "released-cities.csv", keep_default_na=False)
    now = catalogue.table().to_pandas().set_index("id").loc[released.id]
    assert (now.country_code.to_numpy() == released.country_code).all()
    # A centre may move within its city, as Ordos's does by 29 km.
    assert np.abs(now[["lon", "lat"]].to_numpy() - released[["lon", "lat"]].to_numpy()).max() < 0.35


@pytest.mark.parametrize(
    ("name", "millions", "landmarks"),
    [
        ("Dubai", (2.3, 4), [(55.274, 25.197), (55.31, 25.27), (55.14, 25.08)]),  # Downtown, Deira, the Marina
        ("Sharjah", (1.3, 2.4), [(55.39, 25.357)]),
        ("Brasília", (2.5, 4.2), [(-47.883, -15.794), (-48.057, -15.833)]),  # the Plano Piloto, Taguatinga
        ("Kuwait City", (2.5, 4.8), [(47.978, 29.376), (48.08, 29.08)]),  # with Al Ahmadi
        ("Nashville", (1, 2.1), [(-86.78, 36.163), (-86.87, 35.925)]),  # with Franklin
        ("Mumbai", (19, 27), [(72.83, 18.93), (72.97, 19.2)]),  # with Thane
        ("Atlanta", (4.3, 6.3), [(-84.39, 33.755), (-84.55, 33.95)]),  # with Marietta
        ("Muzaffarpur", (0.35, 1), [(85.39, 26.12)]),  # without the plain of Bihar
        ("Venice", (0.2, 0.5), [(12.338, 45.434), (12.243, 45.492)]),  # with Mestre
    ],
)
def test_a_city_is_its_core_and_its_suburbs(name, millions, landmarks):
    city = choose(name)[0]
    assert (city.name, city.part_of) == (name, "")
    assert millions[0] < city.population / 1e6 < millions[1]
    assert shapely.contains_xy(resolve(city).shape, landmarks).all()


def test_a_suburb_is_part_of_the_city_that_people_know():
    parts = {name: choose(name)[0].part_of for name in ("Al Ahmadi", "Yokohama", "Fort Worth")}
    assert parts == {"Al Ahmadi": "Kuwait City", "Yokohama": "Tokyo", "Fort Worth": "Dallas"}


@pytest.mark.parametrize(
    "names", [("Shenzhen", "Guangzhou", "Hong Kong"), ("Dubai", "Sharjah"), ("Kinshasa", "Brazzaville")]
)
def test_merged_cities_are_split(names):
    shapes = [resolve(name).shape for name in names]
    assert shapely.union_all(shapes).area > 0.98 * sum(shape.area for shape in shapes)


@pytest.mark.parametrize(
    ("name", "km2", "millions"),
    [("Rwanda", 25_000, 14), ("Malta", 316, 0.54), ("Saarland", 2570, 0.99), ("Wales", 20_800, 3.2)],
)
def test_a_country_or_region_is_a_place(name, km2, millions):
    place = choose(name)[0]
    assert place.is_territory
    assert place.area_km2 == pytest.approx(km2, rel=0.15 if km2 > 1000 else 0.5)  # an island has a margin of sea
    assert place.population == pytest.approx(millions * 1e6, rel=0.1)


def test_a_region_generates_under_its_name():
    run = wm.generate("Malta", people=200, days=1)
    assert (run.name, run.info["time_zone"], run.info["place"]["country_code"]) == ("Malta", "Europe/Malta", "MT")


@pytest.mark.parametrize(
    ("name", "city"),
    [
        ("Kenya", "Nairobi"),
        ("Mexico", "Mexico City"),
        ("Texas", "Houston"),
        ("Florida", "Miami"),
        ("Bavaria", "Munich"),
    ],
)
def test_a_larger_one_offers_its_cities(name, city):
    assert wm.search(name)[0].name == city
    with pytest.raises(wm.InputError, match=f"too large.*{city}"):
        wm.make_profile(name)
