"""The hooks that come with nocsim, which a scenario names as "nocsim:name".

They are those of Noxim's routings that have no kind of their own. Its south is towards higher y.
"""

from typing import Any


def north_last(packet: Any, router: Any, offer: Any) -> None:
    east, south = packet.destination_x - router.x, packet.destination_y - router.y
    if east:
        offer.hop(router.beside(x=1 if east > 0 else -1))
    if south > 0 or not east:
        offer.hop(router.beside(y=1 if south > 0 else -1))


def negative_first(packet: Any, router: Any, offer: Any) -> None:
    """West and south, and then east and north."""
    east, south = packet.destination_x - router.x, packet.destination_y - router.y
    sign = -1 if east < 0 or south > 0 else 1
    if east * sign > 0:
        offer.hop(router.beside(x=sign))
    if south * sign < 0:
        offer.hop(router.beside(y=-sign))


def dyad(packet: Any, router: Any, offer: Any, calm_credits: int = 0) -> None:
    """Odd-even's first way, and its second too if some neighbour has under `calm_credits` free."""
    east, south = packet.destination_x - router.x, packet.destination_y - router.y
    along_x, along_y = (
        router.beside(x=1 if east > 0 else -1),
        router.beside(y=1 if south > 0 else -1),
    )
    is_odd, adapts = router.x % 2 == 1, False
    for port in range(router.ports if calm_credits else 0):
        if router.neighbour(port) >= 0 and router.credits(router.neighbour(port), 0) < calm_credits:
            adapts = True
    if not (east and south):
        offer.hop(along_x if east else along_y)
    elif east < 0:
        offer.hop(along_x)
        if adapts and not is_odd:
            offer.hop(along_y)
    elif is_odd or router.previous < 0 or router.previous != router.beside(x=-1):
        offer.hop(along_y)
        if adapts and not (is_odd and east == 1):
            offer.hop(along_x)
    else:
        offer.hop(along_x)


BUILT_IN = {f"nocsim:{each.__name__}": each for each in (north_last, negative_first, dyad)}
