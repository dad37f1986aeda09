"""Find catalogue cities by name."""

import os
import re
import unicodedata
from bisect import bisect_left
from collections.abc import Iterator
from functools import cache

import pyarrow.parquet as pq
from anyascii import anyascii
from rapidfuzz import process
from rapidfuzz.distance import OSA

from worldmove_core.environment import ASSETS
from worldmove_core.errors import InputError
from worldmove_core.places import catalogue
from worldmove_core.places.catalogue import City
from worldmove_core.places.countries import countries

PATH = ASSETS / "world" / "names.parquet"
MAX_QUERY = 200  # characters; the longest label is under half of this
_FILE_ENDINGS = (".geojson", ".json", ".kml", ".kmz", ".gpkg", ".shp", ".zip", ".parquet")
_SHORT = {"saint": "st", "sankt": "st", "sainte": "ste", "fort": "ft", "mount": "mt"}
_OTHER_COUNTRY_NAMES = {
    "AE": ("uae",),
    "CD": ("drc", "dr congo", "congo"),
    "CG": ("congo",),
    "CI": ("cote divoire",),
    "CV": ("cape verde",),
    "CZ": ("czech republic",),
    "GB": ("uk", "great britain", "britain", "england", "scotland", "wales", "northern ireland"),
    "KR": ("korea",),
    "MM": ("burma",),
    "NL": ("netherlands", "holland"),
    "PS": ("palestine",),
    "TR": ("turkiye",),
    "US": ("america", "united states of america"),
}


def is_file_name(place: str) -> bool:
    """Whether text given as a place means a file rather than a city."""
    return place.lower().endswith(_FILE_ENDINGS) or ("." in place and os.path.isfile(place))


def fold(text: str) -> str:
    """A name without case, accents or punctuation. Scripts other than Latin are kept, as they tell homophones apart."""
    letters = (c for c in unicodedata.normalize("NFKD", text).casefold() if not unicodedata.combining(c))
    plain = "".join(anyascii(c) if c < "\u0370" or c in "\u2018\u2019" else c for c in letters).lower()
    return " ".join(
        _SHORT.get(word, word) for word in re.split(r"[\s\-\u2013_,/()]+", re.sub("['`.]", "", plain)) if word
    )


@cache
def _index() -> tuple[list[str], list[int], list[float]]:
    """Sorted folded names; the catalogue row of each; and its weight, in people, which ranks the matches."""
    names = pq.ParquetFile(PATH).read()
    return names["name"].to_pylist(), names["row"].to_pylist(), names["weight"].to_pylist()


def _exact(name: str) -> range:
    return range(bisect_left(_index()[0], name), bisect_left(_index()[0], name + "\0"))


def _prefixed(name: str) -> range:
    return range(bisect_left(_index()[0], name), bisect_left(_index()[0], name + "\U0010ffff"))


def _misspelt(name: str, typos: int) -> list[int]:
    if len(name) < 4 * typos:
        return []
    return [hit[2] for hit in process.extract(name, _index()[0], scorer=OSA.distance, score_cutoff=typos, limit=None)]


@cache
def _country_names(code: str) -> set[str]:
    country = countries()[code]
    return {code.lower(), country.alpha3.lower(), fold(country.name), *_OTHER_COUNTRY_NAMES.get(code, ())}


def country_named(name: str) -> str:
    """The code of a country's name or code."""
    if not (codes := [code for code in countries() if fold(name) in _country_names(code)]) or len(codes) > 1:
        raise InputError(f"{name!r} does not name one country. Give its two-letter code.")
    return codes[0]


@cache
def _areas() -> list[tuple[str, str]]:
    """Each city's country code, and the folded names of its region, joined by "|"."""
    columns = pq.ParquetFile(catalogue.PATH).read(["country_code", "region_names"]).to_pydict()
    return list(zip(columns["country_code"], columns["region_names"], strict=True))


def _lies_in(row: int, area: str) -> bool:
    code, region = _areas()[row]
    names = _country_names(code).union(region.split("|"))
    # "Austria" is near "Australia" and "Niger" near "Nigeria", so a country's own name is never taken for a typo.
    if area in names or len(area) < 5 or any(area in _country_names(other) for other in countries()):
        return area in names
    return any(name.startswith(area) or OSA.distance(area, name) <= 1 for name in names)


def _readings(query: str) -> list[tuple[str, list[str]]]:
    """Ways to read a query as a name and the areas that it lies in."""
    name, *areas = [part for part in map(fold, re.split("[,\uff0c;]", query)) if part] or [""]
    words = name.split()
    unpunctuated = [(" ".join(words[:-n]), [" ".join(words[-n:]), *areas]) for n in range(1, min(len(words), 4))]
    return [(fold(query), []), (name, areas), *unpunctuated] if name else []


def _tiers(query: str) -> Iterator[list[int]]:
    """Catalogue rows that match, in tiers from exact names to two typos; within a tier, the heaviest first."""
    _, rows, weights = _index()

    def tier(hits: Iterator[tuple[int, list[str], float]]) -> list[int]:
        kept = [(-weights[i] * k, rows[i]) for i, areas, k in hits if all(_lies_in(rows[i], area) for area in areas)]
        return [row for _, row in sorted(kept)]

    readings = _readings(query)
    yield tier((i, areas, 1) for name, areas in readings for i in _exact(name))
    # An unfinished name is likelier than a slip, but "Londo" should still be London rather than a village.
    near = [(_prefixed(name), areas, 1.0) for name, areas in readings]
    near += [(_misspelt(name, 1), areas, 0.3) for name, areas in readings]  # type: ignore[misc]
    yield tier((i, areas, k) for hits, areas, k in near for i in hits)
    yield tier((i, areas, 1) for name, areas in readings for i in _misspelt(name, 2))


def search(query: str = "", limit: int = 20) -> list[City]:
    """Cities that match a name or an id, best first; without a query, all of them, largest first.

    Case and accents are ignored, typos are forgiven, other names and scripts are known, and a region or a country
    may follow the name: "Córdoba, Argentina".
    """
    query = query.strip()
    if not query:
        return list(catalogue.all_cities())
    if len(query) > MAX_QUERY:
        raise InputError(f"A city's name has at most {MAX_QUERY} characters; this one has {len(query):,}.")
    if query.isdecimal():
        row = catalogue.rows_by_id().get(int(query))
        return catalogue.at([] if row is None else [row])
    found: dict[int, None] = {}
    for rank, rows in enumerate(_tiers(query)):
        found.update(dict.fromkeys(rows))
        if len(found) >= (1 if rank else limit):
            break
    return catalogue.at(list(found)[:limit])


def choose(query: str) -> tuple[City, list[City]]:
    """The best match for a name or an id, and the others that matched as closely."""
    best = search(query, limit=1) if query.strip() else []
    if not best:
        elsewhere = search(query.split(",")[0], limit=3) if "," in query.strip(", ") else []
        hint = (
            f"Did you mean {'; '.join(city.label for city in elsewhere)}?"
            if elsewhere
            else "Check its spelling, or give a boundary file or a box."
        )
        raise InputError(f"No city in the catalogue matches {query!r}. {hint}")
    if query.strip().isdecimal():
        return best[0], []
    rivals = list(dict.fromkeys(next((rows for rows in _tiers(query) if rows), [])))
    return best[0], catalogue.at(rivals[1:6])
