"""A scenario from a file of any format."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from nocsim.base.errors import InputError
from nocsim.base.model import suggestion
from nocsim.files.inputs import PathLike
from nocsim.files.text import TextFile, opened
from nocsim.io.booksim import read_booksim
from nocsim.io.graph.anynet import looks_like_anynet
from nocsim.io.toml import looks_like_toml, read_toml
from nocsim.scenario import Scenario


class Format(NamedTuple):
    declared: Callable[[TextFile], bool]
    """Whether a file says that it is of this format: by its suffix, or a key that only it has."""
    read: Callable[[TextFile, Sequence[str]], Scenario]
    """It gets the further arguments: more files of the same tool, or that tool's `key=value`."""


def _toml(file: TextFile, further: Sequence[str]) -> Scenario:
    require_no_overrides(further)
    return read_toml(file)


def _booksim(file: TextFile, further: Sequence[str]) -> Scenario:
    if "=" not in file.text and looks_like_anynet(file):
        raise InputError(
            "it is a network, not a scenario; name it as network_file in a BookSim config, "
            "or as topology.file in a TOML scenario"
        )
    return read_booksim(file, further)


FORMATS = {
    "toml": Format(lambda x: x.path.suffix.lower() == ".toml" or looks_like_toml(x), _toml),
    "booksim": Format(lambda _: True, _booksim),
}
"""By name, in the order in which they are asked. BookSim's configs have no mark of their own."""


def read_scenario(path: PathLike, *overrides: str, format: str | None = None) -> Scenario:
    """Read a TOML scenario or another tool's configuration. An InputError names the file.

    `overrides` are further files of that tool, or its own keys as `"key=value"`. `format` is
    needed only for a [file that does not say what it is](formats.md).
    """
    if format is not None and format not in FORMATS:
        raise InputError(f"format = {format!r} is not known; {suggestion(format, FORMATS)}")
    with opened(path) as file:
        format = format or next(name for name, each in FORMATS.items() if each.declared(file))
        return FORMATS[format].read(file, overrides)


def require_no_overrides(overrides: Sequence[str]) -> None:
    if overrides:
        raise InputError(
            f"{overrides[0]} would override a BookSim config, but this is not one; "
            "use --set KEY=VALUE, or with_settings"
        )
