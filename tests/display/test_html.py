import tomllib
from html.parser import HTMLParser

import pytest

import nocsim as ns
from tests.support.monitored_runs import NAME, mesh, package


class Parsed(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.texts = [], []
        self.feed(html)

    def handle_starttag(self, name, attributes):
        self.tags.append((name, dict(attributes)))

    def handle_data(self, text):
        self.texts.append(text)

    def named(self, name):
        return [attributes for each, attributes in self.tags if each == name]

    def says(self, words):
        return words in "".join(self.texts)


def page(result, folder):
    result.save_page(folder / "page.html")
    return Parsed((folder / "page.html").read_text(encoding="utf-8"))


@pytest.fixture(scope="module")
def full_page(tmp_path_factory):
    return page(package(), tmp_path_factory.mktemp("page"))


def test_the_page_needs_nothing_else(full_page):
    assert not full_page.named("script") + full_page.named("link") + full_page.named("a")
    assert len(full_page.named("img")) == 11
    assert all(x["src"].startswith("data:image/png") and x["alt"] for x in full_page.named("img"))


def test_the_page_has_the_verdict_the_names_and_a_scenario_that_reads_back(full_page):
    result = package()
    for words in (result.reason, NAME, result.hot_links(1)[0].name, result.digest):
        assert full_page.says(words)
    (toml,) = (text for text in full_page.texts if "[topology]" in text)
    assert ns.Scenario.from_dict(tomllib.loads(toml)).to_dict() == result.scenario.to_dict()


def test_the_page_says_what_limits_the_network_and_what_telemetry_would_add(tmp_path):
    result = mesh(1.0)
    parsed = page(result, tmp_path)
    assert parsed.says(f"Limited by {result.limit}")
    assert parsed.says("telemetry.stalls = true")


def test_a_notebook_shows_names_as_text():
    for shown in (package(), package().scenario):
        parsed = Parsed(shown._repr_html_())
        assert parsed.says(NAME)
        assert not parsed.named("script")


def test_a_notebook_shows_a_checks_proof_and_bound():
    check = ns.check(mesh(1.0).scenario)
    parsed = Parsed(check._repr_html_())
    assert all(map(parsed.says, (check.proof, check.bottleneck, *check.warnings)))
