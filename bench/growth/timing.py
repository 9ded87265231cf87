"""Timing some work at a size, and at ten times that."""

import tempfile
import time
from collections.abc import Callable
from pathlib import Path

Work = Callable[[], object]
Case = Callable[[Path, int], Work]
"""It writes an input of that size into the folder, and returns the work to be timed."""


def print_row(name: str, size: int, small: float, large: float, unit: str = "s") -> None:
    figures = f"{small:.3g} {unit} | {large:.3g} {unit} | {large / small:.1f}"
    print(f"| {name} | {size:,} | {figures} |", flush=True)


def print_growth(name: str, case: Case, size: int, turns: int = 3) -> None:
    """The least CPU time in turns of equal length, so that a busy machine slows both alike."""
    with tempfile.TemporaryDirectory() as one, tempfile.TemporaryDirectory() as other:
        small, large = case(Path(one), size), case(Path(other), 10 * size)
        small()  # loads what it needs
        times = [(_seconds(small, 10), _seconds(large, 1)) for _ in range(turns)]
    print_row(name, size, min(x for x, _ in times), min(x for _, x in times))


def _seconds(work: Work, calls: int) -> float:
    start = time.process_time()
    for _ in range(calls):
        work()
    return (time.process_time() - start) / calls
