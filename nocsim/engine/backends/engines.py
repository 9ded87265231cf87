"""The choice between the scalar and the vector engine, which changes no result.

Work is counted in the scalar engine's flit-hops. That engine's follows the flits, while the vector
engine pays less for each flit, and a fixed amount for every block of routers in every cycle.
"""

from typing import Literal

import numpy as np

from nocsim.base.errors import InputError
from nocsim.base.limits import require_memory
from nocsim.engine.backends.cpu import Simulator
from nocsim.engine.backends.vector import Vector
from nocsim.engine.state.memory import run_bytes
from nocsim.engine.state.tiles import cut
from nocsim.plan import Plan
from nocsim.plan.classes import PlannedClass
from nocsim.plan.memory import PROGRAM_BYTES
from nocsim.plan.variant import general_variants
from nocsim.plan.vector import vector_obstacle, vector_shape
from nocsim.topology.capacity import capacity
from nocsim.topology.network import Integers, Network
from nocsim.topology.ports import FROM_NODE
from nocsim.workload import RandomTraffic
from nocsim_kernels.state.planes import LANES

EngineName = Literal["auto", "scalar", "vector"]

VECTOR_HOP, BLOCK_CYCLE, BUNDLE_CYCLE, BLOCKED_PACKET_CYCLE = 0.25, 7.0, 0.15, 0.02
"""What the vector engine pays for a flit-hop, and in a cycle for a block of 5 ports and 4 VCs and
for a bundle of links; and what the scalar one pays for a packet under way. `bench.engines` shows
how well the choice turns out."""
START, START_BY_PORT = 300_000, 30
"""The saving that makes up for laying out the planes."""
CACHED_PORTS = 2**21
"""Beyond these, a flit-hop grows dearer as the planes do, for it misses the cache."""
CHANGE, CHANGE_BY_PORT = 4_000_000, 100
"""The saving that a run must have missed before it changes engine, as that may take a compile."""
REVIEW_PORT_CYCLES = 2**22
MOST_PORTS_TO_CHANGE = 2**20
"""A change needs the memory of both engines for a moment, so a larger network makes none."""
SMALL_BYTES = 2**26
"""The most memory that the vector engine may take beyond the scalar one's, unless it is named."""
BUSY = 0.4
"""The share of all its links' capacity that a saturated network is taken to use."""


def choosing_simulator(
    plan: Plan, threads: int, bounds: Integers | None, engine: EngineName, saves: bool = False
) -> Simulator:
    """Make a CPU back end. `saves` says whether the run makes checkpoints.

    Under "auto", the general variants stay scalar, as their purpose is to spare compiles.
    """
    obstacle = None if engine == "scalar" else vector_obstacle(plan)
    if obstacle and engine == "vector":
        raise InputError(f"the vector engine cannot run {obstacle}; leave the engine to nocsim")
    is_too_large = saves and plan.network.ports > MOST_PORTS_TO_CHANGE
    if (
        obstacle
        or engine == "scalar"
        or (engine == "auto" and (general_variants() or is_too_large))
    ):
        return Simulator(plan, threads, tile_bounds=bounds)
    return TwoEngines(plan, threads, bounds, is_forced=engine == "vector")


