"""A scenario from a file of either format."""

from collections.abc import Sequence

from nocsim.base.errors import InputError
from nocsim.files.inputs import PathLike
from nocsim.files.text import opened
from nocsim.io.booksim import read_booksim
from nocsim.io.graph.anynet import looks_like_anynet
from nocsim.io.toml import looks_like_toml, read_toml
from nocsim.scenario import Scenario


def read_scenario(path: PathLike, *overrides: str) -> Scenario:
    """Read a TOML scenario or a BookSim config, or raise an InputError that names the file.

    A BookSim config takes overrides as BookSim does: `"key=value"`, or further configs' paths.
    """
    with opened(path) as file:
        if file.path.suffix.lower() == ".toml" or looks_like_toml(file):
            require_no_overrides(overrides)
            return read_toml(file)
        if "=" not in file.text and looks_like_anynet(file):
            raise InputError(
                "it is a network, not a scenario; name it as network_file in a BookSim config, "
                "or as topology.file in a TOML scenario"
            )
        return read_booksim(file, overrides)


def require_no_overrides(overrides: Sequence[str]) -> None:
    if overrides:
        raise InputError(
            f"{overrides[0]} would override a BookSim config, but this is not one; "
            "use --set KEY=VALUE, or with_settings"
        )
