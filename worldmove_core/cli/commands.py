"""What each command does and prints."""

import json
from argparse import Namespace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import worldmove_core as wm
from worldmove_core.errors import InputError
from worldmove_core.progress import bars

if TYPE_CHECKING:
    from worldmove_core.analysis.findings import Findings
    from worldmove_core.places.boundary import Place
    from worldmove_core.run.folder import Run

_READING = ("columns", "layer", "encoding", "units")


def _given(args: Namespace, *without: str) -> dict[str, Any]:
    return {name: value for name, value in vars(args).items() if name not in ("action", "offline", *without)}


def _only(args: Namespace, *names: str) -> dict[str, Any]:
    return {name: getattr(args, name) for name in names if name in args}


def _list(figures: dict[str, Any]) -> None:
    for name, value in figures.items():
        print(f"  {name}: {value:,.{0 if float(value).is_integer() or abs(value) > 999 else 3}f}")


def _place(args: Namespace) -> Place:
    if bool(args.place) == ("bbox" in args):
        raise InputError("Give one place: a city's name, a boundary file, or --bbox=W,S,E,N.")
    from worldmove_core.places import preloading

    preloading.start()
    if "bbox" in args:
        return args.bbox
    from worldmove_core.places.search import choose, described, is_file_name

    if is_file_name(place := " ".join(args.place)):
        return Path(place)
    city, others = choose(place)
    print(f"Chose {described([city])}.")
    if others:
        print(f"Also matched: {described(others)}.")
    return city


def _report(run: Run) -> None:
    info = run.info
    print(
        f"{run.name}: {info['cells']:,} cells, {info['population']:,} residents ({run.inputs['population'].standing})."
    )
    if run.has_people:
        outsiders = info["people"] - info["residents"]
        print(
            f"{info['residents']:,} synthetic residents ({info['sampling_fraction']:.2%} of all)"
            f"{f' and {outsiders:,} people from around' if outsiders else ''}, for {info['days']} days."
        )
    for name, label in run.inputs.items():
        print(f"  {name:<14}{label}")
    print(f"Wrote {run.folder}")


def serve(args: Namespace) -> None:
    from worldmove_core.portal import server

    server.serve(**_given(args))


def cities(args: Namespace) -> None:
    found = wm.search(query := " ".join(args.query))
    if "json" in args:
        print(json.dumps([{**vars(city), "country": city.country} for city in found]))
    elif not found:
        raise InputError(f"No city in the catalogue matches {query!r}.")
    else:
        print(f"{'id':>8}  {'est. people':>11}  city")
        for city in found:
            print(f"{city.id:>8}  {city.population:>11,}  {city.label}{''.join(f' ({n})' for n in city.notes)}")


def profile(args: Namespace) -> None:
    place = _place(args)
    with bars() as progress:
        run = wm.make_profile(place, progress=progress, **_given(args, "place", "bbox"))
    _report(run)


def generate(args: Namespace) -> None:
    place = _place(args)
    with bars() as progress:
        run = wm.generate(place, progress=progress, **_given(args, "place", "bbox"))
    _report(run)


def scenario(args: Namespace) -> None:
    with bars() as progress:
        run = wm.scenario(progress=progress, **_given(args))
    _report(run)


def compare(args: Namespace) -> None:
    from worldmove_core.analysis.comparison_text import text_tables

    found = wm.compare(**_given(args, "json", "out"))
    if "out" in args:
        found.save(Path(args.out))
    if "json" in args:
        print(json.dumps(found.described(), indent=2))
        return
    names = (found.run.name, found.second.name) if found.run.name != found.second.name else ("First", "Second")
    for title, table in text_tables(found, names).items():
        print(f"{title}\n{table.to_string(index=False)}\n")
    print(*found.assumptions, sep="\n")
    if "out" in args:
        print(f"Wrote {args.out}")


def export(args: Namespace) -> None:
    print(f"Wrote {wm.export(tell=print, **_given(args))}")


