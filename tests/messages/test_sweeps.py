"""Sweeps of finite workloads: their report, plot and page."""

from pathlib import Path

import pytest

import nocsim as ns
from nocsim.ui.cli import invoke
from tests.support.message_runs import MESH, quietly

SCENARIO = ns.Scenario(
    topology=MESH, traffic=ns.Collective(operation="all_reduce", bytes=512, placement="random")
)
ALGORITHMS, SEEDS = ("ring", "tree"), (1, 2, 3)


@pytest.fixture(scope="module")
def sweep():
    vary = {"traffic.algorithm": ALGORITHMS}
    return ns.sweep(SCENARIO, seeds=len(SEEDS), vary=vary, workers=1, progress=False)


@pytest.fixture(scope="module")
def times():
    """By algorithm and seed, from runs of their own."""
    settings = [[{"traffic.algorithm": x, "seed": seed} for seed in SEEDS] for x in ALGORITHMS]
    return [[quietly(SCENARIO.with_settings(x)).completion_cycles for x in row] for row in settings]


def test_the_report_gives_each_curves_time_and_no_loads(sweep, times):
    assert sweep.to_dataframe()["completion_cycles"].tolist() == times[0] + times[1]
    assert str(sweep).splitlines()[:-1] == [
        f"traffic.algorithm = {name}: completed in {sum(own) / 3:,.0f} cycles "
        f"(the mean of 3 seeds, from {min(own):,} to {max(own):,})"
        for name, own in zip(ALGORITHMS, times, strict=True)
    ]
    assert not sweep.warnings
    assert [curve.saturation_load for curve in sweep.curves] == [None, None]


def test_the_plot_has_a_bar_for_each_curve(sweep, times):
    (axes,) = sweep.plot().axes
    assert [bar.get_width() for bar in axes.patches] == pytest.approx([sum(x) / 3 for x in times])
    assert [x.get_text() for x in axes.get_yticklabels()] == [x.label for x in sweep.curves]
    with pytest.raises(ns.InputError, match="completion_times"):
        ns.plot.latency_curve(sweep)


def test_the_command_line_draws_and_reports_it(sweep, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    sweep.save("times.h5")
    assert invoke(["plot", "times.h5", "-o", "times.svg"]) == 0
    assert "Completion time (cycles)" in Path("times.svg").read_text(encoding="utf-8")
    assert invoke(["report", "times.h5", "-o", "times.html"]) == 0
    assert "<h1>Completion times</h1>" in Path("times.html").read_text(encoding="utf-8")


def test_results_are_compared_without_a_sweep(times, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    results = {x: quietly(SCENARIO.with_settings({"traffic.algorithm": x})) for x in ALGORITHMS}
    assert repr(results["ring"]) == f"<Result completed at cycle {times[0][0]:,}>"
    axes = ns.plot.completion_times(results)
    assert [bar.get_width() for bar in axes.patches] == [row[0] for row in times]
    assert tuple(x.get_text() for x in axes.get_yticklabels()) == ALGORITHMS
    for name, result in results.items():
        result.save(f"{name}.h5")
    assert invoke(["plot", "ring.h5", "tree.h5", "-o", "both.svg"]) == 0
    assert "Completion time (cycles)" in Path("both.svg").read_text(encoding="utf-8")


def test_an_endless_run_has_no_completion_time():
    endless = SCENARIO.replace(traffic=ns.Uniform(load=0.1), run=ns.Run(measure_cycles=100))
    with pytest.raises(ns.InputError, match="draw its tail instead"):
        ns.plot.completion_times(quietly(endless))


@pytest.mark.filterwarnings("ignore::nocsim.NocsimWarning")
def test_a_curve_that_does_not_end_says_why():
    graph = ns.MessageGraph(range(6), [2, 3, 4, 5, 0, 1], flits=400)
    scenario = ns.Scenario(
        topology=ns.Graph(edges=[(i, (i + 1) % 6) for i in range(6)]),
        router=ns.Router(vcs=1),
        traffic=ns.Messages(graph=graph, packet_flits=32),
    )
    vary = {"routing.kind": ["auto", "shortest_path"]}
    sweep = ns.sweep(scenario, vary=vary, workers=1, progress=False)
    assert "auto: completed in" in str(sweep)
    assert "shortest_path: deadlocked: " in str(sweep)
    (axes,) = sweep.plot().axes
    assert (len(axes.patches), axes.texts[1].get_text()) == (1, "deadlocked")
