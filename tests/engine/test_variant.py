"""A run compiles only the features that it uses, and only a change of code compiles them again."""

import ast
from pathlib import Path

import pytest

import nocsim as ns
import nocsim_kernels
from nocsim.plan import plan
from nocsim.plan.variant import GENERAL, choose_variant
from nocsim_kernels.runtime.cache import code_of
from tests.support.variants import scenario_for


@pytest.mark.parametrize("name", GENERAL)
def test_a_run_takes_the_least_general_variant_that_serves_it(name, monkeypatch):
    monkeypatch.setenv("NOCSIM_KERNELS", "few")
    assert choose_variant(plan(scenario_for(name))) == GENERAL[name]


@pytest.mark.parametrize(
    ("settings", "features"),
    [
        ({}, set()),
        ({"telemetry.stalls": True}, {"monitor"}),
        ({"topology.link.flits_per_cycle": 0.5, "router.priority": "age"}, {"gated", "arbiters"}),
        ({"traffic": [ns.Incast(bytes=64)], "telemetry.packets": True}, {"messages", "monitor"}),
        ({"traffic.0.pacing": ns.Stride(cycles=2)}, {"messages", "fabric", "paced"}),
    ],
)
def test_by_default_it_takes_just_its_own_features(settings, features, monkeypatch):
    monkeypatch.delenv("NOCSIM_KERNELS")
    variant = choose_variant(plan(scenario_for("plain").with_settings(settings)))
    assert {name for name, is_on in variant._asdict().items() if is_on} == features


def test_an_unknown_choice_of_variants_is_refused(monkeypatch):
    monkeypatch.setenv("NOCSIM_KERNELS", "fwe")
    with pytest.raises(
        ns.InputError, match="NOCSIM_KERNELS = 'fwe' is not known; did you mean few"
    ):
        ns.run(scenario_for("plain"))


def without_docstrings(source):
    tree = ast.parse(source)
    for node in ast.walk(tree):
        if isinstance(getattr(node, "body", None), list):
            is_text = [
                isinstance(x, ast.Expr) and isinstance(x.value, ast.Constant) for x in node.body
            ]
            node.body = [x for x, text in zip(node.body, is_text, strict=True) if not text]
    return ast.unparse(tree)


def test_the_cache_goes_by_every_word_of_the_code_and_by_no_comment():
    for path in Path(nocsim_kernels.__file__).parent.rglob("*.py"):
        source = path.read_text(encoding="utf-8")
        words, kept = without_docstrings(source), code_of(source)
        assert "#" not in words, f"{path}: the cache would take the rest of that line for a comment"
        assert source.count('"""') == 2 * sum(
            isinstance(x, ast.Expr) and isinstance(x.value, ast.Constant)
            for x in ast.walk(ast.parse(source))
        ), f"{path}: the cache would take a string for a docstring"
        assert code_of(f"# new\n\n{source}".replace('."""', ', and so on."""')) == kept
