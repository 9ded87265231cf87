"""Timed changes, as a list of moments and the routes that follow each."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from nocsim.base.errors import InputError
from nocsim.config.changes import Change, Failure, Reconfiguration
from nocsim.routing.base import Routes
from nocsim.topology.network import UNWIRED, Flags, Integers, Network
from nocsim_kernels.state.network import NEVER


@dataclass(frozen=True, eq=False)
class Layout:
    """The network that a change leaves, and its routes. Its ports keep their numbers."""

    network: Network
    routes: Routes

    @property
    def part(self) -> Integers:
        """By router: the connected part that it is in, or -1 if it is dead."""
        from scipy.sparse.csgraph import connected_components

        part = connected_components(self.network.matrix(), directed=False)[1]
        return np.where(self.network.alive, part, -1).astype(np.int32)

    @property
    def is_split(self) -> bool:
        """Whether some live nodes have no way to others."""
        parts = self.part[self.network.node_router]
        return bool(parts.max() > parts[parts >= 0].min())


class Moment(NamedTuple):
    cycle: int
    dead_ports: Integers
    """The ports that are dead from this cycle on."""
    layout: int
    """The index of the layout that routes are to follow."""
    dead_cycles: int


class Timeline(NamedTuple):
    layouts: tuple[Layout, ...]
    """The layouts, of which the first is the whole network."""
    moments: tuple[Moment, ...]


def plan_changes(
    changes: Sequence[Change], whole: Layout, route: Callable[[Network], Routes]
) -> Timeline:
    network = whole.network
    ports = [_ports_named(network, change, place) for place, change in enumerate(changes)]
    failures = [(x, own) for x, own in zip(changes, ports, strict=True) if isinstance(x, Failure)]
    circuits = {
        x.start_cycle: (x, own)
        for x, own in zip(changes, ports, strict=True)
        if isinstance(x, Reconfiguration)
    }
    if len(circuits) + len(failures) < len(changes):
        raise InputError("changes has two reconfigurations in one cycle; merge them")
    nothing = np.zeros(network.ports, np.bool_)
    switched = np.any([nothing, *(own for _, own in circuits.values())], axis=0)
    layouts, known, moments, dark = [whole], {nothing.tobytes(): 0}, [], nothing
    for cycle in sorted({cycle for change in changes for cycle in _cycles_of(change)}):
        dead = [own for x, own in failures if _is_down(x, cycle)]
        avoided = [(x, own) for x, own in failures if _is_down(x, cycle - x.reroute_cycles)]
        dead_cycles = 0
        if cycle in circuits:
            dark, dead_cycles = switched & ~circuits[cycle][1], circuits[cycle][0].dead_cycles
        missing = np.any([dark, *(own for _, own in avoided)], axis=0)
        if (number := known.setdefault(missing.tobytes(), len(layouts))) == len(layouts):
            routers = [router for failure, _ in avoided for router in failure.routers]
            layouts.append(_layout(network, missing, routers, route, cycle))
        dead_ports = np.flatnonzero(np.any([nothing, *dead], axis=0))
        moments.append(Moment(cycle, dead_ports, number, dead_cycles))
    return Timeline(tuple(layouts), tuple(moments))


def _cycles_of(change: Change) -> list[int]:
    if not isinstance(change, Failure):
        return [change.start_cycle]
    events = (change.start_cycle, change.stop_cycle or change.start_cycle)
    return [cycle + delay for cycle in events for delay in (0, change.reroute_cycles)]


def _is_down(failure: Failure, cycle: int) -> bool:
    return failure.start_cycle <= cycle < (failure.stop_cycle or NEVER)


def _ports_named(network: Network, change: Change, place: int) -> Flags:
    ports, start, end = network.channels()
    named, pairs = np.zeros(network.ports, np.bool_), start.astype(np.int64) << 32 | end
    listed = np.array([one << 32 | other for one, other in change.links], np.int64)
    if not (exists := np.isin(listed, pairs)).all():
        index = int(exists.argmin())
        raise InputError(
            f"changes[{place}].links[{index}] = {list(change.links[index])}, but no link joins "
            "those routers; name two neighbours"
        )
    named[ports[np.isin(pairs, listed)]] = True
    for index, router in enumerate(change.routers if isinstance(change, Failure) else ()):
        if router >= network.routers:
            raise InputError(
                f"changes[{place}].routers[{index}] = {router}, "
                f"but the routers are 0 to {network.routers - 1}"
            )
        named[slice(*network.first_port[router : router + 2])] = True
    named[network.peer[named & (network.peer != UNWIRED)]] = True
    return named


def _layout(
    whole: Network, ports: Flags, routers: list[int], route: Callable[[Network], Routes], cycle: int
) -> Layout:
    alive = whole.alive & ~np.isin(np.arange(whole.routers), routers)
    if not alive[whole.node_router].any():
        raise InputError(f"changes leave no node alive at cycle {cycle:,}; spare one")
    peer = np.where(ports, np.int32(UNWIRED), whole.peer)
    grid = whole.grid and replace(whole.grid, whole=False)
    network = replace(whole, peer=peer, alive=alive, grid=grid)
    try:
        return Layout(network, route(network))
    except InputError as error:
        raise InputError(f"changes: at cycle {cycle:,}, {error}") from None
