"""The clock periods of dies that have clocks of their own."""

from nocsim.base.errors import InputError
from nocsim_kernels.state.network import TIME_BITS

LONGEST_PERIOD = 1000


def period_cycles(own_ghz: float | None, clock_ghz: float) -> float:
    """A die's cycle in the scenario's cycles, rounded as the kernels hold it."""
    if own_ghz is None:
        return 1.0
    if own_ghz > clock_ghz:
        raise InputError(
            f"a die has clock_ghz = {own_ghz:g}, but the scenario's clock_ghz = {clock_ghz:g} "
            f"must be the fastest; raise it to {own_ghz:g}"
        )
    if own_ghz * LONGEST_PERIOD < clock_ghz:
        raise InputError(
            f"a die has clock_ghz = {own_ghz:g}, but it may be at most {LONGEST_PERIOD:,} times "
            f"slower than the scenario's clock_ghz = {clock_ghz:g}"
        )
    return float(round(clock_ghz / own_ghz * 2**TIME_BITS) / 2**TIME_BITS)
