"""Time every feature through Python, the command line, the HTTP API and the portal.

python benchmarks/speed.py [sampler] [busy] [features] [scale] [first_visit] [portal] [load]
"""

import os
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import psutil
import requests
from surveys import PEOPLE, inputs_of
from visits import visit

import worldmove_core as wm

PLACES = ("Tartu", "Nairobi", "Tokyo", "Connecticut")  # a town, a city, a megacity and a region
LOAD_MINUTES = 15
BROWSER_FLAGS = [
    *("--use-angle=swiftshader", "--enable-unsafe-swiftshader", "--disable-quic", "--disable-background-networking"),
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]
COMMAND = [sys.executable, "-m", "worldmove_core"]


def seconds(work: Callable[[], Any]) -> float:
    began = time.perf_counter()
    work()
    return round(time.perf_counter() - began, 2)


def process(*arguments: object) -> tuple[float, int]:
    """Seconds and peak MB of a whole command, with an empty cache."""
    with tempfile.TemporaryDirectory() as cache:
        began = time.perf_counter()
        peak = 0
        child = psutil.Popen(
            [*COMMAND, *map(str, arguments)], stdout=subprocess.DEVNULL, env=os.environ | {"WORLDMOVE_CACHE": cache}
        )
        while child.poll() is None:
            with suppress(psutil.Error):
                peak = max(peak, child.memory_info().rss)
            time.sleep(0.02)
        assert child.returncode == 0, arguments
        return round(time.perf_counter() - began, 2), round(peak / 1e6)


def sampler(scratch: Path) -> None:
    import peers

    from worldmove_core.environment import BUNDLED_MODEL
    from worldmove_core.model.bundle import load
    from worldmove_core.run.generation import simulate, synthesise

    profile = wm.make_profile(**inputs_of("santiago"))
    model = load(BUNDLED_MODEL, "")
    area = profile.profile()
    ditras = peers.models.Ditras(peers.diaries_without("santiago"))

    def ours() -> None:
        list(simulate(synthesise(model, area, PEOPLE, wm.Settings()), 7))

    rivals = {"DensityEPR": peers.models.DensityEPR(), "Ditras": ditras}
    works = {"WorldMove": ours, **{name: partial(peers.run, peer, profile, PEOPLE) for name, peer in rivals.items()}}
    # In turns, since a shared computer's speed drifts.
    times = np.median([[seconds(work) for work in works.values()] for _ in range(7)], axis=0)
    for name, taken in zip(works, times, strict=True):
        print(f"{name}: {7 * PEOPLE / taken:,.0f} person-days a second")


def busy(scratch: Path) -> None:
    def generate() -> float:
        return process("generate", "Nairobi", "--people", 100_000, "--out", scratch / "run")[0]

    def beside_others() -> float:
        others = [subprocess.Popen([sys.executable, "-c", "while True: pass"]) for _ in range(os.cpu_count() or 1)]
        try:
            return generate()
        finally:
            for other in others:
                other.kill()

    alone, crowded = np.median([(generate(), beside_others()) for _ in range(3)], axis=0)
    print(f"{alone} s alone, and {crowded} s beside a busy process on each core: {crowded / alone:.2f} times")


