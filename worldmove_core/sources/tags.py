"""The one table, assets/poi-tags.csv, that sorts points of interest into the paper's categories.

Categories are positions in `POI_CATEGORIES`. Keys are tried in the table's order, and `*` stands for any other value.
"""

import csv
import re
from collections.abc import Mapping
from functools import cache, lru_cache

from worldmove_core.environment import ASSETS
from worldmove_core.sources.categories import POI_CATEGORIES

_NOTHING_THERE = ("no", "vacant")


@cache
def _table() -> dict[str, dict[str, int]]:
    table: dict[str, dict[str, int]] = {}
    for row in csv.DictReader((ASSETS / "poi-tags.csv").read_text().splitlines()):
        table.setdefault(row["key"], {}).update(
            dict.fromkeys(row["values"].split(), POI_CATEGORIES.index(row["category"]))
        )
    return table


@cache
def osm() -> dict[str, dict[str, int]]:
    """The category of each OpenStreetMap key and value."""
    return {key: values for key, values in _table().items() if key != "overture"}


def category_of(tags: Mapping[str, str]) -> int | None:
    """The category of an OpenStreetMap object, if it has one."""
    for key, values in osm().items():
        if (value := tags.get(key)) and value not in _NOTHING_THERE and (value in values or "*" in values):
            return values.get(value, values.get("*"))
    return None


@lru_cache(maxsize=4096)
def category_named(name: str) -> int | None:
    """The category that a label means: its own name, an Overture category, an OpenStreetMap value, or some words of it.

    The longest phrase decides, so that a food bank is no bank; then the table's order.
    """
    name = re.sub(r"[^a-z0-9]+", "_", name.lower()).strip("_").removeprefix("poi_")
    if name in POI_CATEGORIES:
        return POI_CATEGORIES.index(name)
    phrases = _table()["overture"]
    for values in (phrases, *osm().values()):
        if name in values:
            return values[name]
    found = [words for words in phrases if f"_{words}_" in f"_{name}_" or f"_{words}s_" in f"_{name}_"]
    return phrases[max(found, key=lambda words: words.count("_"))] if found else None
