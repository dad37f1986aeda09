import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

import worldmove_core as wm
from worldmove_core.places.search import choose


@pytest.mark.parametrize(
    ("query", "name", "country"),
    [
        ("NAIROBI", "Nairobi", "KE"),
        ("Bombay", "Mumbai", "IN"),
        ("北京", "Beijing", "CN"),
        ("München", "Munich", "DE"),
        ("Köln", "Cologne", "DE"),
        ("sao paulo", "São Paulo", "BR"),
        ("Córdoba, Argentina", "Córdoba", "AR"),
        ("cordoba spain", "Córdoba", "ES"),
        ("London", "London", "GB"),
        ("Portland, Maine", "Portland", "US"),
        ("Adamstown", "Adamstown", "PN"),
        ("Wien", "Vienna", "AT"),
        ("Firenze", "Florence", "IT"),
        ("Rome", "Rome", "IT"),
        ("Cork, Ireland", "Cork", "IE"),
        ("Kuwait", "Kuwait", "KW"),
        ("Grenada", "Grenada", "GD"),
        ("Rwanda", "Rwanda", "RW"),
        ("Malta", "Malta", "MT"),
        ("Hanover", "Hannover", "DE"),
        ("Sydney NSW", "Sydney", "AU"),
        ("Newcastle, England", "Newcastle upon Tyne", "GB"),
        ("New Delhi", "Delhi", "IN"),
        ("New York", "New York City", "US"),
        ("Washington DC", "Washington", "US"),
    ],
)
def test_a_clear_name_is_found_and_chosen(query, name, country):
    best = wm.search(query)[0]
    assert (best.name, best.country_code) == (name, country)
    assert choose(query)[0] == best


@pytest.mark.parametrize("name", ["Singapore", "Luxembourg", "Paris", "Washington"])
def test_a_city_goes_before_the_territory_of_its_name(name):
    assert not choose(name)[0].is_territory


@pytest.mark.parametrize(
    ("query", "offered"),
    [
        ("Niarobi", "Nairobi, Kenya"),
        ("Londo", "London, United Kingdom"),
        ("Newcastle", "several places.*upon Tyne.*New South Wales"),
        ("Springfield", "several places.*Missouri"),
        ("Aspen", "Too small for the catalogue: Aspen, United States"),
        ("Salisbury", "Salisbury, United Kingdom"),
        ("Versailles", "Paris, France.*by its suburb Versailles"),
        ("Nairobi, Peru", "Nairobi, Kenya"),
    ],
)
def test_a_weak_or_doubtful_match_stops_and_lists_the_candidates(query, offered):
    with pytest.raises(wm.InputError, match=offered):
        wm.make_profile(query)


def test_a_search_still_forgives_a_typo():
    assert wm.search("Niarobi")[0].name == "Nairobi"


def test_namesakes_come_largest_first():
    assert [city.country_code for city in wm.search("Newcastle")[:3]] == ["GB", "AU", "ZA"]


def test_a_nickname_that_begins_alike_is_not_offered():
    assert {city.country_code for city in wm.search("New York")} == {"US"}


def test_a_match_by_another_name_says_which(command, tmp_path):
    assert "by its other name Bombay" in command("cities", "Bombay")[1]
    assert json.loads(command("cities", "Bombay", "--json")[1])[0]["matched"] == "its other name Bombay"
    assert "by its other name Hanover" in command("profile", "Hanover", "--out", tmp_path / "p")[1]
    assert wm.search("Mumbai")[0].matched == ""


def test_a_batch_lists_every_doubt_before_it_begins(command, tmp_path):
    (names := tmp_path / "cities.txt").write_text("Name\nLucca\nSpringfield\nNiarobi\n")
    status, _, error = command("batch", "--list", names, "--out", tmp_path / "out")
    assert status == 2
    assert "'Niarobi'" in error
    assert "Name" not in error
    assert "'Springfield' could mean several places" in error
    assert not (tmp_path / "out").exists()


@given(st.integers(0, 1000))
def test_a_large_citys_label_leads_back_to_it(rank):
    city = wm.search()[rank]
    assert choose(city.label)[0] == choose(str(city.id))[0] == city
