"""Drive a city's synthetic Monday through SUMO on its own streets, and total the CO2.

python examples/sumo_emissions.py las_palmas.osm.pbf OUT [--city "Las Palmas"] [--people 2000]

Needs `sumo` and `netconvert` on the path. The sample is far smaller than real traffic, so there is no congestion.
"""

import argparse
import json
import subprocess
from pathlib import Path
from xml.etree import ElementTree

import osmium

import worldmove_core as wm

ROADS = [kind + link for kind in ("motorway", "trunk", "primary", "secondary", "tertiary") for link in ("", "_link")]


def main(extract: Path, out: Path, city: str, people: int) -> None:
    trips = wm.export(wm.generate(city, people=people, days=1, pois=extract), "sumo", out / "trips") / "day0.trips.xml"
    streets = osmium.filter.TagFilter(*(("highway", kind) for kind in [*ROADS, "residential", "unclassified"]))
    with osmium.BackReferenceWriter(out / "streets.osm", extract) as writer:
        for way in osmium.FileProcessor(extract, osmium.osm.WAY).with_filter(streets):
            writer.add(way)

    def run(*command: str | Path) -> None:
        subprocess.run([*command, "--xml-validation", "never", "--no-warnings"], check=True, stdout=subprocess.DEVNULL)

    network = out / "streets.net.xml"
    results = out / "tripinfo.xml"
    tidy = ["--geometry.remove", "--junctions.join", "--keep-edges.components", "1", "--no-internal-links"]
    run("netconvert", "--osm-files", out / "streets.osm", "-o", network, *tidy)
    # A trip from beyond the extract enters at its nearest street.
    options = ["--mapmatch.distance", "50000", "--ignore-route-errors", "--device.emissions.probability", "1"]
    options += ["--device.rerouting.adaptation-interval", "0"]  # with no congestion, the streets' speeds never change
    run("sumo", "-n", network, "-r", trips, "--tripinfo-output", results, "--no-step-log", *options)

    driven = ElementTree.parse(results).findall("tripinfo")
    km = sum(float(trip.get("routeLength")) for trip in driven) / 1000
    grams = sum(float(trip.find("emissions").get("CO2_abs")) for trip in driven) / 1000
    counts = {"trips exported": len(ElementTree.parse(trips).getroot()), "trips driven": len(driven)}
    print(json.dumps({**counts, "km": round(km), "grams of CO2 a km": round(grams / km)}, indent=2))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("extract", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("--city", default="Las Palmas")
    parser.add_argument("--people", type=int, default=2000)
    main(**vars(parser.parse_args()))
