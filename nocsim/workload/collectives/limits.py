"""Whether a generated graph fits: its ranks the network, and its rows the machine."""

from nocsim.base.errors import InputError
from nocsim.base.limits import MAX_CYCLES, MAX_MESSAGES, require_memory

ROW_BYTES = 200
WAIT_BYTES = 40


def require_rows(rows: int, cure: str, further_waits: int = 0) -> None:
    """Refuse too large a graph before it is built. A row's bytes cover a few waits."""
    try:
        if rows > MAX_MESSAGES:
            raise InputError(f"it needs {rows:,} rows, but the limit is {MAX_MESSAGES:,}")
        require_memory(rows * ROW_BYTES + further_waits * WAIT_BYTES, f"a graph of {rows:,} rows")
    except InputError as error:
        raise InputError(f"{error}; {cure}") from None


def require_rank(key: str, rank: int, ranks: int, noun: str = "ranks") -> None:
    if rank >= ranks:
        raise InputError(f"{key} = {rank}, but the {noun} are 0 to {ranks - 1}")


def require_room(key: str, value: object, ranks: int, room: int) -> None:
    if ranks > room:
        raise InputError(
            f"{key} = {value} needs {ranks:,} nodes, but there are {room:,}; make it smaller"
        )


def require_in_time(key: str, value: float, last_cycle: float) -> None:
    if last_cycle > MAX_CYCLES:
        raise InputError(
            f"{key} = {value:,} reaches cycle {last_cycle:,.0f}, "
            f"but the limit is {MAX_CYCLES:,}; make it smaller"
        )
