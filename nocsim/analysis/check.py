"""The static analysis behind `check`: deadlock, zero-load latency and the throughput bound."""

from dataclasses import asdict, dataclass
from typing import Any

from nocsim.analysis.advice import deadlock_warning, general_warnings
from nocsim.analysis.channel_graph import ChannelGraph, channel_graph, dependency_cycle, route_steps
from nocsim.analysis.inventory import Inventory, inventory, inventory_rows
from nocsim.analysis.throughput import throughput_bound
from nocsim.analysis.zero_load import ZeroLoad, zero_load
from nocsim.base.views import view
from nocsim.plan import Plan
from nocsim.plan.vector import vector_obstacle
from nocsim.scenario import Scenario

MOST_ROUTE_STEPS = 100_000_000


@dataclass(frozen=True)
class Check:
    """What `check` found."""

    routing: str
    """The kind of routing, which for "auto" is the one that it chose."""
    routing_vcs: str
    """How that routing uses the VCs, in words."""
    deadlock_free: bool
    proof: str
    """The reason for the verdict on deadlock, in words."""
    deadlock: tuple[str, ...]
    """A cycle of channels of which each may wait for the next, if the routing can deadlock."""
    zero_load_latency: float
    """The mean latency in cycles of the traffic's packets, each alone in the network."""
    zero_load_sampled: bool
    """Whether that mean is over a sample of the routes."""
    throughput_bound: float
    """The load above which the network saturates, with the classes in their present proportions."""
    bottleneck: str
    """The link that sets that bound; or the memory, engines, stride or shaper of a node."""
    memory_bytes: int
    vector_obstacle: str | None
    """What keeps the scenario off the vector engine, if anything does."""
    warnings: tuple[str, ...]
    inventory: Inventory

    def to_dict(self) -> dict[str, Any]:
        fields = {k: list(v) if isinstance(v, tuple) else v for k, v in asdict(self).items()}
        return fields | {"inventory": self.inventory.to_dict()}

    def __str__(self) -> str:
        rows = [*check_rows(self), *(("warning", warning) for warning in self.warnings)]
        return "\n".join(
            [
                f"{verdict(self)}: {self.proof}",
                *(f"    {channel}" for channel in self.deadlock),
                *(f"  {label:17}  {words}" for label, words in rows),
            ]
        )

    def _repr_html_(self) -> str:
        return str(view("check_html", self))


def verdict(found: Check) -> str:
    return (
        "free of deadlock"
        if found.deadlock_free
        else "can deadlock"
        if found.deadlock
        else "may deadlock"
    )


def check_rows(found: Check) -> list[tuple[str, str]]:
    """A check's figures as labelled lines of text."""
    sampled = ", from a sample of routes" if found.zero_load_sampled else ""
    obstacle = found.vector_obstacle
    return [
        ("routing", f"{found.routing}: {found.routing_vcs}"),
        ("zero-load latency", f"{found.zero_load_latency:,.2f} cycles{sampled}"),
        ("throughput bound", f"a load of {found.throughput_bound:.4g}, at {found.bottleneck}"),
        ("memory", f"about {found.memory_bytes / 1e9:,.2f} GB"),
        ("vector engine", f"no, for {obstacle}" if obstacle else "yes, where it is quicker"),
        *inventory_rows(found.inventory),
    ]


def analyse(scenario: Scenario, planned: Plan, memory_bytes: int) -> Check:
    """Analyse a plan without running it. `scenario` is the one that the user gave."""
    alone, found, bound, bottleneck = follow_routes(planned)
    whole, planned = planned, planned.one_plane
    cycle = dependency_cycle(planned, found) if found else ()
    warnings = general_warnings(whole) + deadlock_warning(planned, cycle)
    if planned.load > bound and not (scenario.pauses_requests or all(scenario.finite_classes)):
        warnings += (f"the load of {planned.load:.4g} is over the bound, so a run will saturate",)
    return Check(
        routing=planned.routes.name,
        routing_vcs=planned.routing_vcs,
        deadlock_free=not (cycle or (found and found.doubt)),
        proof=_proof(planned, cycle, found),
        deadlock=cycle,
        zero_load_latency=alone.latency,
        zero_load_sampled=not alone.exact,
        throughput_bound=bound,
        bottleneck=bottleneck,
        memory_bytes=memory_bytes,
        vector_obstacle=vector_obstacle(whole),
        warnings=warnings,
        inventory=inventory(scenario),
    )


def follow_routes(whole: Plan) -> tuple[ZeroLoad, ChannelGraph | None, float, str]:
    """The zero-load figures, any channel graph, and the throughput bound with its bottleneck."""
    planned = whole.one_plane
    alone = zero_load(planned)
    too_large = planned.routes.safe and route_steps(planned) > MOST_ROUTE_STEPS
    found = None if too_large or planned.is_bufferless else channel_graph(planned)
    exact = found if found and found.exact and _keeps_to_its_routes(planned) else None
    return alone, found, *throughput_bound(whole, (exact or alone).load, exact is not None)


def _keeps_to_its_routes(planned: Plan) -> bool:
    """Whether each packet goes by itself, and takes the first routes' options equally often."""
    scenario = planned.scenario
    chooses = scenario.routing.paths in ("ecmp", "adaptive")
    reroutes = any(change.start_cycle < planned.window[1] for change in scenario.changes)
    return not (chooses or reroutes or planned.has_multicast)


def _proof(planned: Plan, cycle: tuple[str, ...], found: ChannelGraph | None) -> str:
    if cycle:
        return "each of these channels may wait for the next"
    if found and found.doubt:
        return f"no cycle was found, but the routing function has no proof, as {found.doubt}"
    if planned.is_bufferless:
        return "no flit waits in the network, and the oldest always has its way, so all arrive"
    if found is None:
        return "by the routing's construction; the network is too large to list its dependencies"
    function = planned.routes.function
    has_escape = planned.routes.adaptive_vcs or (function and function.escape_vcs)
    channels = "escape channels" if has_escape else "channels"
    leg = " of either leg" if planned.routes.second_leg else ""
    return f"the {len(found.waiter):,} dependencies between {channels}{leg} form no cycle"