class TwoEngines(Simulator):
    """Begins with the engine that suits the expected traffic, and changes if the run belies it."""

    def __init__(self, plan: Plan, threads: int, bounds: Integers | None, is_forced: bool) -> None:
        network, shape = plan.network, vector_shape(plan)
        self._is_forced, self._reviewed_at, self._flit_hops_then, self._missed = (
            is_forced,
            -1,
            0,
            0.0,
        )
        self._circuits = BLOCK_CYCLE * (shape.ports / 5) ** 2 * shape.vcs / 4
        self._blocks, self._bundles = -(-network.routers // LANES), 0
        """The bundles are known only once the planes have been laid out."""
        self._cycles = 0 if plan.scenario.is_finite else plan.window[1]
        self._least = START + START_BY_PORT * min(network.ports, CACHED_PORTS)
        self._expected = self._cycles * plan.load * plan.senders * plan.most_routers
        if self._pays(self._cycles, self._expected, self._least):
            self._expected = self._cycles * expected_flit_hops(plan)
        # Tiles of whole blocks would share the scalar engine's work out less evenly.
        in_blocks = threads == 1 or self._pays(self._cycles, self._expected, self._least)
        if bounds is None and in_blocks and self._blocks >= threads:
            bounds = cut(network, threads, None, LANES)
        super().__init__(plan, threads, tile_bounds=bounds)
        self._blocks = int((-(-np.diff(self.tile_bounds) // LANES)).sum())

    def review(self) -> bool:
        before, ports, cycles = self.vector, self.plan.network.ports, self.now - self._reviewed_at
        is_fixed = self._is_forced or ports > MOST_PORTS_TO_CHANGE
        if self._reviewed_at < 0:
            self._try_vector(self._cycles, self._expected, self._least)
        elif is_fixed or cycles < self._reviewed_at // 16 + REVIEW_PORT_CYCLES // ports:
            return False
        else:
            self._reconsider(cycles)
        self._reviewed_at, self._flit_hops_then = self.now, self._flit_hops()
        return self.vector is not before

    def compile_for_any_load(self) -> None:
        """Compile both engines, unless a run as long as this could never take the vector one."""
        if not self._is_forced:
            self.compile()
        self._try_vector(self._cycles, self._cycles * self.plan.network.ports * BUSY, self._least)
        self.compile()

    def _reconsider(self, cycles: int) -> None:
        blocked = cycles * self.packets_in_flight() * BLOCKED_PACKET_CYCLE
        work = self._flit_hops() - self._flit_hops_then + blocked
        saving = self._saving(cycles, work)
        self._missed = max(self._missed + (-saving if self.vector else saving), 0)
        if self._missed > CHANGE + CHANGE_BY_PORT * self.plan.network.ports:
            self._missed = 0
            if self.vector:
                self.use_scalar()
            else:
                self._try_vector(cycles, work, 0)

    def _flit_hops(self) -> int:
        return int(self.state.port["flits_sent"][: self.plan.network.ports].sum())

    def _saving(self, cycles: int, work: float) -> float:
        fixed = self._blocks * self._circuits + self._bundles * BUNDLE_CYCLE
        return work * (1 - VECTOR_HOP) - cycles * fixed

    def _pays(self, cycles: int, work: float, least: float) -> bool:
        return self._is_forced or self._saving(cycles, work) > least

    def _try_vector(self, cycles: int, work: float, least: float) -> None:
        if not self._pays(cycles, work, least):
            return
        try:
            vector = Vector(self.plan, self.state, self.tile_bounds)
        except MemoryError:
            if self._is_forced:
                raise InputError("the vector engine needs more memory than there is") from None
            return
        self._bundles, further = len(vector.planes.bundle), vector.further_bytes()
        if self._is_forced:
            needed = PROGRAM_BYTES + run_bytes(self.plan, self.state).total() + further
            require_memory(needed, "this scenario, in the vector engine,")
        if self._is_forced or (further < SMALL_BYTES and self._pays(cycles, work, least)):
            self.use_vector(vector)


def expected_flit_hops(plan: Plan) -> float:
    """A low estimate of the flit-hops in a cycle of an open-loop run, over its whole length."""
    ports, end = plan.ports, plan.window[1]
    if plan.open_requests:  # the replies set the pace
        return 0
    reach = end / max(port.head_wait + port.flit_delay for port in ports.wired) / 2
    offered = 0.0
    for each in plan.classes:
        if isinstance(traffic := each.traffic, RandomTraffic) and len(each.senders):
            on = max(min(traffic.stop_cycle or end, end) - traffic.start_cycle, 0) / end
            offered += (
                on * each.load * len(each.senders) * min(1 + _hops(plan.network, each), reach)
            )
    limits = [x.role < FROM_NODE and capacity(x, plan.longest_packet) for x in ports.classes]
    return min(offered, BUSY * float(np.bincount(ports.kind, minlength=len(limits)) @ limits))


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
