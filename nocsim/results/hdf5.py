"""The result file: plain HDF5, with a unit on every dataset."""

import io
import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import fields
from pathlib import Path
from typing import Any, get_type_hints

import h5py

from nocsim.errors import InputError
from nocsim.files import PathLike, write_whole
from nocsim.results.tables import Tables
from nocsim.scenario import Scenario
from nocsim.scheduling.rank import without_code
from nocsim.version import __version__

FORMAT_VERSION = 1
SIGNATURE = b"\x89HDF\r\n\x1a\n"
COMPRESS_FROM = 1024


def is_hdf5(path: PathLike) -> bool:
    """By its first bytes, so that a truncated file is still taken for what it was."""
    try:
        with Path(path).open("rb") as file:
            return file.read(len(SIGNATURE)) == SIGNATURE
    except OSError:
        return False


def write(path: PathLike, scenario: Scenario, summary: Mapping[str, Any], tables: Tables) -> None:
    # HDF5 does not recover from a failed write, so it writes to memory and Python to the disk.
    image = io.BytesIO()
    with h5py.File(image, "w") as file:
        file.attrs["format_version"] = FORMAT_VERSION
        file.attrs["nocsim_version"] = __version__
        file.attrs["scenario"] = json.dumps(scenario.to_dict())
        file.attrs["summary"] = json.dumps(summary, allow_nan=False)
        for name, values, attributes in tables.columns():
            packing = {"compression": 1, "shuffle": True} if values.size >= COMPRESS_FROM else {}
            file.create_dataset(name, data=values, **packing).attrs.update(attributes)
        names = file.create_dataset("classes/name", data=list(scenario.class_names))
        names.attrs.update(unit="text", description="the name of each class")
    write_whole(path, image.getbuffer())


@contextmanager
def _opened(path: PathLike) -> Iterator[h5py.File]:
    if not is_hdf5(path):
        problem = "is not an HDF5 file" if Path(path).exists() else "does not exist"
        raise InputError(f"{path} {problem}; name a result that nocsim run -o wrote")
    try:
        with h5py.File(path, "r", locking=False) as file:
            if "format_version" not in file.attrs:
                raise InputError("it is HDF5, but not a result of nocsim")
            if (version := file.attrs["format_version"]) > FORMAT_VERSION:
                raise InputError(
                    f"it has format version {version}, but nocsim {__version__} reads up to "
                    f"{FORMAT_VERSION}; upgrade nocsim"
                )
            yield file
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    except (OSError, KeyError, ValueError, TypeError, RuntimeError) as error:
        cause = " ".join(str(error).split())
        raise InputError(f"{path} is damaged or cut short ({cause}); run it again") from None


def read(path: PathLike) -> tuple[Scenario, dict[str, Any], Tables]:
    with _opened(path) as file:
        tables = {
            group: table(**{each.name: file[group][each.name][()] for each in fields(table)})
            for group, table in get_type_hints(Tables).items()
        }
        scenario = Scenario.from_dict(without_code(json.loads(file.attrs["scenario"])))
        return scenario, dict(json.loads(file.attrs["summary"])), Tables(**tables)
