"""The `worldmove` command. Each subcommand imports what it needs, so that the quick ones start quickly."""

import argparse
import json
import os
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, NoReturn

from worldmove_core import __version__
from worldmove_core.errors import InputError
from worldmove_core.progress import bars

if TYPE_CHECKING:
    from worldmove_core.places.boundary import Place
    from worldmove_core.run.folder import Run


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message}. See '{self.prog} --help'.")


def _box(text: str) -> tuple[float, ...]:
    try:
        west, south, east, north = map(float, text.split(","))
    except ValueError:
        raise argparse.ArgumentTypeError(f"{text!r} is not four numbers, W,S,E,N") from None
    return west, south, east, north


def _place(args: argparse.Namespace) -> "Place":
    if bool(args.place) == bool(args.bbox):
        raise InputError("Give one place: a city's name, a boundary file, or --bbox=W,S,E,N.")
    if args.bbox:
        return args.bbox
    from worldmove_core.places.search import choose, is_file_name

    place = " ".join(args.place)
    if is_file_name(place):
        return Path(place)
    city, others = choose(place)
    print(f"Chose {city.label} (id {city.id}){f', part of {city.part_of}' if city.part_of else ''}.")
    if others:
        print(f"Also matched: {'; '.join(f'{other.label} (id {other.id})' for other in others)}.")
    return city


def _inputs(args: argparse.Namespace) -> dict[str, Any]:
    return {name: getattr(args, name) for name in ("out", "grid", "population")}


def _report(run: "Run") -> None:
    info = run.info
    print(f"{run.name}: {info['cells']:,} cells, {info['population']:,} residents ({run.inputs['population'].status}).")
    if run.has_people:
        print(
            f"{info['people']:,} synthetic people ({info['sampling_fraction']:.2%} of residents) for {info['days']} days."
        )
    for name, source in run.inputs.items():
        print(f"  {name:<11}{source.status:<10}{source.source}. {source.note}".rstrip())
    print(f"Wrote {run.folder}")


def _cities(args: argparse.Namespace) -> None:
    from worldmove_core.places.search import search

    query = " ".join(args.query)
    cities = search(query)
    if args.json:
        print(json.dumps([{**vars(city), "country": city.country} for city in cities]))
    elif not cities:
        raise InputError(f"No city in the catalogue matches {query!r}.")
    else:
        print(f"{'id':>8}  {'est. people':>11}  city")
        for city in cities:
            print(
                f"{city.id:>8}  {city.population:>11,}  {city.label}{f' (part of {city.part_of})' if city.part_of else ''}"
            )


def _profile(args: argparse.Namespace) -> None:
    place = _place(args)
    from worldmove_core.run.api import make_profile

    with bars() as progress:
        run = make_profile(place, progress=progress, **_inputs(args))
    _report(run)


def _generate(args: argparse.Namespace) -> None:
    place = _place(args)
    from worldmove_core.run.api import generate

    options = {name: getattr(args, name) for name in ("people", "days", "seed", "stay_home", "commute", "model")}
    with bars() as progress:
        run = generate(place, progress=progress, **_inputs(args), **options)
    _report(run)


def _train(args: argparse.Namespace) -> None:
    if args.out.exists():
        raise InputError(f"{args.out} exists. Name a new file, so that no model is lost.")
    from worldmove_core.model.train import train
    from worldmove_core.model.training import Recipe

    recipe = Recipe(
        **{name: value for name in ("steps", "batch", "seed") if (value := getattr(args, name)) is not None}
    )
    with bars() as progress:
        train(args.data, recipe, args.without, progress).save(args.out)
    print(f"Wrote {args.out}")


def _serve(args: argparse.Namespace) -> None:
    from worldmove_core.portal.server import serve

    serve(args.host, args.port, args.base_path, open_browser=not args.no_browser)


def _parser() -> argparse.ArgumentParser:
    parser = _Parser(prog="worldmove", description="A synthetic week of movement for any city on Earth.")
    parser.add_argument("--version", action="version", version=f"worldmove {__version__}")
    commands = parser.add_subparsers(title="commands", required=True, metavar="COMMAND")

    def command(action: Any, summary: str) -> argparse.ArgumentParser:
        sub = commands.add_parser(action.__name__.lstrip("_"), help=summary, description=summary)
        sub.add_argument("--offline", action="store_true", help="send no request off this computer")
        sub.set_defaults(action=action)
        return sub

    serve = command(_serve, "open the portal")
    serve.add_argument("--host", default="127.0.0.1", help="address to listen on (default: this computer only)")
    serve.add_argument("--port", type=int, default=8501, help="default: 8501")
    serve.add_argument("--base-path", default="", metavar="PATH", help="the sub-path under which a proxy serves it")
    serve.add_argument("--no-browser", action="store_true", help="do not open a browser")

    cities = command(_cities, "search the catalogue, or list it")
    cities.add_argument("query", nargs="*", metavar="QUERY", help='a name, such as Nairobi or "Córdoba, Argentina"')
    cities.add_argument("--json", action="store_true", help="print a JSON list")

    profile = command(_profile, "write an area's cells and commuting flows")
    generate = command(_generate, "write an area's profile, synthetic people and their stays")
    for sub in (profile, generate):
        sub.add_argument("place", nargs="*", metavar="PLACE", help="a city's name or id, or a boundary file")
        sub.add_argument("--bbox", type=_box, metavar="W,S,E,N", help="a box in degrees, in place of PLACE")
        sub.add_argument(
            "--out", type=Path, required=True, metavar="DIR", help="a new or empty folder, or a run to replace"
        )
        sub.add_argument(
            "--grid", choices=("square", "h3"), default="square", help="1 km squares (default), or H3 level 8"
        )
        sub.add_argument("--population", type=Path, metavar="FILE", help="a GeoTIFF of people a pixel")
    generate.add_argument("--people", type=int, metavar="N", help="default: 1%% of residents, from 1,000 to 100,000")
    generate.add_argument("--days", type=int, default=7, help="from a Monday (default: 7)")
    generate.add_argument("--seed", type=int, default=0, metavar="S", help="the same seed gives the same run")
    generate.add_argument("--stay-home", type=float, metavar="SHARE", help="share of residents at home all weekday")
    generate.add_argument("--commute", type=float, metavar="SHARE", help="share of residents at work on a weekday")
    generate.add_argument("--model", type=Path, metavar="PATH", help="a model from 'worldmove train'")

    train = command(_train, "train a model on travel surveys")
    train.add_argument("data", type=Path, metavar="DATA", help="a folder laid out as docs/model.md describes")
    train.add_argument("--out", type=Path, required=True, metavar="PATH", help="the .safetensors file to write")
    train.add_argument("--without", action="append", default=[], metavar="CITY", help="leave a survey out; repeatable")
    train.add_argument("--steps", type=int, help="of training, and again of distilling (default: as the bundled model)")
    train.add_argument("--batch", type=int, help="days a step (default: as the bundled model)")
    train.add_argument("--seed", type=int)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command. Bad input gives status 2 and one message."""
    try:
        args = _parser().parse_args(argv)
        if args.offline:
            os.environ["WORLDMOVE_OFFLINE"] = "1"
        args.action(args)
        sys.stdout.flush()
    except BrokenPipeError:  # as in `worldmove cities | head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except (InputError, OSError) as error:
        print(f"worldmove: {error}", file=sys.stderr)
        return 2 if isinstance(error, InputError | PermissionError) else 1
    except KeyboardInterrupt:
        return 130
    return 0
