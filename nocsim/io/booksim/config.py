"""The settings of one config over BookSim's defaults, and a record of which were used."""

import re
import time
from collections.abc import Mapping, Sequence
from difflib import get_close_matches
from typing import TypeVar

from nocsim.base.errors import InputError
from nocsim.files.text import TextFile, as_number, clipped, located, opened, whole_number
from nocsim.io.booksim.keys import KEYS, Unsupported
from nocsim.io.booksim.syntax import Statement, is_list, items, statements, stretched

Choice = TypeVar("Choice")


class Config:
    """The settings of a BookSim config. Getters refuse a bad value by BookSim's name for it."""

    def __init__(self, file: TextFile, overrides: Sequence[str] = ()) -> None:
        """Each override is `key=value` or a further config, and they apply from left to right."""
        self.file = file
        self._given: dict[str, str] = {}
        self._used: set[str] = set()
        for statement in statements(file.text):
            self._assign(statement, f"line {statement.line}: ")
        for override in overrides:
            self._override(override)
        if not self._given:
            raise InputError("it has no settings; add some, such as topology = mesh;")

    def __contains__(self, key: str) -> bool:
        return key in self._given

    def assume(self, key: str, value: str) -> None:
        """Supply a key without which BookSim would not run, with a warning."""
        self._given[key] = value
        self.note(f"it sets no {key}, so {value} is used")

    def text(self, key: str) -> str:
        self._used.add(key)
        return self._given.get(key, KEYS[key].default or "")

    def integer(self, key: str, least: int, most: int) -> int:
        return whole_number(key, self.text(key), least, most)

    def flag(self, key: str) -> bool:
        return bool(self.integer(key, 0, 1))

    def real(self, key: str, least: float, most: float) -> float:
        if (number := as_number(self.text(key))) is None or not least <= number <= most:
            raise self.refusal(key, f"it should be a number from {least:g} to {most:g}")
        return number

    def subnets(self) -> int:
        keys = ("subnets", "physical_subnetworks", "network_count")
        return max(self.integer(key, 1, 64) for key in keys)

    def seed(self, key: str) -> int:
        if self.text(key).lower() == "time":
            return int(time.time()) % 2**31
        return self.integer(key, -(2**31), 2**32 - 1) % 2**31

    def choice(self, key: str, choices: Mapping[str, Choice]) -> Choice:
        if (name := self.text(key).lower().replace(" ", "")) not in choices:
            raise self.refusal(key, f"that is not supported; choose from {', '.join(choices)}")
        return choices[name]

    def by_class(self, key: str, classes: int) -> list[str]:
        """A value for each class of traffic. The last in a list serves the remaining classes."""
        values = items(self.text(key))
        if len(values) > classes:
            self.note(
                f"{self.quote(key)} has a value for each of {len(values)} classes, but "
                f"classes = {classes}; the rest are ignored, as in BookSim"
            )
        return stretched(values, classes)

    def quote(self, key: str) -> str:
        return f"{key} = {clipped(self.text(key)) or 'nothing'}"

    def refusal(self, key: str, complaint: str) -> InputError:
        return InputError(f"{self.quote(key)}, but {complaint}")

    def note(self, message: str) -> None:
        self.file.notes.append(message)

    def refuse_unsupported(self) -> None:
        for name in self._given:
            key = KEYS[name]
            if not isinstance(key, Unsupported) or self._is_default(name):
                continue
            if key.only_with is None or (
                key.only_with in self and not self._is_default(key.only_with)
            ):
                raise self.refusal(
                    name, f"nocsim does not support {key.feature}; set it to {key.default}"
                )

    def note_leftovers(self) -> None:
        """Once everything is mapped, name the keys that took no part, and lax numbers."""
        ignored = [k for k in self._given if k not in self._used and not self._is_default(k)]
        if ignored:
            self.note(f"ignored, since they cannot change the answer: {', '.join(ignored)}")
        whole = [
            f"{key} = {value}"
            for key, value in self._given.items()
            if "." in (KEYS[key].default or "") and re.fullmatch(r"-?\d+", value)
        ]
        if whole:
            self.note(f"{', '.join(whole)}: read as real, where BookSim wants a decimal point")

    def _override(self, text: str) -> None:
        if "=" in text:
            with located("an argument"):
                for statement in statements(text):
                    self._assign(statement, "")
        else:
            with opened(text) as file:
                for statement in statements(file.text):
                    self._assign(statement, f"line {statement.line}: ")

    def _assign(self, statement: Statement, place: str) -> None:
        _, key, value = statement
        if key not in KEYS:
            nearest = get_close_matches(key, KEYS, n=1)
            cure = f"did you mean {nearest[0]}?" if nearest else "remove it if it has no effect"
            raise InputError(
                f"{place}{clipped(key)} = {clipped(value)}, "
                f"but that is not a known BookSim key; {cure}"
            )
        if is_list(self._given.get(key, "")) and as_number(value) is not None:
            self.note(
                f"{place}{key} = {clipped(value)} is ignored, "
                "since an earlier list beats a later number, as in BookSim"
            )
        else:
            self._given[key] = value

    def _is_default(self, key: str) -> bool:
        if (default := KEYS[key].default) is None:
            return False
        return all(_meaning(item) == _meaning(default) for item in items(self._given[key]))


def _meaning(value: str) -> float | str:
    number = as_number(value)
    return value.lower() if number is None else number
