"""How a routing uses the VCs, in words."""

from nocsim.routing.base import Routes, vc_list, vc_range

DEFLECTION = "deflection"
"""The name of the routing of bufferless routers."""
ANY = "any VC on any hop"
YIELDING = "new packets yield to those in transit"
SPREADING = "a packet's VC goes by its destination, and the VC with the oldest packet goes first"


def describe_vcs(routes: Routes, vcs: int) -> str:
    """`vcs` is how many every router has."""
    if routes.name == DEFLECTION:
        return "no VCs, as the routers have no buffers"
    if routes.groups:
        uses = ((x.vcs & vc_range(0, vcs), describe_vcs(x.routes, 0)) for x in routes.groups)
        return "; ".join(f"within {_named(mask)}, {words}" for mask, words in dict(uses).items())

    def at(mask: int) -> str:
        return f" ({_named(mask & vc_range(0, vcs))})" if vcs else ""

    if routes.function:
        return "as the function offers them"
    if routes.spreads:
        shared = f"up to {routes.layers} layers share each link's VCs by their load; "
        return shared * (routes.layers > 1) + SPREADING
    if routes.layers:
        layers = f"up to {routes.layers} layers share each link's VCs by their load"
        layers += ", later ones borrow from earlier" * routes.borrows
        rule = "the oldest packet goes first" if routes.by_age else YIELDING
        return (layers if routes.layers > 1 else ANY) + f", and {rule}" * routes.yields
    if routes.adaptive_vcs:
        return f"an escape{at(~routes.adaptive_vcs)}, and the others adapt"
    if routes.second_leg:
        first = vc_range(0, routes.second_leg)
        return f"one class to the waypoint{at(first)}, and the others from there"
    if routes.upper_vcs:
        return f"a lower class{at(routes.lower_vcs)} and an upper{at(routes.upper_vcs)}"
    return "as the table names them" if routes.vc_sets else ANY


def _named(mask: int) -> str:
    first, *others = vcs = vc_list(mask)
    if len(others) > 1 and mask == vc_range(first, vcs[-1] + 1):
        return f"VCs {first} to {vcs[-1]}"
    return f"VCs {', '.join(map(str, vcs[:-1]))} and {vcs[-1]}" if others else f"VC {first}"
