"""From the command line's words to a scenario."""

import tomllib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from nocsim.errors import InputError
from nocsim.files import require_writable
from nocsim.formats import example, read_scenario
from nocsim.formats.booksim.keys import KEYS, Mapped
from nocsim.formats.examples import example_files
from nocsim.model import suggestion
from nocsim.results import load
from nocsim.results.hdf5_files import is_hdf5
from nocsim.scenario import Scenario


@contextmanager
def blamed_on(culprit: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"{culprit}: {error}") from None


def find_scenario(name: str) -> Scenario:
    """A TOML file, a BookSim config, a result file or the name of an example."""
    if is_hdf5(name):
        return load(name).scenario
    if name.isidentifier() and not Path(name).is_file():
        if name not in example_files():
            hint = suggestion(name, example_files())
            raise InputError(f"{name} is neither a file nor an example; {hint}")
        return example(name)
    return read_scenario(name)


def parse_value(text: str) -> Any:
    """As TOML would read it, except that a word needs no quotes."""
    try:
        return tomllib.loads(f"value = {text}")["value"]
    except (ValueError, RecursionError):
        return text.strip()


def parse_settings(settings: Sequence[str]) -> dict[str, Any]:
    parsed = {}
    for setting in settings:
        key, equals, value = setting.partition("=")
        if not equals or not key.strip():
            raise InputError(f"--set {setting}: write key=value, as in --set router.vcs=2")
        if (
            isinstance(mapped := KEYS.get(key.strip()), Mapped)
            and key.strip() not in Scenario.model_fields
        ):
            raise InputError(f"--set {setting}: that is BookSim's key; here it is {mapped.target}")
        parsed[key.strip()] = parse_value(value)
    return parsed


def require_output(output: Path, source: str | Path) -> None:
    require_writable(output)
    if output.exists() and Path(source).exists() and output.samefile(source):
        raise InputError(f"-o {output} would overwrite the input; name another file")
