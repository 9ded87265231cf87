"""A run from start to verdict: warm up, measure, drain."""

from collections.abc import Callable
from contextlib import suppress

import numpy as np

from nocsim.engine.plan import Plan, plan
from nocsim.engine.progress import Terminal
from nocsim.engine.recorder import Recorder
from nocsim.engine.simulator import Simulator
from nocsim.engine.stepper import Stepper, Stopped
from nocsim.engine.tiles import useful_threads
from nocsim.errors import InputError, warn
from nocsim.limits import MAX_THREADS
from nocsim.results import Result
from nocsim.results.latency import Batches
from nocsim.results.tables import Column, SeriesTable, Tables
from nocsim.results.verdict import Status, judge_latency, saturated_classes
from nocsim.scenario import Scenario

SAMPLES_PER_PHASE = 32
DRAIN_CYCLES = 100_000
"""Emptying the network may always take this long, and longer after a long run."""


def run(scenario: Scenario, *, threads: int | None = None, progress: bool = True) -> Result:
    """Simulate a scenario. Ctrl-C ends it early, with the result so far marked `interrupted`.

    `threads` changes only the speed; by default a network gets as many as pay. `progress` shows a
    bar during long runs, and a notice while the kernels compile.
    """
    if threads is not None and not 1 <= threads <= MAX_THREADS:
        raise InputError(f"threads = {threads}, but it should be from 1 to {MAX_THREADS}")
    planned = plan(scenario)
    warnings = _warnings(planned)
    for warning in warnings:
        warn(warning)
    with (
        Simulator(planned, threads or useful_threads(planned.network)) as simulator,
        Terminal(scenario.run.window()[1], progress) as terminal,
    ):
        stepper, recorder = Stepper(simulator, terminal), Recorder(simulator)
        with suppress(Stopped):
            stepper.compile()
            _measure(stepper, recorder)
            if scenario.run.drain:
                _drain(stepper, recorder)
            if not planned.routes.safe:
                stepper.check()
        tables = recorder.tables()

    saturated = _saturated(planned, tables.series)
    status, reason = _verdict(scenario, stepper, tables, saturated)
    return Result(
        scenario=scenario,
        status=status,
        reason=reason,
        saturated=saturated,
        deadlock=stepper.deadlock,
        warnings=warnings,
        senders=int(np.count_nonzero(simulator.state.endpoint["sources"])),
        simulation_seconds=stepper.seconds,
        tables=tables,
    )


def _warnings(planned: Plan) -> tuple[str, ...]:
    if planned.routes.safe:
        return ()
    return (
        f"routing.kind = {planned.scenario.routing.kind!r} can deadlock on a graph with cycles",
    )


def _measure(stepper: Stepper, recorder: Recorder) -> None:
    start, stop = stepper.simulator.plan.scenario.run.window()
    for phase, first, last in (("warming up", 0, start), ("measuring", start, stop)):
        for sample in range(1, SAMPLES_PER_PHASE + 1):
            stepper.run_to(first + (last - first) * sample // SAMPLES_PER_PHASE, phase)
            recorder.sample()
        recorder.mark_window()


def _drain(stepper: Stepper, recorder: Recorder) -> None:
    """Keep the load on until the stable classes' measured packets are in, then empty the rest."""
    simulator, planned = stepper.simulator, stepper.simulator.plan
    patience = simulator.now + 10 * planned.fill_cycles

    def run_until(done: Callable[[], bool], most_cycles: int) -> None:
        began = simulator.now
        while not done() and (spent := simulator.now - began) < most_cycles:
            stepper.run_to(simulator.now + max(16, spent // 8), "draining")

    series = recorder.series()
    stable = ~np.array(_saturated(planned, series))
    measured = _measured_packets(planned.scenario, series)[stable].sum()
    run_until(lambda: simulator.tally("batch_packets")[stable].sum() == measured, patience)
    simulator.close_sources()
    run_until(
        lambda: (
            simulator.tally("packets_injected").sum() == simulator.tally("packets_delivered").sum()
        ),
        max(patience, DRAIN_CYCLES),
    )


def _measured_packets(scenario: Scenario, series: SeriesTable) -> Column:
    flits = series.between(series.created, *scenario.run.window(series.cycle[-1]))
    return flits // [traffic.packet_flits for traffic in scenario.traffic]


def _saturated(planned: Plan, series: SeriesTable) -> tuple[bool, ...]:
    scenario, sources = planned.scenario, np.array([len(p.sources) for p in planned.patterns])
    window = scenario.run.window(series.cycle[-1])
    return saturated_classes(series, scenario.traffic, sources, window, planned.fill_cycles)


def _verdict(
    scenario: Scenario, stepper: Stepper, tables: Tables, saturated: tuple[bool, ...]
) -> tuple[Status, str]:
    now = stepper.simulator.now
    if stepper.deadlock:
        return "deadlocked", f"by cycle {now:,} each of these channels waited for the next"
    if stepper.terminal.interrupted:
        return "interrupted", f"stopped at cycle {now:,}; the figures cover the run so far"
    if any(saturated):
        names = [name for name, flag in zip(scenario.class_names, saturated, strict=True) if flag]
        which = ", ".join(names[:5]) + (" and more" if len(names) > 5 else "")
        return "saturated", f"the network cannot carry the load of {which}, so its queues grow"
    batches = Batches.of(tables.classes, slice(None), scenario.run.measure_cycles)
    created = int(_measured_packets(scenario, tables.series).sum())
    return judge_latency(batches, created, scenario.run.warmup_cycles)
