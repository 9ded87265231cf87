"""The choice between the scalar and the vector engine, which changes no result.

Work is counted in the scalar engine's flit-hops. That engine's follows the flits, while the vector
engine pays less for each flit, and a fixed amount for every block of routers in every cycle.
"""

from typing import Literal

import numpy as np

from nocsim.base.errors import InputError
from nocsim.engine.backends.cpu import Simulator
from nocsim.engine.backends.vector import Vector
from nocsim.engine.state.tiles import cut
from nocsim.plan import Plan
from nocsim.plan.classes import PlannedClass
from nocsim.plan.variant import general_variants
from nocsim.plan.vector import vector_obstacle, vector_shape
from nocsim.topology.network import Integers, Network
from nocsim_kernels.state.planes import LANES

EngineName = Literal["auto", "scalar", "vector"]

VECTOR_HOP, BLOCK_CYCLE, BUNDLE_CYCLE, BLOCKED_PACKET_CYCLE = 0.25, 7.0, 0.15, 0.02
"""What the vector engine pays for a flit-hop, and in a cycle for a block of 5 ports and 4 VCs and
for a bundle of links; and what the scalar one pays for a packet under way. `bench.engines` shows
how well the choice turns out."""
START, START_BY_PORT = 300_000, 30
"""The saving that makes up for laying out the planes."""
CHANGE, CHANGE_BY_PORT = 4_000_000, 100
"""The saving that a run must have missed before it changes engine, as that may take a compile."""
REVIEW_PORT_CYCLES = 2**22
MOST_PORTS_TO_CHANGE = 2**20
"""A change needs the memory of both engines for a moment, so a larger network makes none."""
SMALL_BYTES = 2**26


def choosing_simulator(
    plan: Plan, threads: int, tile_bounds: Integers | None, engine: EngineName
) -> Simulator:
    """Make a CPU back end. Under "auto" the general variants, which spare compiles, are scalar."""
    obstacle = None if engine == "scalar" else vector_obstacle(plan)
    if obstacle and engine == "vector":
        raise InputError(f"the vector engine cannot run {obstacle}; leave the engine to nocsim")
    if obstacle or engine == "scalar" or (engine == "auto" and general_variants()):
        return Simulator(plan, threads, tile_bounds=tile_bounds)
    if tile_bounds is None and plan.network.routers > LANES * (threads - 1):
        tile_bounds = cut(plan.network, threads, None, LANES)
    return TwoEngines(plan, threads, tile_bounds, is_forced=engine == "vector")


class TwoEngines(Simulator):
    """Begins with the engine that suits the expected traffic, and changes if the run belies it."""

    def __init__(self, plan: Plan, threads: int, bounds: Integers | None, is_forced: bool) -> None:
        super().__init__(plan, threads, tile_bounds=bounds)
        self._is_forced, shape = is_forced, vector_shape(plan)
        blocks = int(-(-np.diff(self.tile_bounds) // LANES).sum())
        self._circuits = blocks * BLOCK_CYCLE * (shape.ports / 5) ** 2 * shape.vcs / 4
        self._bundles = 0
        self._reviewed: tuple[int, int] | None = None
        self._missed = 0.0

    def review(self) -> bool:
        if self._reviewed is None:
            cycles = max(self.plan.window[1] - self.now, 0) * (not self.plan.scenario.is_finite)
            least = START + START_BY_PORT * self.plan.network.ports
            most = self.plan.load * self.plan.senders * self.plan.most_routers
            if self._is_forced or self._saving(cycles, cycles * most) > least:
                self._try_vector(cycles, cycles * expected_flit_hops(self.plan), least)
            self._reviewed = self.now, self._flit_hops()
            return self.vector is not None
        then, before = self._reviewed
        is_fixed = self._is_forced or self.plan.network.ports > MOST_PORTS_TO_CHANGE
        if is_fixed or self.now < then + then // 16 + REVIEW_PORT_CYCLES // self.plan.network.ports:
            return False
        cycles, was_vector = self.now - then, self.vector is not None
        work = self._flit_hops() - before + cycles * self.packets_in_flight() * BLOCKED_PACKET_CYCLE
        self._missed = max(self._missed + self._saving(cycles, work) * (-1) ** was_vector, 0)
        if self._missed > CHANGE + CHANGE_BY_PORT * self.plan.network.ports:
            self._missed = 0
            self.use_scalar() if was_vector else self._try_vector(cycles, work, 0)
        self._reviewed = self.now, self._flit_hops()
        return was_vector != (self.vector is not None)

    def _flit_hops(self) -> int:
        return int(self.state.port["flits_sent"][: self.plan.network.ports].sum())

    def _saving(self, cycles: int, work: float) -> float:
        """What the vector engine saves. Its bundles are known only once it has been laid out."""
        return work * (1 - VECTOR_HOP) - cycles * (self._circuits + self._bundles * BUNDLE_CYCLE)

    def _try_vector(self, cycles: int, work: float, least: float) -> None:
        if self._is_forced or self._saving(cycles, work) > least:
            vector = Vector(self.plan, self.state, self.tile_bounds)
            self._bundles = len(vector.planes.bundle)
            pays = self._saving(cycles, work) > least and vector.further_bytes() < SMALL_BYTES
            if self._is_forced or pays:
                self.use_vector(vector)


def expected_flit_hops(plan: Plan) -> float:
    """A low estimate of the flit-hops in a cycle of an open-loop run, over its whole length."""
    hop_cycles = max(port.head_wait + port.flit_delay for port in plan.ports.wired)
    reach = plan.window[1] / hop_cycles / 2
    loaded = (each for each in plan.classes if each.load and len(each.senders))
    return sum(x.load * len(x.senders) * min(1 + _hops(plan.network, x), reach) for x in loaded)


def _hops(network: Network, planned: PlannedClass) -> float:
    """The mean distance by coordinates, over a sample of a class's pairs."""
    pattern, random = planned.pattern, np.random.default_rng(0)
    first = random.integers(len(pattern.sources), size=256)
    second = first if pattern.paired else random.integers(len(pattern.destinations), size=256)
    ends = (pattern.sources[first], pattern.destinations[second])
    steps = np.abs(np.subtract(*(network.cell[network.node_router[x]].astype(int) for x in ends)))
    if network.grid and network.grid.wraps:
        steps = np.minimum(steps, network.grid.shape - steps)
    return float(steps.sum(axis=1).mean())