def features(scratch: Path) -> None:
    import geopandas as gpd

    from worldmove_core.exports.formats import KINDS, TOOLS

    table: dict[str, dict[str, float]] = {}
    wm.generate("Apia", people=10)
    for place in PLACES:
        row = table.setdefault(place, {})
        out = scratch / place
        row["cities (command)"] = process("cities", place)[0]
        row["profile (command)"] = process("profile", place, "--out", out)[0]
        row["generate (command)"] = process("generate", place, "--people", 10_000, "--out", out)[0]
        row["export csv (command)"] = process("export", out, "--format", "csv", "--out", scratch / f"{place}-tables")[0]
        row["validate (command)"] = process("validate", out)[0]
        changed = scratch / f"{place}-scenario"
        row["scenario (command)"] = process("scenario", out, "--work-from-home", 0.5, "--out", changed)[0]
        row["compare (command)"] = process("compare", out, changed)[0]
        row["profile"] = seconds(partial(wm.make_profile, place))
        row["generate"] = seconds(partial(wm.generate, place, people=10_000))
        run = wm.Run(out)
        site = (*run.cells.loc[run.cells.population.idxmax(), ["lon", "lat"]], run.info["population"] // 100)
        changes = {"work_from_home": 0.5, "close_schools": True, "add_homes": site, "add_jobs": site}
        row["scenario of four changes"] = seconds(partial(wm.scenario, run, **changes))
        row["compare"] = seconds(partial(wm.compare, run, changed))
        known = {"mean_commute_km": 7, "trips": 2.5, "mode_shares": {"walk": 0.2}}
        row["generate, calibrated"] = seconds(partial(wm.generate, place, people=10_000, **known))
        row["to_array"] = seconds(partial(wm.to_array, run))
        for name in ["zip", *KINDS, *TOOLS]:
            row[f"export {name}"] = seconds(partial(wm.export, run, name, scratch / f"{place}-{name}"))
        traces = wm.export(wm.generate(place, people=500, seed=1), "stays.csv", scratch / f"{place}.csv")
        gpd.GeoDataFrame(geometry=[run.boundary.shape.centroid.buffer(0.03)], crs=4326).to_file(
            layer := scratch / f"{place}.gpkg"
        )
        row["validate against 500 people"] = seconds(partial(wm.validate, run, traces))
        row["finetune on 500 people"] = seconds(partial(wm.finetune, traces))
        for analysis, given in (
            (wm.exposure, [layer]),
            (wm.epidemic, []),
            (wm.emissions, []),
            (wm.prediction, [traces]),
        ):
            row[analysis.__name__] = seconds(partial(analysis, run, *given))
    print(pd.DataFrame(table).to_string())


def scale(scratch: Path) -> None:
    for people in (100_000, 1_000_000):
        print(
            f"São Paulo, {people:,} people (s, MB):",
            process("generate", "Sao Paulo", "--people", people, "--out", scratch / "big"),
            flush=True,
        )
    for name in ("parquet", "matsim"):
        print(
            f"export {name}, 7 million person-days:",
            process("export", scratch / "big", "--format", name, "--out", scratch / name),
            flush=True,
        )
        shutil.rmtree(scratch / name)
    for side in (0.6, 0.6 * 10**0.5):
        box = f"--bbox=77,27.5,{77 + side},{27.5 + side}"
        print(
            process("profile", box, "--island", "--out", scratch / "box"),
            wm.Run(scratch / "box").info["cells"],
            "cells",
        )


@contextmanager
def served() -> Iterator[tuple[str, psutil.Popen]]:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    with tempfile.TemporaryDirectory() as cache:
        server = psutil.Popen(
            [*COMMAND, "serve", "--port", str(port), "--no-browser"],
            stdout=subprocess.DEVNULL,
            env=os.environ | {"WORLDMOVE_CACHE": cache},
        )
        try:
            time.sleep(8)  # it warms itself
            yield f"http://127.0.0.1:{port}", server
        finally:
            server.kill()


def through_api(address: str, **order: object) -> None:
    job = requests.post(f"{address}/api/runs", json=order).json()
    while (state := requests.get(address + job["url"]).json())["status"] == "running":
        time.sleep(0.1)
    requests.get(address + state["download"]).raise_for_status()


def first_visit(scratch: Path) -> None:
    """The world map in a new browser. Playwright attaches only afterwards, since an inspector slows deck.gl's start."""
    from playwright.sync_api import sync_playwright

    flags = [*BROWSER_FLAGS, "--headless", "--window-size=1280,800", "--remote-debugging-port=0"]
    flags += ["--no-sandbox"] * (hasattr(os, "geteuid") and os.geteuid() == 0)
    times = []
    with served() as (address, _), sync_playwright() as playwright:
        for profile in (scratch / str(number) for number in range(5)):
            with subprocess.Popen(
                ["chromium", *flags, f"--user-data-dir={profile}"], stderr=subprocess.DEVNULL
            ) as browser:
                try:
                    time.sleep(4)
                    control = f"http://127.0.0.1:{(profile / 'DevToolsActivePort').read_text().split()[0]}"
                    requests.put(f"{control}/json/new?{address}").raise_for_status()
                    time.sleep(7)
                    pages = playwright.chromium.connect_over_cdp(control).contexts[0].pages
                    page = next(page for page in pages if page.url.startswith(address))
                    times.append(page.evaluate("performance.getEntriesByName('first map')[0].startTime") / 1000)
                finally:
                    browser.terminate()
    print("The world map on a first visit:", np.round(times, 2))


def portal(scratch: Path) -> None:
    from playwright.sync_api import sync_playwright

    with served() as (address, _), sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=BROWSER_FLAGS).new_page()

        def until(selector: str, act: Callable[[], Any]) -> float:
            def wait() -> None:
                act()
                while not page.locator(selector).count():  # Playwright's own wait polls only every half second
                    time.sleep(0.03)

            return seconds(wait)

        drawn = '.wm-pane[data-drawn="{}"]'.format
        table = {}
        for place in PLACES:
            row = table[place] = {"world map": until(drawn("world"), partial(page.goto, address))}
            for name in ("uncached city", "cached city"):
                page.get_by_role("link", name="World", exact=True).click()
                page.get_by_role("textbox", name="City").fill(place)
                (link := page.get_by_role("link", name=place).first).wait_for()
                time.sleep(2)
                row[name] = until(drawn("flows"), link.click)
            views = {
                "Heatmaps": drawn("heat"),
                "Trajectories": drawn("people"),
                "Profile": drawn("heat"),
                "Charts": "text=Commute lengths",
            }
            for view, selector in (views | {"Validate": "text=Daily motifs", "Analyse": drawn("heat")}).items():
                time.sleep(1)
                row[view] = until(selector, page.get_by_role("radio", name=view).click)
            page.get_by_text("Download the tables").wait_for()  # the outbreak's ensemble
            time.sleep(1)
            row["What if"] = until(drawn("change"), page.get_by_role("radio", name="What if").click)
            time.sleep(1)
            compared = f'{drawn("change")} .wm-legend :text("fewer trips a day")'
            row["a scenario and its comparison"] = until(compared, page.get_by_text("Schools closed").click)
            row["HTTP API: start, poll, download"] = seconds(partial(through_api, address, place=place, seed=1))
        print(pd.DataFrame(table).to_string())


