"""A run from start to verdict: warm up, measure, drain."""

from collections.abc import Callable
from contextlib import suppress
from numbers import Integral

import numpy as np

from nocsim.analysis.advice import cheap_warnings
from nocsim.engine.progress import Terminal
from nocsim.engine.recorder import Recorder
from nocsim.engine.simulator import Simulator
from nocsim.engine.stepper import Stepper, Stopped
from nocsim.engine.tiles import useful_threads
from nocsim.errors import InputError, warn
from nocsim.limits import MAX_THREADS
from nocsim.plan import plan
from nocsim.results import Result
from nocsim.results.tables import Tables
from nocsim.results.verdict import Status, judge_stable_run, measured_packets, saturated_classes
from nocsim.scenario import Scenario, require_scenario

SAMPLES_PER_PHASE = 32
SAMPLES_PER_DOUBLING = 8
EVIDENCE_CYCLES = 1000
"""The load stays on this long even after a shorter window, to tell whether it saturates."""
DRAIN_CYCLES = 100_000
"""Emptying the network may always take this long, and longer after a long run."""


def run(scenario: Scenario, *, threads: int | None = None, progress: bool = True) -> Result:
    """Simulate a scenario.

    `threads` changes only the speed; by default a network gets as many as pay. `progress` shows a
    bar during long runs, and a notice while the kernels compile. Ctrl-C ends the run with the
    result so far, marked `interrupted`; a second one soon after raises KeyboardInterrupt.
    """
    if threads is not None and not (isinstance(threads, Integral) and 1 <= threads <= MAX_THREADS):
        raise InputError(f"threads = {threads!r}, but it should be from 1 to {MAX_THREADS}")
    planned = plan(require_scenario(scenario))
    warnings = cheap_warnings(planned)
    for warning in warnings:
        warn(warning)
    with (
        Simulator(planned, threads or useful_threads(planned.network)) as simulator,
        Terminal(scenario.run.window()[1], progress) as terminal,
    ):
        phases = _Phases(Stepper(simulator, terminal), Recorder(simulator))
        with suppress(Stopped):
            phases.go_through()
        tables, saturated = phases.recorder.tables(), phases.saturated()

    status, reason = _verdict(scenario, phases.stepper, tables, saturated)
    if status == "interrupted":
        warn(f"the run was interrupted at cycle {simulator.now:,}")
    return Result(
        scenario=scenario,
        status=status,
        reason=reason,
        saturated=saturated,
        deadlock=phases.stepper.deadlock,
        warnings=warnings,
        load=planned.load,
        senders=planned.senders,
        simulation_seconds=phases.stepper.seconds,
        tables=tables,
    )


class _Phases:
    def __init__(self, stepper: Stepper, recorder: Recorder) -> None:
        self.stepper, self.recorder = stepper, recorder
        self.simulator, self.plan = stepper.simulator, stepper.simulator.plan
        self._closed_at: int | None = None

    def go_through(self) -> None:
        self.stepper.compile()
        start, stop = self.plan.scenario.run.window()
        for phase, first, last in (("warming up", 0, start), ("measuring", start, stop)):
            for cycle in _sample_cycles(first, last):
                self.stepper.run_to(cycle, phase)
                self.recorder.sample()
            self.recorder.mark_window()
        if self.plan.scenario.run.drain:
            self._drain()
        self.stepper.check()

    def saturated(self) -> tuple[bool, ...]:
        sources = np.array([len(pattern.sources) for pattern in self.plan.patterns])
        loaded_until = self._closed_at or self.simulator.now
        series, fill_cycles = self.recorder.series(), self.plan.fill_cycles
        return saturated_classes(self.plan.scenario, series, sources, loaded_until, fill_cycles)

    def _drain(self) -> None:
        """Keep the load on until the stable classes' measured packets are in; then empty out."""
        simulator, tally = self.simulator, self.simulator.tally
        patience = simulator.now + 10 * self.plan.fill_cycles
        measured = measured_packets(self.plan.scenario, self.recorder.series())

        def measured_are_in() -> bool:
            arrived = tally("batch_packets").sum(axis=1) == measured
            long_enough = simulator.now >= min(EVIDENCE_CYCLES, 5 * self.plan.fill_cycles)
            return long_enough and bool(arrived.all() or (arrived | self.saturated()).all())

        def is_empty() -> bool:
            return bool(tally("packets_injected").sum() == tally("packets_delivered").sum())

        self._run_until(measured_are_in, patience)
        simulator.close_sources()
        self._closed_at = simulator.now
        self._run_until(is_empty, max(patience, DRAIN_CYCLES))

    def _run_until(self, done: Callable[[], bool], most_cycles: int) -> None:
        began = self.simulator.now
        while not done() and (spent := self.simulator.now - began) < most_cycles:
            self.stepper.run_to(self.simulator.now + max(16, spent // 8), "draining")
            self.recorder.sample()


def _sample_cycles(first: int, last: int) -> list[int]:
    """Evenly spaced; and in a long phase also early on, in case the run is interrupted there."""
    even = {
        first + (last - first) * k // SAMPLES_PER_PHASE for k in range(1, SAMPLES_PER_PHASE + 1)
    }
    early, step = set(), 256
    while (step := step + step // SAMPLES_PER_DOUBLING) < (last - first) // SAMPLES_PER_DOUBLING:
        early.add(first + step)
    return sorted(even | early if last - first > 100_000 else even)


def _verdict(
    scenario: Scenario, stepper: Stepper, tables: Tables, saturated: tuple[bool, ...]
) -> tuple[Status, str]:
    now = stepper.simulator.now
    if stepper.deadlock:
        return "deadlocked", f"by cycle {now:,} each of these channels waited for the next"
    if stepper.terminal.interrupted:
        return "interrupted", f"stopped at cycle {now:,}; the figures cover the run so far"
    if any(saturated):
        which = scenario.list_classes(saturated)
        return "saturated", f"the network cannot carry the load of {which}, so its queues grow"
    return judge_stable_run(scenario, tables)
