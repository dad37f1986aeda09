"""Find the catalogue's cities, countries and regions by name."""

import os
from collections.abc import Iterable
from dataclasses import replace

from worldmove_core.errors import InputError
from worldmove_core.places import catalogue, matching, names
from worldmove_core.places.catalogue import City
from worldmove_core.places.names import Kind, Name, fold

MAX_QUERY = 200  # characters; the longest label is under half of this
CLEAR_LEAD = 6  # times its nearest namesake's weight, for a match to be taken without asking
LEAST_OTHER = 5000  # the weight under which another name in Latin script is too obscure to act on
LISTED = 6  # candidates in a message
_FILE_ENDINGS = (".geojson", ".json", ".kml", ".kmz", ".gpkg", ".shp", ".zip", ".parquet")
_TOWN_DEGREES = 0.05  # half the side of the box that is suggested for a town outside the catalogue


def is_file_name(place: str) -> bool:
    """Whether text given as a place means a file rather than a city."""
    return place.lower().endswith(_FILE_ENDINGS) or ("." in place and os.path.isfile(place))


def country_named(name: str) -> str:
    """The code of a country's name or code."""
    named = [catalogue.entry(hit.place) for hit in names.exact(fold(name))]
    if len(codes := {entry.country_code for entry in named if entry.outline_kind == "country"}) != 1:
        raise InputError(f"{name!r} does not name one country. Give its two-letter code.")
    return codes.pop()


def _entry(hit: Name) -> City:
    matched = {Kind.OTHER: f"its other name {hit.text.title()}", Kind.SUBURB: f"its suburb {hit.text.title()}"}
    return replace(catalogue.entry(hit.place), matched=matched.get(Kind(hit.kind), ""))


def _has_outline(entry: City) -> bool:
    return not entry.is_territory or catalogue.outline_wkb(entry.id) is not None


def search(query: str = "", limit: int = 20) -> list[City]:
    """Places that match a name or an id, best first; without a query, all cities, largest first.

    Case and accents are ignored, typos are forgiven, other names and scripts are known, and a region or a country
    may follow the name: "Córdoba, Argentina". A country or a region is followed by its cities, and is itself left
    out if it is too large to generate.
    """
    if not (query := _checked(query)):
        return list(catalogue.all_cities())
    if query.isdecimal():
        leading = list(filter(None, [catalogue.find(int(query))]))
        rest = []
    else:
        hits = matching.exact(query)
        rivals = [hit for hit in hits[1:] if hit.kind == Kind.OWN and CLEAR_LEAD * hit.weight > hits[0].weight]
        others = matching.longer(query) if hits else matching.near(query)
        leading, rest = (list(map(_entry, some[: 2 * limit])) for some in (hits[:1] + rivals, hits + others))
    within = catalogue.cities_in(leading[0]) if leading and leading[0].is_territory else []
    return [entry for entry in dict.fromkeys([*leading, *within, *rest]) if _has_outline(entry)][:limit]


def _checked(query: str) -> str:
    if len(query := query.strip()) > MAX_QUERY:
        raise InputError(f"A city's name has at most {MAX_QUERY} characters; this one has {len(query):,}.")
    return query


def described(entries: Iterable[City]) -> str:
    """Entries as a user would tell them apart, with the ids by which to ask for them."""
    return "; ".join(f"{entry.label} ({', '.join([f'id {entry.id}', *entry.notes])})" for entry in entries)


def _small_towns(query: str) -> list[tuple[int, str]]:
    """The gazetteer's small places of a name, largest first: population, and how to ask for it."""
    from worldmove_core.places import gazetteer
    from worldmove_core.places.countries import countries

    places = gazetteer.places()
    named = places["name"].str.lower() == query.split(",")[0].strip().lower()
    towns = places[named & (places.population < catalogue.LEAST_TOWN)].nlargest(3, "population")
    boxes = towns[["lon", "lat", "lon", "lat"]].to_numpy() + [_TOWN_DEGREES * side for side in (-1, -1, 1, 1)]
    return [
        (people, f"{name}, {countries()[code].name} (the box {','.join(f'{edge:.2f}' for edge in box)})")
        for name, code, people, box in zip(towns["name"], towns.country, towns.population, boxes, strict=True)
    ]


def _doubt(query: str, hits: list[Name]) -> InputError:
    """The error for a query that names no place, or several."""
    candidates = [_entry(hit) for hit in hits] or search(query, LISTED) or search(query.split(",")[0] or query, LISTED)
    problem = f"{query!r} could mean several places." if len(hits) > 1 else f"No city is named exactly {query!r}."
    advice = []
    if all(hit.kind == Kind.OTHER for hit in hits) and (towns := _small_towns(query)):
        advice.append(f"Too small for the catalogue: {'; '.join(town for _, town in towns)}.")
    if candidates:
        advice.append(f"Did you mean {described(candidates[:LISTED])}? Give the id, or the name in full.")
    return InputError(" ".join([problem, *(advice or ["Check its spelling, or give a boundary file or a box."])]))


def _is_clear(query: str, hits: list[Name]) -> bool:
    """Whether the first of some exact matches is a place's name, and far outweighs whatever else has that name."""
    if not hits or hits[0].kind == Kind.SUBURB:
        return False
    # Lomé is Rome in some language, which casts no doubt on Rome's own name.
    rivals = [hit.weight for hit in hits[1:] if hit.kind == Kind.OWN or hits[0].kind != Kind.OWN]
    if hits[0].kind == Kind.OTHER and hits[0].text.isascii() and "," not in query:
        rivals += [LEAST_OTHER / CLEAR_LEAD, *(people for people, _ in _small_towns(query))]
    return hits[0].weight >= CLEAR_LEAD * max(rivals, default=0)


def choose(query: str) -> tuple[City, list[City]]:
    """The place that a name or an id clearly means, and its lesser namesakes. Doubt is an error that lists them."""
    if not (query := _checked(query)):
        raise InputError("The place has no name. Give a city's name or id.")
    if query.isdecimal():
        if (best := catalogue.find(int(query))) is None:
            raise InputError(f"No city in the catalogue has the id {query}.")
        others = []
    elif _is_clear(query, hits := matching.exact(query)):
        best, *others = map(_entry, hits[:LISTED])
    else:
        raise _doubt(query, hits)
    if not _has_outline(best):
        cities = catalogue.cities_in(best)[:LISTED]
        advice = f"Its largest cities are {described(cities)}." if cities else "Give a boundary file or a box."
        raise InputError(f"{best.label} is too large for one run. {advice}")
    return best, others
