"""The commands. Anything slow to import is imported inside the command that needs it."""

import gc
import hashlib
import inspect
import io
import json
import os
import sys
from importlib import import_module
from pathlib import Path
from typing import Annotated, Any

import typer

import restpoint
from restpoint.commands import COMMANDS, DEVICE, OUT, WORKERS, Command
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
LogFile = Annotated[
    Path, typer.Argument(metavar="FILE", help="A price log: CSV, xlsx, Parquet or Stata.")
]
Saved = Annotated[Path, typer.Argument(metavar="DIR", help="A folder of saved results.")]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON object instead of tables.")]


def _add_command(name: str, command: Command) -> None:
    """Every command accepts --workers and --device, and one that has no use for them hides them."""
    used = (OUT, *command.options)

    def call(as_json: bool, **given: Any) -> None:
        options = {option.name: given[option.name] for option in used}
        if not command.takes_study:
            _show(verb()(given["file"], **options), options["out"], as_json)
            return
        source = study = given["study"]
        overrides = _overrides(given["changes"])
        if command.always_saves:
            source, overrides = restpoint.load_study(study, overrides), {}
            options["out"] = options["out"] or _default_folder(study, source)
        if options.pop("estimate", False):
            keywords = {key: options[key] for key in ("policies", "workers")}
            found = restpoint.estimate_sweep(source, **keywords)
            print(json.dumps(found._asdict()) if as_json else found)
            return
        _show(verb()(source, overrides, **options), options["out"], as_json)

    def verb() -> Any:
        return getattr(import_module(f"restpoint.verbs.{command.folder}.verb"), name)

    parameters: list[tuple[str, Any, Any]] = [("file", LogFile, inspect.Parameter.empty)]
    if command.takes_study:
        parameters = [("study", StudyName, inspect.Parameter.empty), ("changes", Changes, None)]
    for option in dict.fromkeys((*used, WORKERS, DEVICE)):
        about = typer.Option(
            f"--{option.name.replace('_', '-')}",
            help=option.help,
            metavar=option.metavar,
            hidden=option not in used,
            rich_help_panel=option.panel,
        )
        parameters.append((option.name, Annotated[option.type, about], option.default))
    vars(call)["__signature__"] = inspect.Signature(
        [
            inspect.Parameter(key, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=kind)
            for key, kind, default in (*parameters, ("as_json", Json, False))
        ]
    )
    call.__annotations__ = {}
    app.command(name, help=command.help)(call)


for _name in dict.fromkeys(("run", *COMMANDS)):  # the main command is listed first
    _add_command(_name, COMMANDS[_name])


@app.command()
def examples(
    name: Annotated[str | None, typer.Argument(help="Print this study, to start from.")] = None,
    as_json: Json = False,
) -> None:
    """List the bundled studies, or print one."""
    from restpoint.cli.output import print_examples

    print_examples(restpoint.examples(name), as_json)


@app.command()
def report(folder: Saved, as_json: Json = False) -> None:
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
