"""The commands. Anything slow to import is imported inside the command that needs it."""

import gc
import hashlib
import io
import json
import os
import sys
from pathlib import Path
from typing import Annotated, Any

import typer

import restpoint
from restpoint.core.errors import InputError

app = typer.Typer(
    help="Predict where learning algorithms end up in a game, and show that they do.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
)

StudyName = Annotated[
    str, typer.Argument(metavar="STUDY", help="A study file, or the name of an example.")
]
Changes = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="KEY=VALUE", help="Change a setting, as in game.discount=0.9."),
]
Out = Annotated[Path | None, typer.Option(metavar="DIR", help="Save results and the report here.")]
Workers = Annotated[int | None, typer.Option(help="Threads to play on. Default: one per core.")]
Device = Annotated[str, typer.Option(help="Where to play: cpu or cuda.")]
Scheduler = Annotated[str | None, typer.Option(metavar="ADDRESS", help="Play on a Dask cluster.")]
UnusedWorkers = Annotated[int | None, typer.Option(hidden=True)]  # every verb takes both options
UnusedDevice = Annotated[str, typer.Option(hidden=True)]
Saved = Annotated[Path, typer.Argument(metavar="DIR", help="A folder of saved results.")]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON object instead of tables.")]


@app.command()
def run(
    study: StudyName,
    changes: Changes = None,
    out: Out = None,
    workers: Workers = None,
    device: Device = "cpu",
    scheduler: Scheduler = None,
    as_json: Json = False,
) -> None:
    """Predict, simulate, match, trace and audit; write the report (under restpoint-results)."""
    loaded = restpoint.load_study(study, _overrides(changes))
    out = out or _default_folder(study, loaded)
    _show(
        restpoint.run(loaded, out=out, workers=workers, device=device, scheduler=scheduler),
        out,
        as_json,
    )


@app.command()
def predict(
    study: StudyName,
    changes: Changes = None,
    out: Out = None,
    workers: UnusedWorkers = None,
    device: UnusedDevice = "cpu",
    as_json: Json = False,
) -> None:
    """Find the rest points of the learners' limiting ODE, and say which can be learnt."""
    _show(restpoint.predict(study, _overrides(changes), out=out), out, as_json)


@app.command()
def simulate(
    study: StudyName,
    changes: Changes = None,
    out: Out = None,
    workers: Workers = None,
    device: Device = "cpu",
    scheduler: Scheduler = None,
    as_json: Json = False,
) -> None:
    """Play many seeded runs."""
    results = restpoint.simulate(
        study, _overrides(changes), out=out, workers=workers, device=device, scheduler=scheduler
    )
    _show(results, out, as_json)


@app.command()
def trace(
    study: StudyName,
    changes: Changes = None,
    out: Out = None,
    workers: UnusedWorkers = None,
    device: UnusedDevice = "cpu",
    as_json: Json = False,
) -> None:
    """Follow the rest points and their stability as a parameter moves."""
    _show(restpoint.trace(study, _overrides(changes), out=out), out, as_json)


@app.command()
def sweep(
    study: StudyName,
    changes: Changes = None,
    audit: Annotated[bool, typer.Option("--audit", help="Add the share of each verdict.")] = False,
    policies: Annotated[bool, typer.Option("--policies", help="Keep every last policy.")] = False,
    estimate: Annotated[
        bool, typer.Option("--estimate", help="Only say what it would take.")
    ] = False,
    out: Out = None,
    workers: Workers = None,
    device: Device = "cpu",
    scheduler: Scheduler = None,
    as_json: Json = False,
) -> None:
    """Simulate over a grid of settings. The same command resumes an unfinished sweep."""
    loaded = restpoint.load_study(study, _overrides(changes))
    if estimate:
        found = restpoint.estimate_sweep(loaded, policies=policies, workers=workers)
        print(json.dumps(found._asdict()) if as_json else found)
        return
    out = out or _default_folder(study, loaded)
    results = restpoint.sweep(
        loaded,
        audit=audit,
        policies=policies,
        out=out,
        workers=workers,
        device=device,
        scheduler=scheduler,
    )
    _show(results, out, as_json)


