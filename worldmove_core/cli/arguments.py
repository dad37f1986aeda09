"""The command line's grammar. An option that is not given is left out, so that the function's own default holds."""

import argparse
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any, NoReturn

from worldmove_core import __version__
from worldmove_core.cli import commands
from worldmove_core.errors import InputError

Parser = argparse.ArgumentParser


class _Parser(Parser):
    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message}. See '{self.prog} --help'.")


def _numbers(count: int) -> Callable[[str], tuple[float, ...]]:
    def numbers(text: str) -> tuple[float, ...]:
        if len(values := tuple(map(float, text.split(",")))) != count:
            raise argparse.ArgumentTypeError(f"{text!r} is not {count} numbers with commas between them")
        return values

    return numbers


def _count(text: str) -> int:
    # A point or a comma is a separator of thousands only if every group has three digits.
    if not re.fullmatch(r"\d+|\d{1,3}([,. _']\d{3})+", text.strip()):
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number, such as 4400000")
    return int(re.sub(r"\D", "", text))


def _mapping(text: str) -> dict[str, str]:
    if "=" not in text:
        raise argparse.ArgumentTypeError(f"{text!r} is not like NAME=VALUE,NAME=VALUE")
    # A comma begins a pair only if an equals sign follows, so a value may hold commas.
    return {
        name.strip(): value
        for name, value in (pair.split("=", 1) for pair in re.findall(r"([^=]*=.*?)(?:,(?=[^,=]+=)|$)", text))
    }


def _share(text: str) -> float:
    try:
        return float(text.rstrip("% ")) / (100 if "%" in text else 1)
    except ValueError:
        raise argparse.ArgumentTypeError(f"{text!r} is not like 0.3 or 30%") from None


def _shares(text: str) -> dict[str, float]:
    return {name: _share(share) for name, share in _mapping(text).items()}


def _for_inputs(text: str) -> str | dict[str, str]:
    return _mapping(text) if "=" in text else text


class _Merge(argparse.Action):
    """An option whose pairs add up when it is repeated."""

    def __call__(self, parser: Parser, namespace: argparse.Namespace, value: Any, option: str | None = None) -> None:
        earlier = getattr(namespace, self.dest, None)
        if earlier is not None and not (isinstance(earlier, dict) and isinstance(value, dict)):
            parser.error(f"{option} is given twice. Say which file each is for, as in {option} zones=VALUE")
        setattr(namespace, self.dest, value if earlier is None else earlier | value)


class _FileThenLayer(_Merge):
    """--layer of `analyse exposure`, which is first the file, and then one of a file's own layers."""

    def __call__(self, parser: Parser, namespace: argparse.Namespace, value: Any, option: str | None = None) -> None:
        if "layer" in namespace:
            super().__call__(parser, namespace, _for_inputs(value), option)
        else:
            namespace.layer = value


_READING: dict[str, tuple[Callable[[str], object], str, str]] = {
    "columns": (_mapping, "ROLE=NAME,...", "a file's own names for its columns; jobs.lon=X singles out one input"),
    "layer": (_for_inputs, "[INPUT=]NAME", "the layer of a GeoPackage or zip, or the sheet of a workbook"),
    "encoding": (_for_inputs, "[INPUT=]NAME", "of text that is not UTF-8, such as cp1252"),
    "units": (_for_inputs, "[INPUT=]UNIT", "count, thousands, millions, per_km2, per_ha or per_sq_mi"),
    "labels": (_mapping, "LABEL=ACTIVITY,...", "home, work, education, shop, leisure or other; * is any other label"),
    "time-zone": (str, "ZONE", "of times that name none, if they are not local"),
}


def _reading(sub: Parser, *more: str, layers: bool = True) -> None:
    group = sub.add_argument_group("how files are read")
    for name in ("columns", *["layer"] * layers, "encoding", *more):
        parse, metavar, about = _READING[name]
        group.add_argument(f"--{name}", type=parse, action=_Merge, metavar=metavar, help=about)


