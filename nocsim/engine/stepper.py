"""Stepping a simulator in chunks short enough to stop, with an eye open for deadlock."""

import threading
import time
from concurrent.futures import Future, wait
from typing import Any

from numba.core import event

from nocsim.engine.blocking import find_deadlock
from nocsim.engine.progress import Terminal
from nocsim.engine.simulator import Simulator

CHUNK_SECONDS = 0.1
FEWEST_CYCLES_BETWEEN_CHECKS = 256


class Stopped(Exception):
    """The run cannot go on: it was interrupted, or it has deadlocked."""


class Stepper:
    """Chunks follow the wall clock. Whatever can change a result happens at fixed cycles."""

    def __init__(self, simulator: Simulator, terminal: Terminal) -> None:
        self.simulator, self.terminal = simulator, terminal
        self.seconds = 0.0
        self.deadlock: tuple[str, ...] = ()
        self._chunk = 1
        self._next_check = -1 if simulator.plan.routes.safe else FEWEST_CYCLES_BETWEEN_CHECKS

    def compile(self) -> None:
        """LLVM cannot be interrupted, so it works in a thread that can be left behind."""
        done: Future[None] = Future()

        def work() -> None:
            try:
                with event.install_listener("numba:compile", _CompileNotice(self.terminal)):
                    self.simulator.compile()
                done.set_result(None)
            except Exception as error:
                done.set_exception(error)

        threading.Thread(target=work, daemon=True).start()
        while wait([done], CHUNK_SECONDS).not_done:
            if self.terminal.interrupted:
                raise Stopped
        done.result()

    def run_to(self, cycle: int, phase: str) -> None:
        simulator = self.simulator
        while simulator.now < cycle:
            if self.terminal.interrupted:
                raise Stopped
            stop = self._next_check if simulator.now < self._next_check < cycle else cycle
            self._advance(min(self._chunk, stop - simulator.now))
            self.terminal.show(phase, simulator.now)
            if simulator.now == self._next_check:
                self._next_check += max(FEWEST_CYCLES_BETWEEN_CHECKS, simulator.now // 8)
                self.check()

    def check(self) -> None:
        if not self.simulator.plan.routes.safe:
            self.deadlock = find_deadlock(self.simulator.state, self.simulator.plan)
        if self.deadlock:
            raise Stopped

    def _advance(self, cycles: int) -> None:
        began = time.perf_counter()
        self.simulator.advance(cycles)
        seconds = time.perf_counter() - began
        self.seconds += seconds
        # A network that is filling slows down, so chunks grow by steps.
        affordable = int(cycles * CHUNK_SECONDS / max(seconds, 1e-9))
        self._chunk = max(1, min(affordable, max(self._chunk, 2 * cycles)))


class _CompileNotice(event.Listener):  # type: ignore[misc]
    """Numba compiles only what it did not find on disk."""

    def __init__(self, terminal: Terminal) -> None:
        self._terminal: Terminal | None = terminal

    def on_start(self, event: Any) -> None:
        if self._terminal:
            self._terminal.say("Compiling the kernels. This takes about half a minute, once.")
        self._terminal = None

    def on_end(self, event: Any) -> None:
        pass
