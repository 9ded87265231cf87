"""What a link can carry at best, and what holds it to that."""

import math

from nocsim.plan.ports import PortClass


def credit_limit(port: PortClass) -> float:
    """Flits a cycle, with every VC in use."""
    return port.peer.settings.vcs * port.peer_depth / port.round_trip


def retry_limit(port: PortClass) -> float:
    """The goodput of go-back-N: each error costs a round trip, and the window may be too small."""
    rate, error = port.out.flits_per_cycle, port.out.error_chance
    if not port.out.retries:
        return rate
    per_round_trip = max(port.retry_cycles * rate, 1)
    window = min(port.replay_flits, per_round_trip)
    return rate * window / per_round_trip * (1 - error) / (1 + (window - 1) * error)


def capacity(port: PortClass) -> float:
    return min(credit_limit(port), retry_limit(port))


def flits_to_fill(port: PortClass) -> int:
    """The depth at which one VC alone can use the whole link."""
    return math.ceil(round(port.round_trip * port.out.flits_per_cycle, 6))
