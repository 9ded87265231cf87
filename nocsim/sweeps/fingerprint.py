"""A name for a scenario that changes with anything that could change its result."""

import hashlib
from collections.abc import Iterator
from contextlib import suppress
from glob import escape
from pathlib import Path

from nocsim.engine.build import build
from nocsim.model import Model
from nocsim.scenario import Scenario
from nocsim.users_code import contents


def fingerprint(scenario: Scenario) -> str:
    """Of its settings, this build of nocsim, its traces, and the user's own code."""
    digest = hashlib.sha256((build() + scenario.as_json()).encode())
    for part in _users_code(scenario):
        digest.update(part)
    return digest.hexdigest()[:32]


def _users_code(model: Model) -> Iterator[bytes]:
    for kind in type(model).__mro__:
        if issubclass(kind, Model) and not kind.__module__.startswith("nocsim."):
            for name, member in vars(kind).items():
                if not name.startswith(("_abc", "__", "model_")):
                    yield contents(member)
    for key, value in vars(model).items():
        if key == "rank" and isinstance(value, str):
            with suppress(OSError):
                yield Path(value.rpartition(":")[0]).read_bytes()
        elif key == "file" and isinstance(value, str):
            yield from _stamps(Path(value))
        elif callable(value):
            yield contents(value)
        for each in value if isinstance(value, tuple) else (value,):
            if isinstance(each, Model):
                yield from _users_code(each)


def _stamps(trace: Path) -> Iterator[bytes]:
    """A trace may be one file, a prefix or a folder."""
    named = trace.parent.glob(escape(trace.name.partition(".")[0]) + "*")
    for file in sorted(trace.iterdir() if trace.is_dir() else named):
        if file == trace or ".et" in file.suffixes:
            yield f"{file.name} {file.stat().st_size} {file.stat().st_mtime_ns}".encode()
