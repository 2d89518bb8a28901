"""What the commands print. Users' text is never read as markup."""

import json
from pathlib import Path
from typing import TYPE_CHECKING

from rich import box
from rich.console import Console
from rich.table import Table

if TYPE_CHECKING:
    from restpoint.results.base import Results


def _console() -> Console:
    console = Console(markup=False, emoji=False, highlight=False)
    if not console.is_terminal:
        console.width = max(console.width, 110)
    return console


def print_results(results: Results, folder: Path | None, as_json: bool) -> None:
    from restpoint.results.sections import answer, tables
    from restpoint.results.storage import REPORT

    saved = {"report": str(folder / REPORT)} if folder else {}
    if as_json:
        print(json.dumps(results.to_dict() | saved, allow_nan=False))
        return
    console = _console()
    console.print(results.facts.title, style="bold")
    for paragraph in answer(results.facts):
        console.print(f"\n{paragraph}")
    for shown in tables(results.facts):
        table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
        for heading in shown.rows[0]:
            table.add_column(heading, overflow="fold")
        for row in shown.rows:
            table.add_row(*row.values())
        console.print(f"\n{shown.title}", style="bold")
        console.print(table)
        if shown.note:
            console.print(shown.note, style="dim")
    if saved:
        console.print(f"\nReport: {saved['report']}", soft_wrap=True)


def print_examples(found: dict[str, str] | str, as_json: bool) -> None:
    if as_json:
        print(json.dumps({"study" if isinstance(found, str) else "examples": found}))
    elif isinstance(found, str):
        print(found, end="")
    else:
        for name, title in found.items():
            print(f"{name:{max(map(len, found))}}  {title}")
