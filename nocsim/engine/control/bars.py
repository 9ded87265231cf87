"""A progress bar for wherever the program runs: a terminal, a notebook, or neither."""

import html
import math
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager

Update = Callable[[str, int, int | None], None]
"""A bar's callback. It takes the activity, how much is done, and the total if that is known."""
NOTEBOOK_SECONDS = 0.25
"""The time between updates in a notebook, each of which is a message to the browser."""


def progress_bar(unit: str) -> AbstractContextManager[Update]:
    """A progress bar that vanishes at the end, and is hidden if standard error is no terminal."""
    ipython = sys.modules.get("IPython")
    in_notebook = hasattr(ipython and ipython.get_ipython(), "kernel")
    return _in_notebook(unit) if in_notebook else _in_terminal(unit)


@contextmanager
def _in_terminal(unit: str) -> Iterator[Update]:
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    console = Console(stderr=True)
    bar = Progress(
        *Progress.get_default_columns(),
        MofNCompleteColumn(),
        unit,
        console=console,
        transient=True,
        redirect_stdout=False,
        disable=not console.is_terminal,
    )
    task = bar.add_task("")

    def update(doing: str, done: int, total: int | None) -> None:
        bar.tasks[0].total = total
        bar.update(task, description=doing, completed=done)

    with bar:
        yield update


@contextmanager
def _in_notebook(unit: str) -> Iterator[Update]:
    """A progress bar in plain HTML, since rich's needs ipywidgets in a notebook."""
    blank, last = {"text/plain": "", "text/html": ""}, -math.inf
    handle = sys.modules["IPython"].display.display(blank, raw=True, display_id=True)

    def update(doing: str, done: int, total: int | None) -> None:
        nonlocal last
        if time.monotonic() - last >= NOTEBOOK_SECONDS:
            last = time.monotonic()
            words = f"{doing}: {done:,}{f' of {total:,}' if total else ''} {unit}"
            extent = f' value="{done}" max="{total}"' if total else ""
            bar = f"<progress{extent}></progress> {html.escape(words)}"
            handle.update({"text/plain": words, "text/html": bar}, raw=True)

    try:
        yield update
    finally:
        handle.update(blank, raw=True)
