"""A table as LaTeX, for the packages booktabs and graphicx. Users' text stays text."""

import re

from restpoint.results.table import Table

_ESCAPES = str.maketrans(
    {mark: f"\\{mark}" for mark in "#$%&_{}"}
    | {mark: f"{{{mark}}}" for mark in "[]*`"}  # each can join what comes before it
    | {
        "\\": r"\textbackslash{}",
        "^": r"\textasciicircum{}",
        "~": r"\textasciitilde{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        '"': r"\textquotedbl{}",
        "\N{PLUS-MINUS SIGN}": r"$\pm$",
        "\N{MINUS SIGN}": "$-$",
    }
)
_NUMBER = re.compile(r"-?[0-9][0-9.,e+-]*%?|-|")
_LONGEST_LINE = 60  # past which a column is a paragraph


def as_latex(table: Table) -> str:
    columns = [[row.get(name, "") for row in table.rows] for name in table.rows[0]]
    kinds = [*map(_kind, columns)]

    def line(cells: list[str]) -> str:
        return " & ".join(map(_cell, cells, kinds, strict=True)) + r" \\"

    spaced = any("\n" in cell for column in columns for cell in column)
    rows = (line([*cells]) for cells in zip(*columns, strict=True))
    note = [rf"\par\smallskip\parbox{{\linewidth}}{{\footnotesize {_text(table.note)}}}"]
    return "\n".join(
        [
            r"% Needs \usepackage{booktabs,graphicx} and, with pdfLaTeX, \usepackage[T1]{fontenc}.",
            r"\begin{table}[htbp]",
            r"\centering",
            rf"\caption{{{_text(table.title)}}}\label{{tab:{table.name.replace('_', '-')}}}",
            r"\smallskip",
            r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
            rf"\begin{{tabular}}{{{''.join(kinds)}}}",
            r"\toprule",
            line([*table.rows[0]]),
            r"\midrule",
            ("\n" + ("\\addlinespace\n" if spaced else "")).join(rows),
            r"\bottomrule",
            r"\end{tabular}}",
            *(note if table.note else []),
            "\\end{table}\n",
        ]
    )


def _kind(cells: list[str]) -> str:
    if all(map(_NUMBER.fullmatch, cells)):
        return "r"
    longest = max(len(line) for cell in cells for line in cell.split("\n"))
    return r"p{0.6\linewidth}" if longest > _LONGEST_LINE else "l"


def _cell(text: str, kind: str) -> str:
    lines = [_text(line) for line in text.split("\n")]
    if len(lines) == 1 or kind[0] == "p":
        return r"\newline ".join(lines)
    return r"\begin{tabular}[t]{@{}l@{}}" + r" \\ ".join(lines) + r"\end{tabular}"


def _text(text: str) -> str:
    signed = re.sub(r"(?<![\w.-])-(?=[0-9])", "\N{MINUS SIGN}", " ".join(text.split()))
    return re.sub(r"-(?=-)", "-{}", signed.translate(_ESCAPES))
