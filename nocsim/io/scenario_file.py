"""A scenario from a file of any format."""

import os
from collections.abc import Callable, Collection, Iterable, Sequence
from typing import NamedTuple

from nocsim.base.errors import InputError
from nocsim.base.limits import MAX_SETTINGS_CHARACTERS
from nocsim.base.model import suggestion
from nocsim.files.inputs import PathLike
from nocsim.files.text import TextFile, opened, require_size
from nocsim.io.astra_sim import is_workload, looks_like_astra_sim, read_astra_sim
from nocsim.io.booksim import read_booksim
from nocsim.io.dropping import keys_to_drop, require_no_drop
from nocsim.io.graph.anynet import looks_like_anynet
from nocsim.io.graph.dot import looks_like_dot, read_dot
from nocsim.io.graph.graphml import looks_like_graphml, read_graphml
from nocsim.io.graph.scenario import graph_scenario
from nocsim.io.noxim_config import looks_like_noxim_config, read_noxim_config
from nocsim.io.ns3 import looks_like_ns3, read_ns3
from nocsim.io.rapidchiplet import looks_like_design, read_design
from nocsim.io.toml import looks_like_toml, read_toml
from nocsim.scenario import Scenario
from nocsim.topology.labelled_graph import LabelledGraph


class Format(NamedTuple):
    declared: Callable[[TextFile], bool]
    """Whether a file says that it is of this format: by its suffix, or a key that only it has."""
    read: Callable[[TextFile, Sequence[str]], Scenario]
    """It gets the further arguments: more files of the same tool, or that tool's `key=value`."""
    read_without: Callable[[TextFile, Sequence[str], Collection[str]], Scenario] | None = None
    """Like `read`, with the keys to drop, if the format refuses keys that it does not know."""


def _toml(file: TextFile, further: Sequence[str]) -> Scenario:
    require_no_overrides(further)
    return read_toml(file)


def _graph(read: Callable[[TextFile], LabelledGraph]) -> Callable[..., Scenario]:
    def read_as_scenario(file: TextFile, further: Sequence[str]) -> Scenario:
        require_no_overrides(further)
        return graph_scenario(file, read(file))

    return read_as_scenario


def _booksim(file: TextFile, further: Sequence[str], drop: Collection[str] = ()) -> Scenario:
    require_size(file, MAX_SETTINGS_CHARACTERS, "a BookSim config, which it is taken for")
    if "=" not in file.text and looks_like_anynet(file):
        raise InputError(
            "it is a network, not a scenario; name it as network_file in a BookSim config, "
            "or as topology.file in a TOML scenario"
        )
    return read_booksim(file, further, drop)


FORMATS = {
    "toml": Format(lambda x: x.path.suffix.lower() == ".toml" or looks_like_toml(x), _toml),
    "graphml": Format(looks_like_graphml, _graph(read_graphml)),
    "dot": Format(looks_like_dot, _graph(read_dot)),
    "rapidchiplet": Format(looks_like_design, read_design, read_design),
    "astra-sim": Format(looks_like_astra_sim, read_astra_sim),
    "noxim": Format(looks_like_noxim_config, read_noxim_config),
    "ns3": Format(looks_like_ns3, read_ns3),
    "booksim": Format(lambda _: True, _booksim, _booksim),
}
"""By name, in the order in which they are asked. BookSim's configs have no mark of their own."""


def read_scenario(
    path: PathLike, *overrides: str, format: str | None = None, drop: str | Iterable[str] = ()
) -> Scenario:
    """Read a TOML scenario or another tool's configuration. An InputError names the file.

    `overrides` are further files of that tool, or its own keys as `"key=value"`. `format` is
    needed only for a [file that does not say what it is](formats.md). `drop` names keys to
    leave out of a BookSim config or a RapidChiplet design, as a list or as `"a,b"`.
    """
    if format is not None and format not in FORMATS:
        raise InputError(f"format = {format!r} is not known; {suggestion(format, FORMATS)}")
    if is_workload(path):  # which is no text, and may come first
        if not overrides:
            raise InputError(
                f"{path}: it is a Chakra trace, which has no network; name ASTRA-sim's "
                'NETWORK.yml and SYSTEM.json too, or make it the file of traffic of kind = "trace"'
            )
        path, overrides = overrides[0], (os.fspath(path), *overrides[1:])
    with opened(path) as file:
        format = format or next(name for name, each in FORMATS.items() if each.declared(file))
        if (keys := keys_to_drop(drop)) and (read := FORMATS[format].read_without):
            return read(file, overrides, keys)
        require_no_drop(keys)
        return FORMATS[format].read(file, overrides)


def require_no_overrides(overrides: Sequence[str]) -> None:
    if overrides:
        raise InputError(
            f"{overrides[0]} would override a BookSim config, but this is not one; "
            "use --set KEY=VALUE, or with_settings"
        )
