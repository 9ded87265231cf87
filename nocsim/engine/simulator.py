"""A network's state and the threads that step it."""

from concurrent.futures import ThreadPoolExecutor
from functools import reduce
from operator import attrgetter
from typing import Any, Self

import numba
import numpy as np

from nocsim.engine.links import LONGEST_MAILBOX, plan_links
from nocsim.engine.schedule import compile_functions
from nocsim.engine.state import build_states
from nocsim.engine.tiles import TILE_PORTS, cut
from nocsim.plan import Plan
from nocsim_kernels.cpu import PROGRESS_WORDS, run_tiles
from nocsim_kernels.layout import Array, State


class Simulator:
    """No result depends on the threads, the tiles, their order or the length of the mailboxes."""

    def __init__(
        self,
        plan: Plan,
        threads: int = 1,
        tile_ports: int = TILE_PORTS,
        longest_mailbox: int = LONGEST_MAILBOX,
    ) -> None:
        links = plan_links(plan.ports, longest_mailbox)
        bounds = cut(plan.network, min(threads, plan.network.routers), tile_ports)
        self.plan = plan
        self.now = 0
        self.tiles = np.array_split(np.arange(len(bounds) - 1), min(threads, len(bounds) - 1))
        self._functions = compile_functions(plan)
        self.states = build_states(plan, links, self._functions, bounds, len(self.tiles))
        self._progress = np.zeros((len(self.tiles), PROGRESS_WORDS), np.int64)
        self._helpers = ThreadPoolExecutor(max(len(self.tiles) - 1, 1))
        self._run_tiles = run_tiles

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._helpers.shutdown()

    @property
    def state(self) -> State:
        """For the arrays that all threads share."""
        return self.states[0]

    def compile(self) -> None:
        """Compile the kernels or load them from disk, and then skip typing them at every call."""
        arguments = (self.state, self.tiles[0], self._progress, 0, 0, 0)
        self._run_tiles = run_tiles.compile(tuple(map(numba.typeof, arguments)))

    def advance(self, cycles: int) -> None:
        def run(thread: int) -> None:
            state, tiles = self.states[thread], self.tiles[thread]
            self._run_tiles(state, tiles, self._progress, thread, self.now, self.now + cycles)

        others = [self._helpers.submit(run, thread) for thread in range(1, len(self.tiles))]
        run(0)
        for other in others:
            other.result()
        self.now += cycles
        calls = [state.schedule.call[0] for state in self.states if self._functions]
        if failed := [call for call in calls if call["failed"]]:
            first = min(failed, key=lambda call: int(call["now"]))
            raise self._functions[first["policy"]].failure(first)

    def close_sources(self) -> None:
        """From now on no packet is created or begun."""
        self.states = [state._replace(sources_open=False) for state in self.states]

    def discard_buffers(self) -> None:
        """Free most of the memory, for the result to use. Only the counters are left."""
        buffers = ("vc", "header", "mail", "mail_words", "waiting", "switching", "blocked")
        empty: dict[str, Any] = dict.fromkeys(buffers, np.zeros(0))
        self.states = [state._replace(**empty) for state in self.states]

    def tally(self, field: str) -> Array:
        """[classes, ...]: one field of the statistics, over all threads."""
        return self.combined("tally", field)

    def histogram(self) -> Array:
        return self.combined("histogram")

    def combined(self, array: str, field: str | None = None) -> Array:
        """The sum over the threads of one of their own arrays; of a maximum, the maximum."""
        parts = (attrgetter(array)(state)[field or slice(None)] for state in self.states)
        return np.array(reduce(np.maximum if field and field.endswith("_max") else np.add, parts))

    def flits_sent(self) -> Array:
        """By port of a router."""
        return self.state.port["flits_sent"][: self.plan.network.ports].copy()
