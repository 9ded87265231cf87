"""The command line that the scripts of studies share."""

from __future__ import annotations

import argparse
import inspect
import sys
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from nocsim.base.errors import InputError
from nocsim.base.signals import sigterm_as_ctrl_c
from nocsim.engine.control.progress import Terminal
from nocsim.experiments.study import Study, read_study, studies_begun, write_study
from nocsim.files import note_input, require_outputs
from nocsim.files.inputs import reserved
from nocsim.results.hdf5_files import created, opened, partial_names

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def run_study(
    simulate: Callable[..., Study],
    draw: Callable[[Study, Figure], object],
    arguments: Sequence[str] | None = None,
    **files: str,
) -> Study:
    """Run a study as the script NAME.py: write NAME.h5, draw NAME.png from it, and print it.

    `simulate(quick)` returns the study, and `draw(study, figure)` fills a Matplotlib figure.
    Each of `files` is the help for a further flag, whose path or None `simulate` gets by name.
    Ctrl-C or SIGTERM ends the script, with the rows so far in NAME.partial.h5.
    """
    from nocsim.ui.plots import canvas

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
        for path in filter(None, (inspect.getfile(simulate), *map(options.get, files))):
            note_input(path)
        require_outputs(stored, picture, content="study")
        _simulate_and_save(partial(simulate, **options), stored, picture)
        with opened(stored, as_input=False) as file:
            study = read_study(file)
        print(study)
        figure = canvas.new_figure(10, 3.8)
        figure.suptitle(study.title, parse_math=False)
        draw(study, figure)
        canvas.save(figure, picture)
    except (InputError, OSError) as error:
        parser.exit(2, f"error: {error}\n")
    except KeyboardInterrupt:
        parser.exit(130)
    return study


def _simulate_and_save(simulate: Callable[[], Study], stored: Path, picture: Path) -> None:
    """Simulate and save. Ctrl-C raises, as a run that was cut short would give a wrong row."""
    with sigterm_as_ctrl_c(), Terminal.raising(), studies_begun() as begun:
        try:
            with reserved(stored, picture):
                study = simulate()
        except KeyboardInterrupt:
            for each in begun:
                _save_partial(each, stored)
            raise
        with Terminal(visible=False):  # a signal waits until the study is safe
            study.save(stored)


def _save_partial(study: Study, stored: Path) -> None:
    if study.tables:
        study.title += " (interrupted)"
        place = next(name for name in partial_names(stored) if not name.exists())
        with created(place, "study", like=stored) as file:
            write_study(file, study)
        print(f"warning: the study was interrupted; its rows are in {place}", file=sys.stderr)
