"""Ending the process at Ctrl-C or SIGTERM."""

import os
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from types import FrameType
from typing import NoReturn

TERMINATED = 128 + signal.SIGTERM


def exit_at_once(status: int) -> NoReturn:
    """End the process at once. Python's own exit is not safe while another thread compiles."""
    for stream in (sys.stdout, sys.stderr):
        with suppress(Exception):
            stream.flush()
    os._exit(status)


@contextmanager
def sigterm_as_ctrl_c() -> Iterator[None]:
    """Treat SIGTERM as Ctrl-C within this block, and end the process after the block.

    A handler that is already there stays, whether it is an outer block's or the program's own.
    """
    in_main_thread = threading.current_thread() is threading.main_thread()
    if not in_main_thread or signal.getsignal(signal.SIGTERM) != signal.SIG_DFL:
        yield
        return
    received = False

    def forward(number: int, frame: FrameType | None) -> None:
        nonlocal received
        if not received:  # a launcher may pass on the signal that its whole job was sent
            received, handler = True, signal.getsignal(signal.SIGINT)
            (handler if callable(handler) else signal.default_int_handler)(signal.SIGINT, frame)

    try:
        signal.signal(signal.SIGTERM, forward)
        yield
    finally:
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
        if received:
            exit_at_once(TERMINATED)
