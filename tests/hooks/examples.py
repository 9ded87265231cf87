"""Hooks as a user would write them."""

from pathlib import Path

import nocsim as ns

BUSY = ns.Scenario(
    topology=ns.Mesh(shape=(4, 4)),
    traffic=ns.Uniform(load=0.5),
    run=ns.Run(warmup_cycles=100, measure_cycles=1000),
)


def xy(packet, router, offer, width=4):
    here, there = router.id, packet.destination_router
    if here % width != there % width:
        offer.hop(here + (1 if there % width > here % width else -1))
    else:
        offer.hop(here + (width if there > here else -width))


def west_first(packet, router, offer, counters):
    east, north = packet.destination_x - router.x, packet.destination_y - router.y
    along_x = router.beside(x=1 if east > 0 else -1)
    along_y = router.beside(y=1 if north > 0 else -1)
    counters.hops += 1
    if east < 0 or not north:
        offer.hop(along_x)
    elif not east:
        offer.hop(along_y)
    elif router.credits(along_x) >= router.credits(along_y):
        offer.hop(along_x)
        offer.hop(along_y)
    else:
        counters.turned += 1
        offer.hop(along_y)
        offer.hop(along_x)


def minimal(packet, router, offer, escapes=0):
    """Any way that leads closer; and then XY, on the VCs below `escapes`."""
    east, north = packet.destination_x - router.x, packet.destination_y - router.y
    along_x = router.beside(x=1 if east > 0 else -1)
    along_y = router.beside(y=1 if north > 0 else -1)
    if north:
        offer.hop(along_y, range(escapes, router.vcs))
    if east:
        offer.hop(along_x, vcs=range(escapes, router.vcs))
    if escapes:
        offer.hop(along_x if east else along_y, range(escapes))


def o1turn(packet, router, offer, apart=True):
    """XY or YX, by a coin at the first router."""
    if router.previous < 0:
        packet.word = router.random(2)
    east, north = packet.destination_x - router.x, packet.destination_y - router.y
    vc = packet.word if apart else 0
    if east and not (packet.word and north):
        offer.hop(router.beside(x=1 if east > 0 else -1), vc)
    else:
        offer.hop(router.beside(y=1 if north > 0 else -1), vc)


def oldest_first(request, now, state):
    return request.created


_MANUAL = (Path(__file__).parents[2] / "docs" / "congestion.md").read_text(encoding="utf-8")
SWIFT = next(x for x in _MANUAL.split("```") if "def swift" in x).removeprefix("python\n")
exec(SWIFT, _names := {})
swift = _names["swift"]


def wavering(event, flow, counters):
    counters.calls += 1
    if event.start or event.timer:
        flow.state[0] += 0.37
        flow.rate, flow.timer = 0.05 + flow.state[0] % 0.3, event.now + 9 + event.credits


PACED = ns.Scenario(
    topology=ns.Mesh(shape=(3, 2)),
    traffic=[
        ns.Incast(bytes=1600, pacing={"function": swift, "parameters": {"base": 20}}),
        ns.Uniform(load=0.2, stop_cycle=200, pacing=wavering),
    ],
)


def in_turns(packet, router, offer, counters, most_hops=99, costs=(0.5, 1.5)):
    """West first, and otherwise x and y by turns. It uses one of each thing that a hook has."""
    east, north = packet.destination_x - router.x, packet.destination_y - router.y
    router.state[0] += 1
    packet.word += router.random(3) + router.credits(router.previous)
    counters.sum += packet.word + int(costs[router.coordinates[1] % 2])
    if packet.hops >= most_hops:
        return
    if east < 0 or not north or (east and router.state[0] % 2):
        offer.hop(router.beside(x=1 if east > 0 else -1), range(router.vcs))
    else:
        offer.hop(router.beside(y=1 if north > 0 else -1))


HOOKED = ns.Scenario(
    topology=ns.Mesh(shape=(3, 2)),
    routing=ns.Hook(function=in_turns, parameters={"most_hops": 99}),
    router=ns.Router(arbiter=oldest_first),
    scheduler=ns.Pifo(rank=lambda packet, now, state: -packet.destination, at=["sources"]),
    traffic=PACED.traffic,
)
