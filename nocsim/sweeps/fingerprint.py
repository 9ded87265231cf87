"""A name for a scenario that changes with anything that could change its result."""

import hashlib
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from nocsim.engine.build import build
from nocsim.model import Model
from nocsim.scenario import Scenario
from nocsim.users_code import contents


def fingerprint(scenario: Scenario) -> str:
    """Of its settings, this build of nocsim, and the user's own rank functions and classes."""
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
        elif callable(value):
            yield contents(value)
        for each in value if isinstance(value, tuple) else (value,):
            if isinstance(each, Model):
                yield from _users_code(each)
