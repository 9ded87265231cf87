"""The `nocsim` command."""

import gc
import os
import sys
import warnings

from nocsim.errors import InputError, NocsimWarning

BAD_INPUT, DEADLOCKED, INTERRUPTED = 2, 3, 130


def _show_warning(message: Warning | str, *place: object, **more: object) -> None:
    print(f"warning: {message}", file=sys.stderr)


def invoke(arguments: list[str]) -> int:
    """Run a command line and return its exit status."""
    import typer

    from nocsim.cli.sweep import app  # the other commands' app, with `sweep` added

    try:
        with warnings.catch_warnings():
            warnings.simplefilter("always", NocsimWarning)
            warnings.showwarning = _show_warning
            return int(app(arguments or ["--help"], "nocsim", standalone_mode=False) or 0)
    except InputError as error:
        problem = str(error)
    except MemoryError:
        problem = "this machine ran out of memory; try a smaller network or smaller buffers"
    except OSError as error:
        problem = f"{error.filename or 'the output'}: {error.strerror}"
    except typer.TyperException as error:
        problem = f"{error.format_message().rstrip('.')}; see nocsim --help"
    print("error:", " ".join(problem.splitlines()), file=sys.stderr)
    return BAD_INPUT


def main() -> None:
    sys.stdout.reconfigure(errors="replace")  # type: ignore[union-attr]
    try:
        status = invoke(sys.argv[1:])
    except KeyboardInterrupt:
        status = INTERRUPTED
    if status == INTERRUPTED:  # a compiler may still be at work in another thread
        sys.stdout.flush()
        os._exit(status)
    gc.freeze()  # collecting Numba's objects at exit would take a fifth of a short run
    sys.exit(status)
