"""A network's state and the CPU threads that step it."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from operator import attrgetter
from typing import Any, Self

import numba
import numpy as np

from nocsim.engine.counters import Counters
from nocsim.engine.links import LONGEST_MAILBOX, plan_links
from nocsim.engine.schedule import compile_functions
from nocsim.engine.state import build_states
from nocsim.engine.tiles import cut
from nocsim.engine.tours import Tours
from nocsim.plan import Plan
from nocsim.topology.network import Integers
from nocsim_kernels.cpu import run_tiles
from nocsim_kernels.layout import Array, State
from nocsim_kernels.view import View


class Simulator(Counters):
    """No result depends on the threads, the tiles, their order or the length of the mailboxes."""

    def __init__(
        self,
        plan: Plan,
        threads: int = 1,
        tile_ports: int | None = None,
        longest_mailbox: int = LONGEST_MAILBOX,
        waves: int | None = None,
        tile_bounds: Integers | None = None,
    ) -> None:
        links = plan_links(plan.ports, longest_mailbox)
        if tile_bounds is None:
            tile_bounds = cut(plan.network, min(threads, plan.network.routers), tile_ports)
        self.tile_bounds = bounds = tile_bounds
        threads = min(threads, len(bounds) - 1)
        self.plan = plan
        self.now = 0
        self.tours = Tours(plan.network, bounds, links, threads, waves)
        self.functions = compile_functions(plan)
        self.views = list(map(View, build_states(plan, links, self.functions, bounds, threads)))
        self._helpers = ThreadPoolExecutor(max(threads - 1, 1))
        self._run_tiles = run_tiles

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._helpers.shutdown()

    @property
    def runs(self) -> Sequence[Counters]:
        return (self,)

    @property
    def state(self) -> State:
        return self.views[0].state

    def compile(self) -> None:
        """Compile the kernels or load them from disk, and then skip typing them at every call."""
        arguments = (self.views[0], self.tours.by_thread[0], 0, 0)
        self._run_tiles = run_tiles.compile(tuple(map(numba.typeof, arguments)))

    def advance(self, *cycles: int) -> None:
        (stop,) = (self.now + count for count in cycles)
        self.tours.balance(self.state.port["flits_sent"], self.now)
        own, *others = zip(self.views, self.tours.by_thread, strict=False)
        running = [self._helpers.submit(self._run_tiles, *each, self.now, stop) for each in others]
        self._run_tiles(*own, self.now, stop)
        for other in running:
            other.result()
        self.now = stop
        calls = [view.state.schedule.call[0] for view in self.views if self.functions]
        if failed := [call for call in calls if call["failed"]]:
            first = min(failed, key=lambda call: int(call["now"]))
            raise self.functions[first["policy"]].failure(first)

    def jump_to(self, cycle: int) -> None:
        """For a state that has been made that of a later cycle."""
        self.now = self.tours.progress[:] = cycle

    def close_sources(self) -> None:
        self.change(sources_open=False)

    def discard_buffers(self) -> None:
        buffers = ("vc", "header", "mail", "waiting", "switching", "blocked", "cursor", "source")
        self.change(**dict.fromkeys(buffers, np.zeros(0)))

    def change(self, **fields: Any) -> None:
        self.views = [View(view.state._replace(**fields)) for view in self.views]

    def parts(self, array: str) -> Sequence[Array]:
        return [attrgetter(array)(view.state) for view in self.views]