def batch(args: Namespace) -> int:
    from worldmove_core.files.user_file import UserFile
    from worldmove_core.places.search import described
    from worldmove_core.run import batch as batches
    from worldmove_core.run.settings import Settings

    options = _only(args, "population", "pois", "model", "scheduler", "workers", *_READING)
    names = list(args.names)
    filters = _only(args, "country", "top", "per_country")
    if "list" in args:
        encoding = options.get("encoding", "")
        names += batches.read_list(UserFile(args.list, "list", encoding=encoding if isinstance(encoding, str) else ""))
        if not ("population" in args or "pois" in args):
            options.pop("encoding", None)
    if not (names or filters or "all" in args):
        raise InputError("Name the cities, or give --list, --country, --top, --per-country or --all.")
    settings = Settings(**_only(args, *vars(Settings())))
    chosen = batches.select(names, **filters)
    if by_other_names := [city for city in chosen if city.matched]:
        print(f"Chose {described(by_other_names)}.")
    with bars() as progress:
        entries = batches.batch(chosen, args.out, settings, progress=progress, **options)
    failed = {city: entry for city, entry in entries.items() if entry["status"] == "failed"}
    for city, entry in failed.items():
        print(f"Failed: {entry['name']} (id {city}): {entry['error']}")
    print(f"{len(entries) - len(failed):,} of {len(entries):,} cities are in {args.out}")
    return int(bool(failed))


def check(args: Namespace) -> int:
    from worldmove_core.sources.checks import check_all

    results = []
    for name, sound, outcome in check_all():
        print(f"{name:<16}{'works' if sound else 'FAILED':<8}{outcome}", flush=True)
        results.append(sound)
    return int(not all(results))


def validate(args: Namespace) -> None:
    from worldmove_core.analysis.validation import COVERAGE

    result = wm.validate(**_given(args, "json"))
    if "json" in args:
        print(json.dumps(result.to_dict(), indent=2))
        return
    print(*result.verdict, sep="\n", end="\n\n" * bool(result.verdict))
    for title, figures in ((f"The file. {result.account}", result.report), ("Scores", result.scores)):
        if figures:
            print(title)
            _list(figures)
    for title, table in (
        ("Quantiles", result.quantiles),
        ("Exponents of the scaling laws, and predictability", result.laws),
        ("Daily motifs", result.motifs),
    ):
        print(f"\n{title}\n{table.round(3).to_string(na_rep='')}")
    if not result.backed:
        print(f"\n{COVERAGE}")


def finetune(args: Namespace) -> None:
    out = getattr(args, "out", f"{Path(args.file).stem}.safetensors")
    with bars() as progress:
        tuned = wm.finetune(out=out, progress=progress, **_given(args, "out"))
    print(f"{tuned.place}. {tuned.account}")
    _list(tuned.report)
    print(f"\nOn the people who were held out\n{tuned.scores.round(3).to_string()}\n\n{tuned.verdict}\nWrote {out}")


def train(args: Namespace) -> None:
    from worldmove_core.model.training import corpus
    from worldmove_core.model.training.fitting import TrainingConfig
    from worldmove_core.storage import check_new

    check_new(Path(args.out))
    with bars() as progress:
        model = corpus.train(
            args.data, TrainingConfig(**_only(args, "steps", "batch", "seed")), getattr(args, "without", ()), progress
        )
    model.save(Path(args.out))
    print(f"Wrote {args.out}")


def _found(args: Namespace, findings: Findings) -> None:
    _list(findings.summary)
    print("", *findings.assumptions, sep="\n")
    if "out" in args:
        findings.save(Path(args.out))
        print(f"Wrote {args.out}")


def exposure(args: Namespace) -> None:
    _found(args, wm.exposure(wm.Run(args.run), **_given(args, "run", "out")))


def epidemic(args: Namespace) -> None:
    disease = wm.Disease(**_only(args, *vars(wm.Disease())))
    _found(args, wm.epidemic(wm.Run(args.run), disease=disease, **_given(args, "run", "out", *vars(disease))))


def emissions(args: Namespace) -> None:
    from worldmove_core.analysis.fleet import FLEET, read_fleet

    if (reading := _only(args, *_READING)) and "fleet" not in args:
        raise InputError(f"The option {min(reading)} is for a file, and none was given.")
    fleet = read_fleet(args.fleet, **reading) if "fleet" in args else FLEET
    _found(args, wm.emissions(wm.Run(args.run), wm.Traffic(**_given(args, "run", "out", "fleet", *_READING)), fleet))


def prediction(args: Namespace) -> None:
    _found(args, wm.prediction(wm.Run(args.run), **_given(args, "run", "out")))
