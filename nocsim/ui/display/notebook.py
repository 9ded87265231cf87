"""How a notebook shows a scenario, a check and a result."""

from collections.abc import Mapping
from typing import Any

from nocsim.analysis.check import Check, check_rows
from nocsim.io import to_toml
from nocsim.results import Result
from nocsim.scenario import Scenario
from nocsim.ui.display import sections
from nocsim.ui.display.markup import fragment, note, pairs, tag
from nocsim.ui.display.result_text import MOST_CLASSES, figure_rows

MOST_LETTERS = 300
MOST_TOML_LETTERS = 20_000


def scenario_html(scenario: Scenario) -> str:
    """The settings that were given, with every setting folded away beneath."""
    given, (routers, _, nodes) = scenario.to_dict(defaults=False), scenario.topology.size()
    classes = list(zip(scenario.class_names, given.pop("traffic"), strict=True))
    rows = [(key, _settings(value)) for key, value in given.items()]
    for name, traffic in classes[:MOST_CLASSES]:
        traffic.pop("name", None)
        rows.append((f"class {name}", _settings(traffic)))
    if (hidden := len(classes) - MOST_CLASSES) > 0:
        rows.append(("", f"and {hidden:,} more classes"))
    toml = _cut(to_toml(scenario), MOST_TOML_LETTERS)
    return fragment(
        note("", "Scenario", f"{routers:,} routers and {nodes:,} nodes"),
        pairs((key, _cut(words, MOST_LETTERS)) for key, words in rows if words),
        tag("details", tag("summary", "All settings, as TOML"), tag("pre", toml)),
    )


def check_html(check: Check) -> str:
    mood, lead = ("good", "Free of deadlock") if check.deadlock_free else ("bad", "Can deadlock")
    return fragment(
        note(mood, lead, check.proof),
        tag("pre", "\n".join(check.deadlock)) if check.deadlock else None,
        *(note("doubtful", "Warning", warning) for warning in check.warnings),
        pairs(check_rows(check)),
    )


def result_html(result: Result) -> str:
    return fragment(
        *sections.verdict(result),
        pairs(figure_rows(result, in_full=False)),
        *(sections.classes(result, MOST_CLASSES) if len(result.classes) > 1 else []),
    )


def _settings(value: Any) -> str:
    if not isinstance(value, Mapping):
        return f"{value:.6g}" if isinstance(value, float) else str(value)
    return ", ".join(
        f"{key} = " + ("{{ {} }}" if isinstance(each, Mapping) else "{}").format(_settings(each))
        for key, each in sorted(value.items(), key=lambda item: item[0] != "kind")
    )


def _cut(text: str, most: int) -> str:
    return text if len(text) <= most else f"{text[:most]} …"
