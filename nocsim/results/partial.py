"""Where interrupted work is saved, so that it replaces nothing better."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from itertools import chain, count
from pathlib import Path

import h5py

from nocsim.base.errors import InputError, warn
from nocsim.files import PathLike, require_writable
from nocsim.results.hdf5_files import created, opened

IsSuperseded = Callable[[h5py.File], bool]
"""Whether a stored file holds only an earlier stage of the work that is being saved."""


@contextmanager
def created_partial(path: PathLike, content: str, superseded: IsSuperseded) -> Iterator[h5py.File]:
    """As `created`, but under another name if the path holds anything else."""
    require_writable(path, content)
    names = chain([Path(path)], partial_names(path))
    place = next(x for x in names if not x.exists() or _may_replace(x, content, superseded))
    with created(place, content, like=place if place.exists() else path) as file:
        yield file
    if place != Path(path):
        warn(f"{path} is left as it was; the interrupted {content} is in {place}")


def partial_names(path: PathLike) -> Iterator[Path]:
    """For run.h5: run.partial.h5, run.partial-2.h5 and so on."""
    path = Path(path)
    for number in count(1):
        yield path.with_name(f"{path.stem}.partial{f'-{number}' * (number > 1)}{path.suffix}")


def _may_replace(path: Path, content: str, superseded: IsSuperseded) -> bool:
    with suppress(InputError):
        require_writable(path, content)
        with opened(path, as_input=False) as file:
            return bool(file.attrs["content"] == content and superseded(file))
    return False
