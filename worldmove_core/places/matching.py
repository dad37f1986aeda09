"""Match a query, which may name a region or a country after the place, against the index of names."""

import re
from collections.abc import Callable, Iterable

from worldmove_core.places import catalogue, names
from worldmove_core.places.names import Kind, Name, fold

_TYPO_WEIGHT = 0.3  # an unfinished name is likelier than a slip, but "Londo" should be London rather than a village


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


def exact(query: str) -> list[Name]:
    """The entries that have a query as one of their names."""
    return _matches(query, names.exact, forgiving=False)


def longer(query: str) -> list[Name]:
    """The entries whose own names begin with a query. Nicknames would offer Jakarta for New York."""
    return _matches(query, lambda text: [hit for hit in names.longer(text) if hit.kind == Kind.OWN])


def near(query: str) -> list[Name]:
    """The entries that an unfinished query, or one with a typo, may mean; or else one with two typos."""

    def likely(text: str) -> list[Name]:
        slips = [hit._replace(weight=hit.weight * _TYPO_WEIGHT) for hit in names.misspelt(text, 1)]
        return names.exact(text) + names.longer(text) + slips

    return _matches(query, likely) or _matches(query, lambda text: names.misspelt(text, 2))