def load(scratch: Path) -> None:
    cities = iter(wm.search()[60:])
    pages = [
        "",
        "city=Nairobi",
        "city=Nairobi&view=Heatmaps",
        "city=Nairobi&view=Charts",
        "city=Nairobi&view=What+if&wfh=50",
    ]
    with served() as (address, server), ThreadPoolExecutor(20) as pool:
        visit(address, pages[1])
        end = time.monotonic() + 60 * LOAD_MINUTES
        memory = []

        def visitor(number: int) -> list[float]:
            rng = np.random.default_rng(number)
            times = []
            while time.monotonic() < end:
                time.sleep(rng.uniform(1, 5))
                times.append(visit(address, f"city={next(cities).id}" if number < 5 else rng.choice(pages), number))
                memory.append(server.memory_info().rss / 1e6)
            return times

        times = list(pool.map(visitor, range(20)))
    for name, some in (("runs", np.concatenate(times[:5])), ("pages", np.concatenate(times[5:]))):
        print(f"{len(some)} {name}: median, 95% and worst", np.quantile(some, [0.5, 0.95, 1]).round(2))
    print("Peak MB in each fifth:", [round(part.max()) for part in np.array_split(np.array(memory), 5)])


if __name__ == "__main__":
    parts = {part.__name__: part for part in (sampler, busy, features, scale, first_visit, portal, load)}
    for chosen in sys.argv[1:] or parts:
        with tempfile.TemporaryDirectory() as folder:
            parts[chosen](Path(folder))
