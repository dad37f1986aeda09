"""Every name that leads to an entry of the catalogue, with a weight in people."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
import shapely
from rapidfuzz.distance import OSA

from worldmove_core.places.names import PATH, Kind, Name, fold

LEAST_SUBURB = 15_000  # people
REGION_WEIGHT = 0.1  # "Washington" is first the city, and only then the state
SPELLING_WEIGHT = 0.3  # of another spelling, such as Basrah for Basra
OTHER_WEIGHT = 0.02  # of any other name: "Victoria" is first the city of that name, and only then Hong Kong
OLD_NAMES = {"Ngerulmud": "Melekeok"}  # by which GeoNames' country table still lists a capital


def _of_place(key: int, own: set[str], others: list[str], people: float) -> Iterator[Name]:
    own = set(map(fold, own))
    yield from (Name(text, key, Kind.OWN, people) for text in own)
    for text in set(map(fold, others)) - own:
        if len(text) > 3 and any(name.startswith(f"{text} ") for name in own):  # Newcastle, for Newcastle upon Tyne
            yield Name(text, key, Kind.OWN, people)
        else:
            spelling = any(OSA.distance(text, name) <= len(name) // 6 for name in own)
            yield Name(text, key, Kind.OTHER, people * (SPELLING_WEIGHT if spelling else OTHER_WEIGHT))


def _of_cities(cities: pd.DataFrame, places: pd.DataFrame, capital_names: dict[int, str]) -> Iterator[Name]:
    for city in cities.itertuples():
        place = places.loc[city.id]
        # A place that the estimate undercounts, or a capital, still goes before its smaller namesakes.
        people = max(city.population, min(place.population, 3 * city.population)) * (2 if place.capital else 1)
        # The number of a place's names measures its fame, which parts the Barcelonas and not the Córdobas.
        people *= np.clip(np.sqrt(len(place.alternatenames) / 30), 0.6, 1.8)
        own = {city.name, place["name"], capital_names.get(city.id), OLD_NAMES.get(place["name"])} - {None}
        yield from _of_place(city.id, own, place.alternatenames, people)

    whole = cities[cities.part_of == ""]
    rest = places[~places.index.isin(cities.id) & ((places.population >= LEAST_SUBURB) | places.capital)]
    pairs = shapely.STRtree(shapely.points(rest[["lon", "lat"]])).query(whole.outline.to_numpy(), "contains")
    for city, (key, place) in zip(whole.iloc[pairs[0]].itertuples(), rest.iloc[pairs[1]].iterrows(), strict=True):
        if place.capital:  # New Delhi
            for name in (place["name"], capital_names[key], *place.alternatenames):
                yield Name(fold(name), city.id, Kind.OTHER, city.population * SPELLING_WEIGHT)
        else:
            yield Name(fold(place["name"]), city.id, Kind.SUBURB, min(place.population, city.population) / 2)


def _of_territories(areas: pd.DataFrame, within: pd.Series, city_names: list[Name]) -> Iterator[Name]:
    # Someone who asks for Paris or Singapore means the city, not the territory that is named after it.
    taken = {(name.text, area) for name in city_names if name.kind == Kind.OWN for area in within[name.place]}
    for area in areas.itertuples():
        people = area.population * (REGION_WEIGHT if area.outline_kind == "region" else 1)
        own = {fold(name) for name in (area.name, f"{area.name} {area.outline_kind}", *area.own_names)}
        for text in own | set(map(fold, area.other_names)):
            kind, weight = (Kind.OWN, people) if text in own else (Kind.OTHER, people * SPELLING_WEIGHT)
            is_named_after = any((name, area.id) in taken for name in (text, *([] if text in own else own)))
            yield Name(text, area.id, kind, 1 if is_named_after else weight)
        yield from (Name(fold(code), area.id, Kind.CODE, 0) for code in area.codes)


def write_names(entries: pd.DataFrame, places: pd.DataFrame, capital_names: dict[int, str]) -> None:
    is_city = entries.id.isin(places.index)
    names = list(_of_cities(entries[is_city], places, capital_names))
    names += list(_of_territories(entries[~is_city], entries.set_index("id").within, names))
    table = pd.DataFrame(names).query("text != ''").sort_values(["text", "weight"], ascending=[True, False])
    table = table.drop_duplicates(["text", "place"]).assign(weight=lambda table: np.ceil(table.weight))
    table.astype({"place": "int32", "kind": "int8", "weight": "int32"}).to_parquet(
        PATH,
        index=False,
        compression="zstd",
        compression_level=19,
        use_dictionary=["place", "kind", "weight"],
        column_encoding={"text": "DELTA_BYTE_ARRAY"},
    )
