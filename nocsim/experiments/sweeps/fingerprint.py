"""A name for a scenario that changes with anything that could change its result."""

import hashlib
from collections.abc import Iterator
from contextlib import suppress
from glob import escape
from pathlib import Path

from nocsim.engine.control.build import build
from nocsim.hooks.loading import python_files
from nocsim.hooks.users_code import code_digest, models_in, users_code
from nocsim.scenario import Scenario


def fingerprint(scenario: Scenario) -> str:
    """A hash of a scenario's settings, its traces, the user's code and this build of nocsim."""
    digest = hashlib.sha256((build() + scenario.as_json()).encode())
    digest.update(code_digest(users_code(scenario)).encode())
    for part in _files(scenario):
        digest.update(part)
    return digest.hexdigest()[:32]


def _files(scenario: Scenario) -> Iterator[bytes]:
    for path in python_files(scenario):
        with suppress(OSError):
            yield Path(path).read_bytes()
    for model in models_in(scenario):
        if isinstance(file := getattr(model, "file", None), str):
            yield from _stamps(Path(file))


def _stamps(trace: Path) -> Iterator[bytes]:
    """A trace may be one file, a prefix or a folder."""
    named = trace.parent.glob(escape(trace.name.partition(".")[0]) + "*")
    for file in sorted(trace.iterdir() if trace.is_dir() else named):
        if file == trace or ".et" in file.suffixes:
            yield f"{file.name} {file.stat().st_size} {file.stat().st_mtime_ns}".encode()
