"""Steering through a grid with holes in it, from coordinates alone.

This finds no way out of a maze, and need not: the escape VC does.
"""

from nocsim_kernels.routing.grid import offset
from nocsim_kernels.routing.options import offer
from nocsim_kernels.runtime.jit import at, kernel, signed
from nocsim_kernels.state.network import NEVER
from nocsim_kernels.state.routing import Routing


@kernel
def step_port(r: Routing, router: int, direction: int) -> int:
    """Directions 2d and 2d + 1 are up and down dimension d."""
    return signed(r.step[at(router * 2 * len(r.axis) + direction)])


@kernel
def steps_to_opening(r: Routing, router: int, sideways: int, wanted: int) -> int:
    """How far along a wall there is a way through it."""
    for steps in range(1, r.axis[at(sideways >> 1)].length):
        port = step_port(r, router, sideways)
        if port < 0:
            break
        router = signed(r.neighbour[at(port)])
        if step_port(r, router, wanted) >= 0:
            return steps
    return NEVER


@kernel
def along_the_wall(r: Routing, router: int, wanted: int, came_by: int) -> int:
    """Offer the ports towards the nearest opening, and turn back only if there is no other."""
    count, nearest = 0, NEVER - 1
    for sideways in range(2 * len(r.axis)):
        if sideways >> 1 != wanted >> 1:
            port = step_port(r, router, sideways)
            cost = steps_to_opening(r, router, sideways, wanted) + (port == came_by) * 2**32
            if cost <= nearest:
                count = offer(r, count * (cost == nearest), port, r.adaptive_vcs)
                nearest = cost
    return count


@kernel
def towards(r: Routing, router: int, there: int, came_by: int) -> int:
    """Offer the ports that lead closer without turning back, or else a way round."""
    count, wanted = 0, -1
    for dimension in range(len(r.axis)):
        steps = offset(r, dimension, r.router[at(router)].address, there)
        direction = 2 * dimension + (steps < 0)
        port = step_port(r, router, direction)
        if steps and port < 0:
            wanted = direction if wanted < 0 else wanted
        elif steps and port != came_by:
            count = offer(r, count, port, r.adaptive_vcs)
    return count if count or wanted < 0 else along_the_wall(r, router, wanted, came_by)


@kernel
def is_closer(r: Routing, neighbour: int, router: int, there: int) -> bool:
    gain = 0
    for dimension in range(len(r.axis)):
        gain += abs(offset(r, dimension, r.router[at(router)].address, there))
        gain -= abs(offset(r, dimension, r.router[at(neighbour)].address, there))
    return gain > 0
