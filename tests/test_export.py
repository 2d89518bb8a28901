"""Exported files, read back by other libraries, and results in a notebook."""

import shutil
import subprocess
from xml.etree import ElementTree

import matplotlib.image
import numpy as np
import pandas as pd
import pytest
from helpers import SMALL_SWEEP

import restpoint as rp
from restpoint.results.formats import as_stata
from restpoint.results.latex import as_latex
from restpoint.results.table import Table

NAMES = ["=1+1", r"<b>Zoë & $x_1$ \input{a}"]


@pytest.fixture(scope="module")
def exported(tmp_path_factory):
    game = rp.FiniteGame(
        payoffs=[[[3, 0], [5, 1]], [[3, 5], [0, 1]]], players=NAMES, actions=["[50%]", "#2"]
    )
    size = {"runs": 3, "periods": 1000}
    study = rp.Study(title=NAMES[1], game=game, learner=rp.IndividualQ(), simulation=size)
    folder = tmp_path_factory.mktemp("exported")
    results = rp.run(study, out=folder)
    rp.export(folder)
    return results, folder / "export"


def test_every_table_reads_back_in_every_format(exported):
    results, folder = exported
    assert {"runs", "rest_points", "audit", "summary", "match"} <= set(results.table_names)
    for name in results.table_names:
        table = results.table(name)
        pd.testing.assert_frame_equal(pd.read_parquet(folder / f"{name}.parquet"), table)
        for read in (pd.read_stata(folder / f"{name}.dta"), pd.read_csv(folder / f"{name}.csv")):
            numbers = [k for k, it in enumerate(table.dtypes) if it.kind in "biuf"]
            np.testing.assert_allclose(*(it.iloc[:, numbers].astype(float) for it in (read, table)))
    assert pd.read_stata(folder / "runs.dta")["player"].unique().tolist() == NAMES
    assert pd.read_csv(folder / "runs.csv")["player"][0] == "'=1+1"


def test_every_figure_is_there_in_every_format(exported):
    results, folder = exported
    assert len(results.figure_names) > 3
    for name in results.figure_names:
        assert matplotlib.image.imread(folder / f"{name}.png").shape[1] >= 1400
        assert ElementTree.parse(folder / f"{name}.svg").getroot().tag.endswith("svg")
        pdf = (folder / f"{name}.pdf").read_bytes()
        assert pdf.startswith(b"%PDF") and b"/Type3" not in pdf


def test_exporting_again_changes_nothing_and_formats_can_be_chosen(exported, tmp_path):
    results, folder = exported
    assert sorted(rp.export(folder.parent)) == sorted(folder.iterdir())
    assert {it.suffix for it in results.export(tmp_path, ["Stata", "tex"])} == {".dta", ".tex"}
    with pytest.raises(rp.InputError, match='Did you mean "parquet"'):
        results.export(tmp_path, "parqet")


def test_latex_by_hand():
    rows = [{"who": r"[a_b] \x & 5%", "gain": "-0.5"}, {"who": "one\ntwo--three", "gain": "1e-05"}]
    text = as_latex(Table("a_name", "$1", rows))
    assert r"{[}a\_b{]} \textbackslash{}x \& 5\% & $-$0.5 \\" in text
    assert r"one \\ two-{}-three\end{tabular} & 1e-05 \\" in text
    assert r"\caption{\$1}\label{tab:a-name}" in text and r"\begin{tabular}{lr}" in text


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_latex_compiles(exported, tmp_path):
    tables = "".join(it.read_text(encoding="utf-8") for it in exported[1].glob("*.tex"))
    packages = r"\documentclass{article}\usepackage{booktabs,graphicx}\usepackage[T1]{fontenc}"
    paper = rf"{packages}\begin{{document}}{tables}\end{{document}}"
    (tmp_path / "paper.tex").write_text(paper, encoding="utf-8")
    command = ["pdflatex", "-halt-on-error", "paper.tex"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, errors="replace", input="")
    assert done.returncode == 0 and "Overfull \\hbox" not in done.stdout, done.stdout


def test_stata_names_are_valid_and_labelled(tmp_path):
    names = ["game.discount", "game_discount", "2nd", "é", "x" * 40, "x" * 41, "in"]
    (tmp_path / "a.dta").write_bytes(as_stata(pd.DataFrame([range(7)], columns=names)))
    with pd.read_stata(tmp_path / "a.dta", iterator=True) as file:
        labels = file.variable_labels()
    assert [*labels.values()][:-1] == names[:-1] and next(iter(labels)) == "game_discount"
    assert all(it.isidentifier() and len(it) <= 32 for it in labels) and "in" not in labels


def test_a_sweep_opens_in_stata(tmp_path):
    (path,) = rp.sweep("calvano-2020", SMALL_SWEEP).export(tmp_path, "stata")
    assert {"learner_step", "profit_gain", "profit_gain_se"} <= set(pd.read_stata(path))


def test_a_notebook_shows_tables_and_figures(exported):
    shown = exported[0]._repr_html_()
    assert shown.count("<table") > 2 and "&lt;b&gt;Zoë" in shown and "<b>" not in shown
    assert exported[0].plot()._repr_png_().startswith(b"\x89PNG")
