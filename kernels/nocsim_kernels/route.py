"""Route computation: from a head flit to an output port and the VCs that it may use there.

On a grid an address is the coordinates packed into bit fields, x lowest, so the lowest bit in
which two addresses differ gives the first dimension left to travel.
"""

from nocsim_kernels.bits import count_ones, leading_zeros, trailing_zeros
from nocsim_kernels.buffer import front_slot, kind_of, port_of, with_credits, within_port
from nocsim_kernels.jit import at, kernel, signed
from nocsim_kernels.layout import DIMENSION_ORDER, TREE, XY_YX, Record, State
from nocsim_kernels.random import draw_for_route

ANY_VC = 0xFFFFFFFF


@kernel
def coordinate(axis: Record, address: int) -> int:
    return signed(address >> axis.shift & axis.mask)


@kernel
def port_along(s: State, dimension: int, here: int, there: int, header: Record) -> int:
    """The port that leads towards `there`. Round a ring it is the shorter way, or a coin's."""
    axis = s.axis[at(dimension)]
    offset = coordinate(axis, there) - coordinate(axis, here)
    down = offset < 0
    if s.wraps:
        down = down != (2 * abs(offset) > axis.length)
        if 2 * abs(offset) == axis.length:
            down = draw_for_route(s, header, dimension) & 1 == 1
    return 2 * dimension + down


@kernel
def dimension_order(
    s: State, here: int, there: int, header: Record, in_port: int, in_vc: int
) -> tuple[int, int]:
    """A packet keeps one class of VCs along a ring: upper if it enters above its destination."""
    dimension = s.axis_of_bit[at(trailing_zeros(here ^ there))]
    upper = False
    if s.wraps:
        if in_port >> 1 == dimension and not s.adaptive_vcs >> in_vc & 1:
            upper = s.upper_vcs >> in_vc & 1 == 1
        else:
            axis = s.axis[at(dimension)]
            upper = coordinate(axis, here) > coordinate(axis, there)
    return port_along(s, dimension, here, there, header), s.upper_vcs if upper else s.lower_vcs


@kernel
def xy_or_yx(s: State, here: int, there: int, header: Record) -> tuple[int, int]:
    backwards = draw_for_route(s, header, 0) & 1
    bit = 63 - leading_zeros(here ^ there) if backwards else trailing_zeros(here ^ there)
    port = port_along(s, s.axis_of_bit[at(bit)], here, there, header)
    return port, s.upper_vcs if backwards else s.lower_vcs


@kernel
def tree_port(s: State, router: int, header: Record) -> int:
    level, place = divmod(router, s.axis[len(s.axis) - 1].stride)
    axis = s.axis[at(level)]
    subtree, down_port = divmod(header.destination // axis.stride, axis.length)
    if subtree == place // axis.stride:
        return signed(down_port)
    return signed(axis.length + draw_for_route(s, header, level) % axis.length)


@kernel
def route(s: State, vc: int, header: Record) -> None:
    """Set the VC's `target` and `permitted`. Under adaptive routing they are its escape."""
    here, node = port_of(s, vc).router, s.node[at(header.destination)]
    router, vcs = s.router[at(here)], s.lower_vcs
    if node.router == here:
        port, vcs = node.port - router.first_port, ANY_VC
    elif s.algorithm == DIMENSION_ORDER:
        in_port = (vc >> s.vc_bits) - router.first_port
        port, vcs = dimension_order(
            s, router.address, node.address, header, in_port, within_port(s, vc)
        )
    elif s.algorithm == XY_YX:
        port, vcs = xy_or_yx(s, router.address, node.address, header)
    elif s.algorithm == TREE:
        port = tree_port(s, here, header)
    else:
        port = s.table[at(node.router * len(s.router) + here)]
    s.vc[at(vc)].target = router.first_port + port << s.vc_bits
    s.vc[at(vc)].permitted = vcs


@kernel
def adapt(s: State, vc: int) -> None:
    """Aim a waiting head at the minimal port with the most adaptive VCs to take it, if any has.

    A packet must never wait behind another in an adaptive VC while it blocks the VC before, since
    it could not escape from there. So the VC has to be empty, or have room for all of it.
    """
    header, in_port = s.header[at(front_slot(s, vc))], port_of(s, vc)
    route(s, vc, header)
    if kind_of(s, in_port).hop and not s.adaptive_vcs >> within_port(s, vc) & 1:
        return
    router, there = s.router[at(in_port.router)], s.node[at(header.destination)].address
    most = 0
    for dimension in range(len(s.axis)):
        if coordinate(s.axis[at(dimension)], router.address ^ there):
            port = router.first_port + port_along(s, dimension, router.address, there, header)
            room = min(header.flits, kind_of(s, s.port[at(port)]).peer_depth)
            vcs = with_credits(s, port, s.adaptive_vcs, room)
            if count_ones(vcs) > most:
                most = count_ones(vcs)
                s.vc[at(vc)].target, s.vc[at(vc)].permitted = port << s.vc_bits, vcs
