"""The settings of one config over BookSim's defaults, and a record of which were used."""

import re
import time
from collections.abc import Collection, Mapping, Sequence
from copy import copy
from typing import NamedTuple, Self, TypeVar

from nocsim.base.errors import InputError
from nocsim.base.limits import MAX_CLASSES, MAX_SETTINGS_CHARACTERS
from nocsim.files.text import (
    TextFile,
    as_number,
    clipped,
    located,
    opened,
    require_size,
    whole_number,
)
from nocsim.io.booksim.forks import require_known
from nocsim.io.booksim.keys import BY_CLASS, KEYS, Unsupported
from nocsim.io.booksim.syntax import is_list, items, statements
from nocsim.io.dropping import note_dropped

Choice = TypeVar("Choice")


class Setting(NamedTuple):
    place: str
    """Where it is written, such as "line 3"."""
    key: str
    value: str


def settings_in(file: TextFile) -> list[Setting]:
    require_size(file, MAX_SETTINGS_CHARACTERS, "a BookSim config")
    return [Setting(f"line {line}", key, value) for line, key, value in statements(file.text)]


def overriding(overrides: Sequence[str]) -> list[Setting]:
    """The settings of further arguments, each `key=value` or another config."""
    found = []
    for override in overrides:
        if "=" in override:
            with located("an argument"):
                found += [Setting("an argument", *each[1:]) for each in statements(override)]
        else:
            with opened(override) as file:
                found += [x._replace(place=f"{override}, {x.place}") for x in settings_in(file)]
    return found


class Config:
    """The settings of a BookSim config. Getters refuse a bad value by BookSim's name for it."""

    place: int | None = None
    """The class of traffic whose values it gives, where a key has one for each."""

    def __init__(
        self, file: TextFile, settings: Sequence[Setting], drop: Collection[str] = ()
    ) -> None:
        """Later settings beat earlier ones. The keys in `drop` count as not given."""
        if not settings:
            raise InputError("it has no settings; add some, such as topology = mesh;")
        self.file = file
        self._given: dict[str, str] = {}
        self._used: set[str] = set()
        note_dropped(file, drop, {each.key for each in settings})
        kept = [each for each in settings if each.key not in drop]
        require_known({each.key: each.place for each in kept})
        for each in kept:
            self._assign(*each)
        self.classes = self.integer("classes", 1, MAX_CLASSES)

    def of_class(self, place: int) -> Self:
        own = copy(self)
        own.place = place
        return own

    def __contains__(self, key: str) -> bool:
        return key in self._given

    def assume(self, key: str, value: str) -> None:
        """Supply a key without which BookSim would not run, with a warning."""
        self._given[key] = value
        self.note(f"it sets no {key}, so {value} is used")

    def text(self, key: str) -> str:
        self._used.add(key)
        text = self._given.get(key, KEYS[key].default or "")
        if self.place is None or key not in BY_CLASS:
            return text
        if len(values := items(text)) > self.classes:
            self.note(
                f"{key} = {clipped(text)} has a value for each of {len(values)} classes, but "
                f"classes = {self.classes}; the rest are ignored, as in BookSim"
            )
        return values[min(self.place, len(values) - 1)]  # the last serves the remaining classes

    def integer(self, key: str, least: int, most: int) -> int:
        return whole_number(key, self.text(key), least, most)

    def flag(self, key: str) -> bool:
        return bool(self.integer(key, 0, 1))

    def real(self, key: str, least: float, most: float, unit: str = "") -> float:
        if (number := as_number(self.text(key))) is None or not least <= number <= most:
            raise self.refusal(key, f"it should be a number from {least:g} to {most:g}{unit}")
        return number

    def subnets(self) -> int:
        keys = ("subnets", "physical_subnetworks", "network_count")
        return max(self.integer(key, 1, 64) for key in keys)

    def seed(self, key: str) -> int:
        if self.text(key).lower() == "time":
            return int(time.time()) % 2**31
        return self.integer(key, -(2**31), 2**32 - 1) % 2**31

    def choice(self, key: str, choices: Mapping[str, Choice]) -> Choice:
        return choices[self._one_of(choices, key, self.text(key).replace(" ", ""))]

    def call(self, key: str, names: Collection[str]) -> tuple[str, list[str]]:
        """The name in a value such as `name({a,b})`, and its arguments."""
        name, _, rest = self.text(key).lower().partition("(")
        arguments = rest.removesuffix(")").strip()
        return self._one_of(names, key, name.strip()), items(arguments) if arguments else []

    def quote(self, key: str) -> str:
        return f"{key} = {clipped(self.text(key)) or 'nothing'}"

    def refusal(self, key: str, complaint: str) -> InputError:
        return InputError(f"{self.quote(key)}, but {complaint}")

    def note(self, message: str) -> None:
        self.file.notes.append(message)

    def refuse_unsupported(self) -> None:
        for name in filter(self._is_set, self._given):
            if isinstance(key := KEYS[name], Unsupported) and self._is_set(key.only_with or name):
                complaint = f"nocsim does not support {key.feature}; set it to {key.default}"
                raise self.refusal(name, complaint)

    def note_leftovers(self) -> None:
        """Once everything is mapped, name the keys that took no part, and lax numbers."""
        ignored = [k for k in self._given if k not in self._used and self._is_set(k)]
        if ignored:
            self.note(f"ignored, since they cannot change the answer: {', '.join(ignored)}")
        whole = [
            f"{key} = {value}"
            for key, value in self._given.items()
            if "." in (KEYS[key].default or "") and re.fullmatch(r"-?\d+", value)
        ]
        if whole:
            self.note(f"{', '.join(whole)}: read as real, where BookSim wants a decimal point")

    def _one_of(self, names: Collection[str], key: str, name: str) -> str:
        if name.lower() not in names:
            raise self.refusal(key, f"that is not supported; choose from {', '.join(names)}")
        return name.lower()

    def _assign(self, place: str, key: str, value: str) -> None:
        if is_list(self._given.get(key, "")) and as_number(value) is not None:
            self.note(
                f"{place}: {key} = {clipped(value)} is ignored, "
                "since an earlier list beats a later number, as in BookSim"
            )
        else:
            self._given[key] = value

    def _is_set(self, key: str) -> bool:
        """Whether a key is given, and says more than its default."""
        given, default = self._given.get(key), KEYS[key].default
        if given is None or default is None:
            return given is not None
        return any(_meaning(item) != _meaning(default) for item in items(given))


def _meaning(value: str) -> float | str:
    number = as_number(value)
    return value.lower() if number is None else number
