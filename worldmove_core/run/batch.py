"""Generate many cities on Dask, into any fsspec location: a run folder for each, named by its id, and a manifest."""

import hashlib
import json
import logging
import os
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any

from fsspec.core import url_to_fs

from worldmove_core.environment import is_offline
from worldmove_core.errors import InputError
from worldmove_core.places import catalogue
from worldmove_core.places.catalogue import City
from worldmove_core.places.search import choose, country_named
from worldmove_core.progress import Progress, silent
from worldmove_core.run.folder import MANIFEST
from worldmove_core.run.settings import Settings
from worldmove_core.sources import overpass
from worldmove_core.storage import checksum

BATCH_MANIFEST = "manifest.json"
LISTED_DOUBTS = 20
Entry = dict[str, Any]


def _chosen(names: Sequence[str]) -> list[City]:
    """The place of each name. Every doubt is reported at once, before any work begins."""
    cities, doubts = [], []
    for name in names:
        try:
            cities.append(choose(name)[0])
        except InputError as error:
            doubts.append(str(error))
    if doubts:
        more = [f"And {len(doubts) - LISTED_DOUBTS:,} more names."] * (len(doubts) > LISTED_DOUBTS)
        raise InputError("\n".join([*doubts[:LISTED_DOUBTS], *more]))
    return cities


def select(
    names: Sequence[str] = (), country: str | None = None, top: int | None = None, per_country: int | None = None
) -> list[City]:
    """Named cities, or else the catalogue's; within a country; cut to the `top` largest and each country's largest."""
    cities = list(dict.fromkeys(_chosen(names)) if names else catalogue.all_cities())
    if country:
        code = country_named(country)
        cities = [city for city in cities if city.country_code == code]
    if any(limit is not None and limit < 1 for limit in (top, per_country)):
        raise InputError("The number of cities must be at least 1.")
    if top or per_country:
        ranked = sorted((city for city in cities if not city.part_of), key=lambda city: -city.population)
        ranks: dict[str, list[City]] = {}
        for city in ranked:
            ranks.setdefault(city.country_code, []).append(city)
        cities = list(
            dict.fromkeys(
                [*ranked[: top or 0], *(city for some in ranks.values() for city in some[: per_country or 0])]
            )
        )
    if not cities:
        raise InputError("No city is left to generate.")
    return cities


def _entry(manifest: bytes) -> Entry:
    info = json.loads(manifest)
    files = {**info["files"], MANIFEST: hashlib.sha256(manifest).hexdigest()}
    inputs = {name: label["status"] for name, label in info["inputs"].items()}
    return {
        "status": "done",
        "people": info["people"],
        "population": info["population"],
        "inputs": inputs,
        "sha256": files,
    }


def _finished(out: str, city_id: int) -> Entry | None:
    """A city's entry, if its files are whole."""
    store, root = url_to_fs(out)
    with suppress(OSError, ValueError, KeyError):
        entry = _entry(store.cat_file(f"{root}/{city_id}/{MANIFEST}"))
        for name, digest in entry["sha256"].items():
            with store.open(f"{root}/{city_id}/{name}", "rb") as file:
                if hashlib.file_digest(file, "sha256").hexdigest() != digest:
                    return None
        return entry
    return None


def _make(out: str, city_id: int, options: dict[str, Any], offline: bool) -> Entry:
    """One city, on a worker. It bypasses the cache, which a batch would only flush."""
    if entry := _finished(out, city_id):
        return entry
    if offline:
        os.environ["WORLDMOVE_OFFLINE"] = "1"
    from worldmove_core.run.api import generate_in

    store, root = url_to_fs(out)
    with tempfile.TemporaryDirectory() as scratch:
        run = generate_in(Path(scratch), city_id, **options)
        store.makedirs(f"{root}/{city_id}", exist_ok=True)
        for name in [*run.files, MANIFEST]:
            store.put_file(str(run.folder / name), f"{root}/{city_id}/{name}")
        return _entry((run.folder / MANIFEST).read_bytes())


@contextmanager
def _client(scheduler: str | None, workers: int) -> Iterator[Any]:
    from distributed import Client, LocalCluster

    if scheduler:
        try:
            client = Client(scheduler, timeout=10)
        except (OSError, ValueError) as error:
            raise InputError(f"No Dask scheduler answers at {scheduler}.") from error
        with client:
            yield client
        return
    options = {"host": "127.0.0.1", "dashboard_address": None, "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"}}
    with (
        LocalCluster(n_workers=workers, threads_per_worker=1, silence_logs=logging.CRITICAL, **options) as cluster,
        Client(cluster) as client,
    ):
        yield client


def _begin(out: str, terms: dict[str, Any]) -> dict[str, Any]:
    """The location's manifest, or a new one. A location that holds anything else is refused."""
    try:
        store, root = url_to_fs(out)
    except (ValueError, ImportError) as error:
        raise InputError(f"Cannot write to {out}: {error}.") from error
    if store.exists(f"{root}/{BATCH_MANIFEST}"):
        with suppress(ValueError, KeyError, TypeError):
            if (manifest := json.loads(store.cat_file(f"{root}/{BATCH_MANIFEST}")))["settings"] == terms:
                return manifest
        raise InputError(
            f"{out} holds a batch with other settings. Repeat them to resume it, or name another location."
        )
    if store.exists(root) and (not store.isdir(root) or store.ls(root)):
        raise InputError(f"{out} holds other files. Name a new or empty location.")
    store.makedirs(root, exist_ok=True)
    return _save(out, {"format_version": 1, "settings": terms, "cities": {}})


def _save(out: str, manifest: dict[str, Any]) -> dict[str, Any]:
    store, root = url_to_fs(out)
    store.pipe_file(f"{root}/.{BATCH_MANIFEST}", json.dumps(manifest, indent=1).encode())
    store.mv(f"{root}/.{BATCH_MANIFEST}", f"{root}/{BATCH_MANIFEST}")
    return manifest


def batch(
    cities: Sequence[City],
    out: str | os.PathLike[str],
    settings: Settings,
    *,
    population: str | None = None,
    pois: str | None = None,
    model: str | None = None,
    scheduler: str | None = None,
    workers: int | None = None,
    progress: Progress = silent,
) -> dict[str, Entry]:
    """Generate the cities that `out` lacks, and return each city's entry in the manifest. A failure stops no other."""
    from distributed import as_completed

    if pois == "osm" and overpass.is_public():
        raise InputError("A batch may not use the public Overpass server. Give an extract or Overture places.")
    out = str(out) if "://" in str(out) else str(Path(out).absolute())
    given = {"population": population, "pois": pois, "model": model}
    files = {name: Path(value).absolute() for name, value in given.items() if value and Path(value).suffix}
    options = {**given, **files, "settings": settings}
    manifest = _begin(
        out,
        {
            **asdict(settings),
            **given,
            **{name: checksum(path) for name, path in files.items()},
            "offline": is_offline(),
        },
    )
    with _client(scheduler, min(workers or os.cpu_count() or 1, len(cities))) as client:
        futures = {client.submit(_make, out, city.id, options, is_offline(), pure=False): city for city in cities}
        for done, future in enumerate(as_completed(futures), start=1):
            city, error = futures[future], future.exception()
            entry = {"status": "failed", "error": str(error) or type(error).__name__} if error else future.result()
            manifest["cities"][str(city.id)] = {"name": city.name, "country": city.country_code, **entry}
            progress("Generating cities", done / len(cities))
            if done % 100 == 0:
                _save(out, manifest)
    _save(out, manifest)
    return {str(city.id): manifest["cities"][str(city.id)] for city in cities}