def _command(group: Any, action: Callable[..., Any], summary: str) -> Parser:
    sub = group.add_parser(action.__name__, help=summary, description=summary, argument_default=argparse.SUPPRESS)
    sub.add_argument("--offline", action="store_true", default=False, help="send no request off this computer")
    sub.set_defaults(action=action)
    return sub


def _out(sub: Parser, about: str, metavar: str = "DIR", required: bool = True) -> None:
    sub.add_argument("--out", required=required, metavar=metavar, help=about)


def _sources(sub: Parser) -> None:
    sub.add_argument(
        "--population",
        metavar="FILE",
        help="a GeoTIFF or zones with counts; or estimate (bundled, the default), worldpop, worldpop-100m, ghs",
    )
    sub.add_argument("--pois", metavar="FILE", help="an .osm.pbf, Overture places or points; or osm, or none (default)")


def _area(sub: Parser) -> None:
    sub.add_argument(
        "place",
        nargs="*",
        default=[],
        metavar="PLACE",
        help="the name or id of a city, country or region, or a boundary file",
    )
    sub.add_argument("--bbox", type=_numbers(4), metavar="W,S,E,N", help="a box in degrees, in place of PLACE")
    _out(sub, "a new or empty folder, or a run to replace")
    sub.add_argument("--grid", choices=("square", "h3"), help="1 km squares (default), or H3 resolution 8")
    sub.add_argument(
        "--boundary", choices=("urban", "wof"), help="a city's urban outline (default), or its Who's On First polygon"
    )
    _sources(sub)
    sub.add_argument("--residents", type=_count, metavar="N", help="the area's total, if you know it")
    sub.add_argument("--jobs", metavar="FILE", help="a GeoTIFF, or zones or points with a column of jobs")
    sub.add_argument("--od", metavar="FILE", help="home-to-work flows: a table, or WorldOD's matrix")
    sub.add_argument("--zones", metavar="FILE", help="the shapes or points of those flows' zones")
    sub.add_argument(
        "--island",
        dest="surroundings",
        action="store_false",
        help="leave out the surroundings, so that nobody crosses the boundary",
    )
    _reading(sub, "units")


def _settings(sub: Parser) -> None:
    sub.add_argument("--people", type=int, metavar="N", help="default: 1%% of residents, from 1,000 to 100,000")
    sub.add_argument("--days", type=int, help="from a Monday (default: 7)")
    sub.add_argument("--seed", type=int, metavar="S", help="the same seed gives the same run")
    sub.add_argument("--stay-home", type=_share, metavar="SHARE", help="share of residents at home all weekday")
    sub.add_argument("--commute", type=_share, metavar="SHARE", help="share of residents at work on a weekday")
    sub.add_argument(
        "--mode-shares",
        type=_shares,
        action=_Merge,
        metavar="MODE=SHARE,...",
        help="of trips, for any of walk, bike, motorcycle, car, transit and other",
    )
    sub.add_argument("--mean-commute-km", type=float, metavar="KM", help="from home to work, in a straight line")
    sub.add_argument("--trips", type=float, metavar="N", help="a resident's on a weekday, counting those who stay home")
    sub.add_argument("--model", metavar="PATH", help="a model from 'worldmove finetune' or 'worldmove train'")


