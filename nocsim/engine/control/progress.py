"""A run's progress display in a terminal or a notebook, and its handling of Ctrl-C."""

import math
import signal
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Self

from nocsim.base.signals import sigterm_as_ctrl_c
from nocsim.engine.control.bars import Update, progress_bar

QUIET_SECONDS = 1.0


class Terminal:
    """Shows a bar once a run turns out to be long, and turns Ctrl-C and SIGTERM into a flag."""

    _last_interrupt = -math.inf
    _always_raises = False

    def __init__(self, visible: bool) -> None:
        self.interrupted = self._pressed_twice = False
        self._visible = visible
        self._first_shown: float | None = None
        self._update: Update | None = None
        self._cleanup = ExitStack()

    def __enter__(self) -> Self:
        self._cleanup.enter_context(sigterm_as_ctrl_c())
        if threading.current_thread() is threading.main_thread():
            previous = signal.signal(signal.SIGINT, self._interrupt)
            self._cleanup.callback(signal.signal, signal.SIGINT, previous or signal.SIG_DFL)
        return self

    def __exit__(self, *exception: object) -> None:
        self._cleanup.close()
        if self._pressed_twice or (self.interrupted and Terminal._always_raises):
            raise KeyboardInterrupt

    @staticmethod
    @contextmanager
    def raising() -> Iterator[None]:
        """In this block an interrupted run raises KeyboardInterrupt, and returns no result."""
        before, Terminal._always_raises = Terminal._always_raises, True
        try:
            yield
        finally:
            Terminal._always_raises = before

    def _interrupt(self, *details: object) -> None:
        """Note a Ctrl-C. A second one also stops the program, which may start run after run."""
        self._pressed_twice |= 0.1 < time.monotonic() - Terminal._last_interrupt < 2
        self.interrupted, Terminal._last_interrupt = True, time.monotonic()

    def say(self, message: str) -> None:
        if self._visible:
            print(message, file=sys.stderr, flush=True)

    def show(self, phase: str, cycles: int, total_cycles: int) -> None:
        self._first_shown = self._first_shown or time.monotonic()
        if self._visible and time.monotonic() - self._first_shown > QUIET_SECONDS:
            self._update = self._update or self._cleanup.enter_context(progress_bar("cycles"))
            self._update(phase, cycles, total_cycles if cycles <= total_cycles else None)
