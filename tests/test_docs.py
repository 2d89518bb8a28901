"""Each page of the manual is followed from top to bottom, and what it names exists."""

import pkgutil
import re
import shlex
import tomllib
from pathlib import Path

import pytest
from typer.testing import CliRunner

import restpoint
from restpoint.cli.main import app
from restpoint.study.files import load_market

ROOT = Path(__file__).parent.parent
PAGES = {
    path.name: path.read_text(encoding="utf-8")
    for path in (ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md")))
}
BLOCK = re.compile(r'```(\w+)(?: title="(.*?)")?\n(.*?)```|((?:^> [^\n]*\n)+)', re.S | re.M)
RUN = ("toml", "csv", "python", "sh\nrestpoint")
FEWER = ["--set", "simulation.runs=4"]


def command(line):
    """What it prints. Lines that set restpoint up are `.ci/run`'s to try."""
    words = shlex.split(line, comments=True)
    if words[0] != "restpoint":
        return ""
    words, target = (words[:-2], words[-1]) if ">" in words else (words, None)
    done = CliRunner().invoke(app, words[1:] + FEWER * (words[1] in ("run", "audit", "sweep")))
    assert done.exit_code == 0, (line, done.exception)
    if target:
        Path(target).write_text(done.stdout, encoding="utf-8")
    return done.stdout


def assert_quoted(quote, printed):
    for part in " ".join(re.sub("^>", "", quote, flags=re.M).split()).split(" [...] "):
        assert part in " ".join(printed.split())


@pytest.mark.slow
@pytest.mark.parametrize(
    "name", [name for name, text in PAGES.items() if any(f"```{it}" in text for it in RUN)]
)
def test_a_page_can_be_followed(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    printed = ""
    for language, title, text, quote in BLOCK.findall(PAGES[name]):
        if language in ("toml", "csv"):
            path = Path(title or f"example.{language}")
            path.write_text(text, encoding="utf-8")
            game = load_market(path).game if language == "toml" else None
            assert len((game or restpoint.FiniteGame(file=path)).model.players) > 1
        elif language == "python" and title:
            Path(title).write_text(text, encoding="utf-8")
        elif language == "python":
            exec(text, {})
        elif language == "sh":
            printed = "".join(map(command, text.splitlines()))
        elif quote and name != "README.md":
            assert_quoted(quote, printed)
    assert list(tmp_path.iterdir())


@pytest.mark.slow
def test_the_readme_quotes_the_real_answer():
    (quote,) = filter(None, (it[3] for it in BLOCK.findall(PAGES["README.md"])))
    assert_quoted(quote, restpoint.trace("tacit-collusion").answer)


def test_ci_runs_the_readmes_test_command():
    (block,) = [it[2] for it in BLOCK.findall(PAGES["README.md"]) if "pytest" in it[2]]
    assert block in (ROOT / ".ci" / "run").read_text(encoding="utf-8")


def test_the_theory_page_names_real_code_and_tests():
    tests = "".join(it.read_text(encoding="utf-8") for it in (ROOT / "tests").glob("test_*.py"))
    rows = re.findall(r"\| (`\w+\.[^|]*) \| (`[^|]*) \|\n", PAGES["theory.md"])
    assert len(rows) > 25
    for code, tested in rows:
        assert all(pkgutil.resolve_name(f"restpoint.{it}") for it in re.findall("`(.*?)`", code))
        assert all(f"def test_{it}(" in tests for it in re.findall("`(.*?)`", tested)), tested


def test_the_python_reference_has_every_public_name():
    assert set(restpoint.__all__) <= set(re.findall(r"`(\w+)[`(]", PAGES["python.md"]))


def test_links_lead_somewhere():
    for name, text in PAGES.items():
        folder = ROOT if name == "README.md" else ROOT / "docs"
        for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", text):
            assert (folder / target).exists(), (name, target)
            titles = re.findall("^#+ (.*)", PAGES.get(Path(target).name or name, ""), re.M)
            anchors = [re.sub(r"[^\w-]", "", it.lower().replace(" ", "-")) for it in titles]
            assert anchor in ("", *anchors), (name, target, anchor)


def test_one_version_everywhere():
    version = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]["version"]
    assert f"\nversion: {version}\n" in (ROOT / "CITATION.cff").read_text("utf-8")
    assert re.search("## (.*)", (ROOT / "CHANGELOG.md").read_text("utf-8"))[1] == version
