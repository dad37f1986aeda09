"""Generate many cities on Dask, into any fsspec location: a run folder for each, named by its id, and a manifest."""

import hashlib
import json
import os
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any, Unpack

from fsspec.core import url_to_fs

from worldmove_core.environment import is_offline, overridden, setting
from worldmove_core.errors import InputError
from worldmove_core.files import text
from worldmove_core.files.user_file import File, Reading, UserFile, user_files
from worldmove_core.places import catalogue
from worldmove_core.places.catalogue import City
from worldmove_core.places.search import choose, country_named
from worldmove_core.progress import Progress, silent
from worldmove_core.run import cluster
from worldmove_core.run.folder import MANIFEST, is_sealed
from worldmove_core.run.settings import Settings
from worldmove_core.sources import overpass
from worldmove_core.sources.provenance import checksums
from worldmove_core.storage import checksum

BATCH_MANIFEST = "manifest.json"
LISTED_DOUBTS = 20
_LIST_HEADERS = ("name", "names", "city", "cities", "city_name", "id", "place", "places", "town", "towns")
type Entry = dict[str, Any]


def read_list(file: UserFile) -> list[str]:
    """Names or ids, one a line, perhaps under a header."""
    file.check_size(1)
    listed = list(filter(None, (line.strip(' \t",;') for line in "".join(text.blocks(file, 1)).splitlines())))
    return listed[bool(listed) and listed[0].lower() in _LIST_HEADERS :]


def _chosen(names: Sequence[str]) -> list[City]:
    """The place of each name. Every doubt is reported at once, before any work begins."""
    cities = []
    doubts = []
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


def sound_manifest(out: str, city_id: int) -> bytes | None:
    """A city's run.json, if it is that city's, and its own seal or the batch's manifest vouches for it."""
    store, root = url_to_fs(out)
    with suppress(OSError, ValueError, KeyError, TypeError):
        store.invalidate_cache()
        if (info := json.loads(manifest := store.cat_file(f"{root}/{city_id}/{MANIFEST}")))["place"]["id"] != city_id:
            return None
        if is_sealed(info):
            return manifest
        listed = json.loads(store.cat_file(f"{root}/{BATCH_MANIFEST}"))["cities"][str(city_id)]
        return manifest if listed["sha256"][MANIFEST] == hashlib.sha256(manifest).hexdigest() else None
    return None


def _finished(out: str, city_id: int) -> Entry | None:
    """A city's entry, if its files are whole."""
    store, root = url_to_fs(out)
    with suppress(OSError, ValueError, KeyError):
        entry = _entry(sound_manifest(out, city_id) or b"")
        for name, digest in entry["sha256"].items():
            with store.open(f"{root}/{city_id}/{name}", "rb") as file:
                if hashlib.file_digest(file, "sha256").hexdigest() != digest:
                    return None
        return entry
    return None


def _make(out: str, city_id: int, options: dict[str, Any], variables: dict[str, str]) -> Entry:
    """One city, on a worker. It bypasses the cache, which a batch would only flush."""
    if entry := _finished(out, city_id):
        return entry
    from worldmove_core.run.api import generate_in

    store, root = url_to_fs(out)
    with tempfile.TemporaryDirectory() as scratch, overridden(**variables):
        run = generate_in(Path(scratch), city_id, **options)
        store.makedirs(f"{root}/{city_id}", exist_ok=True)
        for name in [*run.files, MANIFEST]:
            store.put_file(str(run.folder / name), f"{root}/{city_id}/{name}")
        return _entry((run.folder / MANIFEST).read_bytes())


def _outcome(out: str, city_id: int, future: Any) -> Entry:
    """A worker's entry, if its files have arrived where this computer looks for them."""
    if error := future.exception():
        return {"status": "failed", "error": str(error) or type(error).__name__}
    if (manifest := sound_manifest(out, city_id)) is None or _entry(manifest) != future.result():
        return {"status": "failed", "error": f"A worker wrote it to its own {out}. Name a location that all can reach."}
    return future.result()


def _begin(out: str, terms: dict[str, Any]) -> dict[str, Any]:
    """The location's manifest, or a new one. A location that holds anything else is refused."""
    try:
        store, root = url_to_fs(out)
    except (ValueError, ImportError) as error:
        raise InputError(f"Cannot write to {out}: {error}.") from error
    if store.exists(f"{root}/{BATCH_MANIFEST}"):
        with suppress(ValueError, KeyError, TypeError):
            manifest = json.loads(store.cat_file(f"{root}/{BATCH_MANIFEST}"))
            if dict.fromkeys(terms) | manifest["settings"] == terms:  # a setting that came later was not set
                return manifest
        raise InputError(
            f"{out} holds a batch with other settings. Repeat them to resume it, or name another location."
        )
    if store.exists(root) and (
        not store.isdir(root) or any(BATCH_MANIFEST not in name for name in store.ls(root, False))
    ):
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
    population: File | None = None,
    pois: File | None = None,
    model: File | None = None,
    scheduler: str | None = None,
    workers: int | None = None,
    progress: Progress = silent,
    **reading: Unpack[Reading],
) -> dict[str, Entry]:
    """Generate the cities that `out` lacks, and return each city's entry in the manifest. A failure stops no other."""
    from distributed import as_completed

    if not cities or (workers is not None and workers < 1):
        raise InputError("A batch needs at least one city and one worker.")
    if str(pois or setting("WORLDMOVE_POIS")).lower() == "osm" and overpass.is_public():
        raise InputError("A batch may not use the public Overpass server. Give an extract or Overture places.")
    out = str(out) if "://" in str(out) else str(Path(out).absolute())
    given = {"population": population, "pois": pois, "model": model}
    paths = {name: Path(value).absolute() for name, value in given.items() if value and Path(value).suffix}
    files = user_files({name: paths.get(name) for name in ("population", "pois")}, **reading)
    terms = {
        **asdict(settings),
        **given,
        **{name: checksum(path) for name, path in paths.items()},
        "offline": is_offline(),
    }
    # Workers follow this computer's environment, and only for this batch.
    variables = {"WORLDMOVE_POIS": ""} | ({"WORLDMOVE_OFFLINE": "1"} if is_offline() else {})
    if pois is None and (extract := setting("WORLDMOVE_POIS")):
        is_file = bool(Path(extract).suffix)
        variables["WORLDMOVE_POIS"] = str(Path(extract).absolute()) if is_file else extract
        terms["WORLDMOVE_POIS"] = checksum(Path(extract)) if is_file else extract
    if reading or any(file.parts[1:] for file in files.values()):
        terms["reading"] = {name: [repr(file.choices), checksums(file.parts[1:])] for name, file in files.items()}
    manifest = _begin(out, terms)
    options = {**given, **paths, **files, "settings": settings}
    with cluster.connected(scheduler, min(workers or cluster.default_workers(), len(cities))) as client:
        futures = {client.submit(_make, out, city.id, options, variables, pure=False): city for city in cities}
        for done, future in enumerate(as_completed(futures), start=1):
            entry = _outcome(out, (city := futures[future]).id, future)
            manifest["cities"][str(city.id)] = {"name": city.name, "country": city.country_code, **entry}
            progress("Generating cities", done / len(cities))
            if done % 100 == 0:
                _save(out, manifest)
    _save(out, manifest)
    return {str(city.id): manifest["cities"][str(city.id)] for city in cities}
