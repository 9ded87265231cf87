"""The manual's examples work, and its reference is current."""

import re
import runpy
import tomllib
from pathlib import Path

import pytest

import nocsim as ns

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def blocks(page, language):
    text = page.read_text(encoding="utf-8")
    return re.findall(rf"^```{language}\n(.*?)^```", text, re.MULTILINE | re.DOTALL)


def run_python(page):
    """A page's blocks share their names."""
    names = {"__name__": "example"}
    for block in blocks(page, "python"):
        exec(compile(block, page.name, "exec", dont_inherit=True), names)
    return names


@pytest.fixture(autouse=True)
def _leave_nothing_behind(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for family in (ns.Topology, ns.Routing, ns.Traffic):
        monkeypatch.setattr(family, "kinds", dict(family.kinds))


@each_page
def test_the_python_examples_run(page):
    run_python(page)


@each_page
def test_the_toml_examples_parse_and_the_complete_ones_load(page, tmp_path):
    for block in blocks(page, "toml"):
        if {"topology", "traffic"} <= tomllib.loads(block).keys():
            (tmp_path / "example.toml").write_text(block, encoding="utf-8")
            ns.check(ns.read_scenario(tmp_path / "example.toml"))


def test_the_readme_gives_one_scenario_in_both_languages():
    twin = ns.Scenario.from_dict(tomllib.loads(blocks(PAGES[0], "toml")[0]))
    assert twin.to_dict() == run_python(PAGES[0])["scenario"].to_dict()


def test_the_reference_is_current():
    generator = runpy.run_path(str(ROOT / "docs" / "generate.py"))
    stored = generator["PAGE"].read_text(encoding="utf-8")
    assert stored == generator["page"](), "run python docs/generate.py"
