"""Find the catalogue's cities, countries and regions by name."""

import os
import re
from collections.abc import Callable, Iterable
from dataclasses import replace

from worldmove_core.errors import InputError
from worldmove_core.places import catalogue, names
from worldmove_core.places.catalogue import City
from worldmove_core.places.names import Kind, Name, fold

MAX_QUERY = 200  # characters; the longest label is under half of this
CLEAR_LEAD = 6  # times its nearest namesake's weight, for a match to be taken without asking
LEAST_OTHER = 5000  # the weight under which another name in Latin script is too obscure: "Name" is one for Namur
LISTED = 6  # candidates in a message
_FILE_ENDINGS = (".geojson", ".json", ".kml", ".kmz", ".gpkg", ".shp", ".zip", ".parquet")
_TYPO_WEIGHT = 0.3  # an unfinished name is likelier than a slip, but "Londo" should be London rather than a village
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


def _readings(query: str) -> list[tuple[str, list[str]]]:
    """Ways to read a query as a folded name and those of the territories that it lies in."""
    name, *areas = [part for part in map(fold, re.split("[,\uff0c;]", query)) if part] or [""]
    words = name.split()
    unpunctuated = [(" ".join(words[:-n]), [" ".join(words[-n:]), *areas]) for n in range(1, min(len(words), 4))]
    return [(name, areas), *[(fold(query), [])] * bool(areas), *unpunctuated] if name else []


def _territories(text: str, forgiving: bool) -> set[int]:
    """The ids that a qualifier may mean. "Niger" is near "Nigeria", so a country's name is never taken for a slip."""
    hits = names.exact(text)
    if forgiving and len(text) > 4 and not any(catalogue.entry(hit.place).is_territory for hit in hits):
        hits += names.longer(text) + names.misspelt(text, 1)
    return {hit.place for hit in hits}


def _matches(query: str, find: Callable[[str], Iterable[Name]], forgiving: bool = True) -> list[Name]:
    """The heaviest name of each entry that `find` gives for some reading of a query, the heaviest first."""
    hits = []
    for text, areas in _readings(query):
        if all(wanted := [_territories(area, forgiving) for area in areas]):
            hits += [
                hit
                for hit in find(text)
                if hit.kind != Kind.CODE
                and all(ids.intersection(catalogue.territories_of(hit.place)) for ids in wanted)
            ]
    best: dict[int, Name] = {}
    for hit in sorted(hits, key=lambda hit: -hit.weight):
        best.setdefault(hit.place, hit)
    return list(best.values())


def _near(text: str) -> list[Name]:
    slips = [hit._replace(weight=hit.weight * _TYPO_WEIGHT) for hit in names.misspelt(text, 1)]
    return names.exact(text) + names.longer(text) + slips


def _far(text: str) -> list[Name]:
    return names.misspelt(text, 2)


def _own_longer(text: str) -> list[Name]:
    return [hit for hit in names.longer(text) if hit.kind == Kind.OWN]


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
        exact, near = list(filter(None, [catalogue.find(int(query))])), []
    else:
        hits = _matches(query, names.exact, forgiving=False)
        others = _matches(query, _own_longer if hits else _near) or ([] if hits else _matches(query, _far))
        exact, near = (list(map(_entry, some[: 2 * limit])) for some in (hits, others))
    within = catalogue.cities_in(exact[0]) if exact and exact[0].is_territory else []
    return [entry for entry in dict.fromkeys([*exact, *within, *near]) if _has_outline(entry)][:limit]


def _checked(query: str) -> str:
    if len(query := query.strip()) > MAX_QUERY:
        raise InputError(f"A city's name has at most {MAX_QUERY} characters; this one has {len(query):,}.")
    return query


def described(entries: Iterable[City]) -> str:
    """Entries as a user would tell them apart, with the ids by which to ask for them."""
    return "; ".join(f"{entry.label} ({', '.join([f'id {entry.id}', *entry.notes])})" for entry in entries)


def _small_towns(query: str) -> list[tuple[int, str]]:
    """The gazetteer's places of a name that the catalogue lacks, largest first: population, and how to ask for it."""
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
    advice = [f"Did you mean {described(candidates[:LISTED])}? Give the id, or the name in full."] * bool(candidates)
    if all(hit.kind == Kind.OTHER for hit in hits) and (towns := _small_towns(query)):
        advice.insert(0, f"Too small for the catalogue: {'; '.join(town for _, town in towns)}.")
    return InputError(" ".join([problem, *(advice or ["Check its spelling, or give a boundary file or a box."])]))


def _is_clear(query: str, hits: list[Name]) -> bool:
    """Whether the first of some exact matches is a place's name, and far outweighs whatever else has that name."""
    if not hits or hits[0].kind == Kind.SUBURB:
        return False
    rivals = [hit.weight for hit in hits[1:2]]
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
    elif _is_clear(query, hits := _matches(query, names.exact, forgiving=False)):
        best, *others = map(_entry, hits[:LISTED])
    else:
        raise _doubt(query, hits)
    if not _has_outline(best):
        cities = catalogue.cities_in(best)[:LISTED]
        advice = f"Its largest cities are {described(cities)}." if cities else "Give a boundary file or a box."
        raise InputError(f"{best.label} is too large for one run. {advice}")
    return best, others