def _making(group: Any) -> None:
    sub = _command(group, commands.serve, "open the portal")
    sub.add_argument("--host", help="address to listen on (default: this computer only)")
    sub.add_argument("--port", type=int, help="default: 8501")
    sub.add_argument("--base-path", metavar="PATH", help="the sub-path under which a proxy serves it")
    sub.add_argument("--no-browser", dest="open_browser", action="store_false", help="do not open a browser")

    sub = _command(group, commands.cities, "search the catalogue, or list it")
    sub.add_argument(
        "query", nargs="*", default=[], metavar="QUERY", help='a name, such as Nairobi or "Córdoba, Argentina"'
    )
    sub.add_argument("--json", action="store_true", help="print a JSON list")

    _area(_command(group, commands.profile, "write an area's cells and commuting flows"))
    _area(sub := _command(group, commands.generate, "write an area's profile, synthetic people and their stays"))
    _settings(sub)

    sub = _command(group, commands.export, "write a run in another format")
    sub.add_argument("run", metavar="RUN")
    sub.add_argument(
        "--format",
        dest="name",
        required=True,
        metavar="NAME",
        help="csv, parquet, gpkg, stays.csv, matsim, sumo, ...; a wrong name lists all",
    )
    _out(sub, "a new folder or .zip, or a new file for one table", "PATH")
    sub.add_argument("--zones", metavar="FILE", help="polygons among which to share the cells, or h3:7 and the like")
    _reading(sub)

    sub = _command(group, commands.batch, "generate many cities on Dask")
    sub.add_argument("names", nargs="*", default=[], metavar="CITY", help="names or ids")
    sub.add_argument("--list", type=Path, metavar="FILE", help="a file of names or ids, one a line")
    sub.add_argument("--country", help="a name or a code")
    sub.add_argument("--top", type=int, metavar="N", help="the largest cities")
    sub.add_argument("--per-country", type=int, metavar="N", help="each country's largest cities, besides any --top")
    sub.add_argument("--all", action="store_true", help="the whole catalogue")
    _out(sub, "a folder or an fsspec URL; repeat the command to resume", "LOCATION")
    _sources(sub)
    _settings(sub)
    sub.add_argument("--scheduler", metavar="ADDRESS", help="default: a cluster on this computer")
    sub.add_argument("--workers", type=int, metavar="N", help="of that cluster (default: one a core, if memory allows)")
    _reading(sub, "units")

    _command(group, commands.check, "try each outside service with a small request")


def _asking(group: Any) -> None:
    sub = _command(group, commands.scenario, "change a run for only the people whom the changes touch")
    sub.add_argument("run", metavar="RUN")
    _out(sub, "a new or empty folder, or another run to replace")
    sub.add_argument("--work-from-home", type=_share, metavar="SHARE", help="of workdays, as 0.4 or 40%%")
    sub.add_argument("--close-schools", action="store_true", help="pupils and college students stay home")
    sub.add_argument("--close-zone", type=Path, metavar="FILE", help="polygons that only their residents may enter")
    for kind, about in (("homes", "homes for N more people"), ("jobs", "N new jobs")):
        about += " at a point; repeatable"
        sub.add_argument(f"--add-{kind}", type=_numbers(3), action="append", metavar="LON,LAT,N", help=about)
    _reading(sub)

    sub = _command(group, commands.compare, "what differs between two runs, and how much of it may be chance")
    sub.add_argument("first", metavar="RUN")
    sub.add_argument("second", metavar="RUN")
    sub.add_argument("--zones", metavar="FILE", help="polygons, or h3:7 and the like (default: named districts)")
    sub.add_argument("--json", action="store_true", help="print JSON")
    _out(sub, "a new folder for the tables", required=False)
    _reading(sub)


def _modelling(group: Any) -> None:
    sub = _command(group, commands.validate, "check a run, alone or against real traces")
    sub.add_argument("run", metavar="RUN")
    sub.add_argument("--against", metavar="FILE", help="GPS points, stays, check-ins or a trip diary")
    _reading(sub, "labels", "time-zone")
    sub.add_argument("--json", action="store_true", help="print JSON")

    sub = _command(group, commands.finetune, "fit the model to your own traces")
    sub.add_argument("file", metavar="FILE", help="GPS points, stays, check-ins or a trip diary")
    _out(sub, "the model to write (default: FILE's name with .safetensors, here)", "PATH", required=False)
    sub.add_argument("--place", help="a city or a boundary file (default: the records' city, or a box around them)")
    sub.add_argument("--population", metavar="FILE", help="as for 'worldmove generate'")
    sub.add_argument("--model", metavar="PATH", help="the model to start from")
    _reading(sub, "units", "labels", "time-zone")
    sub.add_argument(
        "--whole-week", action="store_true", help="days with no date cover all seven, and not only weekdays"
    )
    sub.add_argument("--seed", type=int)

    sub = _command(group, commands.train, "train a model on travel surveys")
    sub.add_argument("data", type=Path, metavar="DATA", help="a folder laid out as docs/model.md describes")
    _out(sub, "the .safetensors file to write", "PATH")
    sub.add_argument("--without", action="append", metavar="CITY", help="leave a survey out; repeatable")
    for name, about in (("steps", "of training, and again of distilling"), ("batch", "days a step"), ("seed", "")):
        sub.add_argument(f"--{name}", type=int, help=f"{about} (default: as the bundled model)")


