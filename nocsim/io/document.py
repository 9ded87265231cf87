"""Another tool's settings, with a record of which were used, so that none is dropped in silence."""

from collections.abc import Mapping, Sequence
from typing import Any, TypeVar

from nocsim.base.errors import InputError
from nocsim.files.text import as_number, clipped, whole_number

Choice = TypeVar("Choice")


class Document:
    """A table of settings. Getters refuse a bad value by the tool's own name for it.

    Keys and choices match in any letter case. A getter with no default needs its key.
    """

    def __init__(self, settings: object) -> None:
        if not isinstance(settings, Mapping):
            raise InputError("it should be a table of keys and values; check the file")
        self._values: dict[str, Any] = {}
        self._unused: dict[str, str] = {}
        for key, value in settings.items():
            self.set(str(key), value)

    def set(self, key: str, value: Any) -> None:
        self._values[key.lower()], self._unused[key.lower()] = value, key

    def override(self, settings: Sequence[str]) -> None:
        """Apply arguments of the form `key=value`."""
        for setting in settings:
            key, equals, value = setting.partition("=")
            if not equals:
                raise InputError(f"the argument {clipped(setting)} should be key=value")
            self.set(key.strip(), value.strip())

    def __contains__(self, key: str) -> bool:
        return key.lower() in self._values

    def value(self, key: str, default: Any = None) -> Any:
        self._unused.pop(key.lower(), None)
        if (value := self._values.get(key.lower(), default)) is None:
            raise InputError(f"{key} is missing; add it")
        return value

    def text(self, key: str, default: object = None) -> str:
        return str(self.value(key, default)).strip()

    def integer(self, key: str, least: int, most: int, default: int | None = None) -> int:
        return whole_number(key, self.text(key, default), least, most)

    def real(self, key: str, least: float, most: float, default: float | None = None) -> float:
        if (number := as_number(self.text(key, default))) is None or not least <= number <= most:
            raise self.refusal(key, f"it should be a number from {least:g} to {most:g}")
        return number

    def choice(self, key: str, choices: Mapping[str, Choice], default: str | None = None) -> Choice:
        by_name = {name.lower(): meaning for name, meaning in choices.items()}
        if (name := self.text(key, default).lower()) not in by_name:
            raise self.refusal(key, f"that is not supported; choose from {', '.join(choices)}")
        return by_name[name]

    def refusal(self, key: str, complaint: str) -> InputError:
        return InputError(f"{key} = {clipped(self.text(key, '')) or 'nothing'}, but {complaint}")

    @property
    def unused(self) -> list[str]:
        """The keys that no getter has asked for."""
        return list(self._unused.values())

    def leftovers(self) -> list[str]:
        """A note that lists the keys that no getter asked for, if there are any."""
        keys = ", ".join(map(clipped, self._unused.values()))
        return [f"left out, as they have no counterpart here: {keys}"] if keys else []
