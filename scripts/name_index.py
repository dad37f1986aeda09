"""Every name that leads to an entry of the catalogue, with a weight in people."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
import shapely
from rapidfuzz.distance import Indel

from worldmove_core.places.names import PATH, Kind, Name, fold

LEAST_SUBURB = 15_000  # people
LEAST_COUNTRY = 5_000_000  # the weight of the smallest country, so that Grenada is not Granada
REGION_WEIGHT = 0.15
FORM_WEIGHT = 0.3  # of another form of a city's name, such as Bruges for Brugge
OTHER_WEIGHT = 0.02  # of any other name: "Victoria" is first the city of that name, and only then Hong Kong
EPONYMOUS = 0.05  # of a region's people: a city that holds more, and also goes by its name, is what that name means
OLD_NAMES = {"Ngerulmud": "Melekeok"}  # by which GeoNames' country table still lists a capital


def _of_place(key: int, own: set[str], others: list[str], people: float) -> Iterator[Name]:
    own = set(map(fold, own))
    yield from (Name(text, key, Kind.OWN, people) for text in own)
    for text in set(map(fold, others)) - own:
        if len(text) > 3 and any(name.startswith(f"{text} ") for name in own):  # Newcastle, for Newcastle upon Tyne
            yield Name(text, key, Kind.OWN, people)
        else:
            alike = any(Indel.normalized_similarity(text, name) > 0.5 for name in own)
            yield Name(text, key, Kind.OTHER, people * (FORM_WEIGHT if alike else OTHER_WEIGHT))


def _of_cities(cities: pd.DataFrame, places: pd.DataFrame, capital_names: dict[int, str]) -> Iterator[Name]:
    for city in cities.itertuples():
        place = places.loc[city.id]
        # A place that the estimate undercounts, or a capital, still goes before its smaller namesakes.
        people = max(city.population, min(place.population, 3 * city.population)) * (2 if place.capital else 1)
        # The number of a place's names measures its fame, which sets Spain's Barcelona well before Venezuela's.
        people *= np.clip(np.sqrt(len(place.alternatenames) / 30), 0.6, 1.8)
        own = {city.name, place["name"], capital_names.get(city.id), OLD_NAMES.get(place["name"])} - {None}
        yield from _of_place(city.id, own, place.alternatenames, people)

    whole = cities[cities.part_of == ""]
    rest = places[~places.index.isin(cities.id) & ((places.population >= LEAST_SUBURB) | places.capital)]
    pairs = shapely.STRtree(shapely.points(rest[["lon", "lat"]])).query(whole.outline.to_numpy(), "contains")
    for city, (key, place) in zip(whole.iloc[pairs[0]].itertuples(), rest.iloc[pairs[1]].iterrows(), strict=True):
        if place.capital:  # New Delhi
            for name in (place["name"], capital_names[key], *place.alternatenames):
                yield Name(fold(name), city.id, Kind.OTHER, city.population * FORM_WEIGHT)
        else:
            yield Name(fold(place["name"]), city.id, Kind.SUBURB, min(place.population, city.population) / 4)


def _of_territories(areas: pd.DataFrame) -> Iterator[Name]:
    for area in areas.itertuples():
        is_region = area.outline_kind == "region"
        people = area.population * REGION_WEIGHT if is_region else max(area.population, LEAST_COUNTRY)
        for name in (area.name, f"{area.name} {area.outline_kind}", *area.own_names):
            yield Name(fold(name), area.id, Kind.OWN, people)
        yield from (Name(fold(name), area.id, Kind.OTHER, people * OTHER_WEIGHT) for name in area.other_names)
        yield from (Name(fold(code), area.id, Kind.CODE, 0) for code in area.codes)


def _yielding(names: pd.DataFrame, entries: pd.DataFrame, capitals: set[int]) -> pd.Index:
    """The rows of names that give way where a city and a territory of one country share a name.

    Paris, Wien and Singapore are cities. Mexico, Kuwait and Kansas are not, though their cities go by those names too.
    """
    names = names.join(entries.set_index("id")[["name", "country_code", "population", "outline_kind"]], on="place")
    names = names[names.kind <= Kind.OTHER].reset_index(names="row")
    is_territory = names.outline_kind.isin(["country", "region"])
    pairs = names[~is_territory].merge(names[is_territory], on=["text", "country_code"], suffixes=("", "_area"))
    name = pairs["name"].map(fold)
    share = pairs.population / pairs.population_area
    city_wins = np.where(
        pairs.outline_kind_area == "country",
        (name == pairs.text) & pairs.place.isin(capitals),
        (name == pairs.text) | (share > np.where(name == pairs.text + " city", 0.5, EPONYMOUS)),
    )
    lost = pairs[~city_wins & (pairs.kind_area == Kind.OWN) & ~pairs.row_area.isin(pairs.row_area[city_wins])]
    return pd.Index([*pairs.row_area[city_wins], *lost.row])


def write_names(entries: pd.DataFrame, places: pd.DataFrame, capital_names: dict[int, str]) -> None:
    is_city = entries.id.isin(places.index)
    table = pd.DataFrame([*_of_cities(entries[is_city], places, capital_names), *_of_territories(entries[~is_city])])
    table = table.query("text != ''").sort_values(["text", "weight"], ascending=[True, False])
    table = table.drop_duplicates(["text", "place"]).assign(weight=lambda table: np.ceil(table.weight))
    table.loc[_yielding(table, entries, set(capital_names)), "weight"] = 1
    table.astype({"place": "int32", "kind": "int8", "weight": "int32"}).to_parquet(
        PATH,
        index=False,
        compression="zstd",
        compression_level=19,
        use_dictionary=["place", "kind", "weight"],
        column_encoding={"text": "DELTA_BYTE_ARRAY"},
    )