def _analyses(group: Any) -> None:
    def analysis(action: Callable[..., Any], summary: str, numbers: tuple[str, ...] = ()) -> Parser:
        sub = _command(group, action, summary)
        sub.add_argument("run", metavar="RUN")
        _out(sub, "a new folder for the tables", required=False)
        for name in numbers:
            sub.add_argument(f"--{name}", type=float, metavar="X", help="see docs/analyses.md")
        return sub

    sub = analysis(commands.exposure, "exposure along the week against exposure at home")
    sub.add_argument(
        "--layer",
        dest="sublayer",
        action=_FileThenLayer,
        required=True,
        metavar="FILE",
        help="a GeoTIFF or polygons; for green space, an .osm.pbf or osm. Give it again to name a file's own layer",
    )
    sub.add_argument("--column", help="the polygons' values (default: their only numbers, or else their cover)")
    sub.add_argument("--zones", metavar="FILE", help="polygons by which to group homes")
    _reading(sub, layers=False)
    numbers: tuple[str, ...] = ("r0", "latent-days", "infectious-days", "home-share", "first-cases", "trips-cut")
    sub = analysis(commands.epidemic, "an SEIR outbreak, as usual and with trips cut", numbers)
    sub.add_argument("--start", type=_numbers(2), metavar="LON,LAT", help="default: the most populous district")
    sub.add_argument("--zones", metavar="FILE", help="polygons, or h3:7 and the like (default: named districts)")
    sub.add_argument("--base", metavar="RUN", help="the run on which R0 holds, whose outbreak is given too")
    sub.add_argument("--ensemble", type=int, metavar="N", help="stochastic outbreaks (default: 40)")
    sub.add_argument("--seed", type=int, help="of the ensemble")
    _reading(sub)
    sub.add_argument("--days", type=int, help="that the tables show (default: the whole outbreak)")
    numbers = ("bus-share", "walk-km", "road-share", "detour", "free-speed", "peak-load", "peak-cut")
    sub = analysis(commands.emissions, "a coarse estimate of vehicle km and CO2", numbers)
    sub.add_argument(
        "--fleet", type=Path, metavar="FILE", help="a table of vehicle, mode, fuel, share, occupancy and size"
    )
    _reading(sub)
    sub = analysis(
        commands.prediction, "next-location accuracy with and without synthetic people", ("synthetic-weight",)
    )
    sub.add_argument("--against", dest="traces", required=True, metavar="FILE", help="real traces in the run's area")
    _reading(sub, "labels", "time-zone")


def parser() -> Parser:
    """The parser. Its result's `action` runs the command."""
    top = _Parser(prog="worldmove", description="A synthetic week of movement for any city on Earth.")
    top.add_argument("--version", action="version", version=f"worldmove {__version__}")
    group = top.add_subparsers(title="commands", required=True, metavar="COMMAND")
    _making(group)
    _asking(group)
    _modelling(group)
    analyse = group.add_parser("analyse", help="exposure, epidemic, emissions or prediction")
    _analyses(analyse.add_subparsers(title="analyses", required=True, metavar="ANALYSIS"))
    return top