@app.command()
def audit(
    study: StudyName,
    changes: Changes = None,
    policy: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Audit these policies instead.")
    ] = None,
    controls: Annotated[
        bool, typer.Option("--controls", help="Also play the matched controls.")
    ] = False,
    out: Out = None,
    workers: Workers = None,
    device: Device = "cpu",
    scheduler: Scheduler = None,
    as_json: Json = False,
) -> None:
    """Say whether the outcome is collusion, or only high prices."""
    results = restpoint.audit(
        study,
        _overrides(changes),
        policy=policy,
        controls=controls,
        out=out,
        workers=workers,
        device=device,
        scheduler=scheduler,
    )
    _show(results, out, as_json)


@app.command()
def basins(
    study: StudyName,
    changes: Changes = None,
    starts: Annotated[int, typer.Option(help="Policies to follow.")] = 10_000,
    out: Out = None,
    workers: Workers = None,
    device: UnusedDevice = "cpu",
    as_json: Json = False,
) -> None:
    """Find the share of starting policies that flows to each attractor."""
    results = restpoint.basins(study, _overrides(changes), starts=starts, out=out, workers=workers)
    _show(results, out, as_json)


@app.command()
def sensitivities(
    study: StudyName,
    changes: Changes = None,
    out: Out = None,
    workers: UnusedWorkers = None,
    device: UnusedDevice = "cpu",
    as_json: Json = False,
) -> None:
    """Rank the settings by how fast they destabilise each rest point."""
    _show(restpoint.sensitivities(study, _overrides(changes), out=out), out, as_json)


@app.command()
def remedies(
    study: StudyName,
    changes: Changes = None,
    out: Out = None,
    workers: Workers = None,
    device: UnusedDevice = "cpu",
    as_json: Json = False,
) -> None:
    """Compare one market under several monitoring rules and learners."""
    _show(restpoint.remedies(study, _overrides(changes), out=out, workers=workers), out, as_json)


@app.command()
def examples(
    name: Annotated[str | None, typer.Argument(help="Print this study, to start from.")] = None,
    as_json: Json = False,
) -> None:
    """List the bundled studies, or print one."""
    from restpoint.cli.output import print_examples

    print_examples(restpoint.examples(name), as_json)


@app.command()
def report(
    folder: Saved,
    as_json: Json = False,
) -> None:
    """Draw the report again from saved results, without computing again."""
    restpoint.report(folder)
    _show(restpoint.load_results(folder), folder, as_json)


@app.command()
def export(
    folder: Saved,
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="Default: DIR/export.")] = None,
    formats: Annotated[
        list[str] | None,
        typer.Option("--format", help="csv, parquet, stata, latex, pdf, svg or png. Default: all."),
    ] = None,
    as_json: Json = False,
) -> None:
    """Write the tables and figures of saved results for other programs."""
    written = [*map(str, restpoint.export(folder, out, formats))]
    print(json.dumps({"files": written}) if as_json else "\n".join(written))


def _default_folder(name: str, study: Any) -> Path:
    """Each variant of a study gets its own, so that no run overwrites another."""
    variant = hashlib.sha256(study.model_dump_json().encode()).hexdigest()[:8]
    return Path("restpoint-results", f"{Path(name).stem}-{variant}")


def _overrides(changes: list[str] | None) -> dict[str, Any]:
    from restpoint.study.overrides import parse_override

    return dict(map(parse_override, changes or []))


def _show(results: Any, folder: Path | None, as_json: bool) -> None:
    from restpoint.cli.output import print_results

    print_results(results, folder, as_json)


def main() -> None:
    gc.set_threshold(200_000)  # imports and compilation make many objects and little garbage
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # for consoles that lack a character
    try:
        app(prog_name="restpoint")
    except InputError as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(2)
    except SystemExit as leaving:
        if leaving.code == 130:  # Typer's exit on Ctrl-C
            print("Interrupted.", file=sys.stderr, flush=True)
            os._exit(130)  # without waiting for the compiler's thread
        raise
