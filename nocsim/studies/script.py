"""The command line that the scripts of studies share."""

from __future__ import annotations

import argparse
import inspect
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from nocsim.errors import InputError
from nocsim.files import require_writable
from nocsim.results.hdf5_files import opened
from nocsim.studies.study import Study, read_study

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def run_study(
    simulate: Callable[..., Study],
    draw: Callable[[Study, Figure], object],
    arguments: Sequence[str] | None = None,
    **files: str,
) -> Study:
    """Be the script NAME.py that defines `simulate`: write NAME.h5, draw NAME.png from it, print.

    `simulate(quick)` returns the study, and `draw(study, figure)` fills a Matplotlib figure.
    Each of `files` is the help for a further flag, whose path or None `simulate` gets by name.
    """
    from nocsim.plot import canvas

    name, about = Path(inspect.getfile(simulate)).stem, simulate.__globals__.get("__doc__")
    parser = argparse.ArgumentParser(f"{name}.py", description=about)
    parser.add_argument("--out", type=Path, default=Path(), metavar="DIR", help="for the two files")
    parser.add_argument("--quick", action="store_true", help="a smaller study that takes seconds")
    for flag, meaning in files.items():
        parser.add_argument(f"--{flag}", type=Path, metavar="FILE", help=meaning)
    options = vars(parser.parse_args(arguments))
    stored, picture = (options["out"] / f"{name}.{suffix}" for suffix in ("h5", "png"))
    try:
        options.pop("out").mkdir(parents=True, exist_ok=True)
        for path in (stored, picture):
            require_writable(path)
        simulate(**options).save(stored)
        with opened(stored) as file:
            study = read_study(file)
        print(study)
        figure = canvas.new_figure(10, 3.8)
        figure.suptitle(study.title, parse_math=False)
        draw(study, figure)
        canvas.save(figure, picture)
    except (InputError, OSError) as error:
        parser.exit(2, f"error: {error}\n")
    return study
