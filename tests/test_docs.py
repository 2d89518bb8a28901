"""The manual's studies load, and its Python runs."""

import re
from pathlib import Path

import pytest

import restpoint

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(language):
    texts = (page.read_text(encoding="utf-8") for page in PAGES)
    return [code for text in texts for code in re.findall(f"```{language}\n(.*?)```", text, re.S)]


@pytest.mark.parametrize("text", blocks("toml"), ids=range(len(blocks("toml"))))
def test_studies(text, tmp_path):
    (tmp_path / "study.toml").write_text(text, encoding="utf-8")
    model = restpoint.load_study(tmp_path / "study.toml").game.model
    states = model.state_count if hasattr(model, "state_count") else len(model.states)
    assert len(model.players) > 1 and (states > 1) == bool(model.discount.any())


@pytest.mark.parametrize("text", blocks("csv"))
def test_tables(text, tmp_path):
    (tmp_path / "game.csv").write_text(text, encoding="utf-8")
    assert restpoint.FiniteGame(file=tmp_path / "game.csv").model.shape == (2, 2, 2)


@pytest.mark.parametrize("code", blocks("python"), ids=range(len(blocks("python"))))
def test_python(code, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}
    exec(code, names)
    assert "can settle" in names["results"].answer if "results" in names else names["points"]
    assert list(tmp_path.iterdir())


def test_the_readme_quotes_the_real_answer(collusion):
    quoted = " ".join(re.findall(r"^> (.*)", PAGES[0].read_text(encoding="utf-8"), re.M))
    assert quoted and all(part in collusion[0].answer for part in quoted.split(" [...] "))


def test_ci_runs_the_readmes_test_command():
    (command,) = [block for block in blocks("sh") if "pytest" in block]
    assert command in (ROOT / ".ci" / "run").read_text(encoding="utf-8")
