"""A design's JSON files, with a record of the keys in them that take no part."""

import re
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from typing import Any

from nocsim.base.errors import InputError
from nocsim.base.limits import MAX_SETTINGS_CHARACTERS
from nocsim.files.documents import parse_json
from nocsim.files.text import TextFile, located, opened, require_size
from nocsim.io.document import Document
from nocsim.io.named_file import named_file

_NAMES_A_PLACEMENT = re.compile(r'\s*\{.*"placement"\s*:\s*"', re.DOTALL | re.IGNORECASE)


def looks_like_design(file: TextFile) -> bool:
    return bool(_NAMES_A_PLACEMENT.match(file.text[:8192]))


class Design:
    """The file that names the others."""

    def __init__(self, file: TextFile, drop: Collection[str]) -> None:
        require_size(file, MAX_SETTINGS_CHARACTERS, "a design's own file")
        self.file, self.drop = file, drop
        self.unused: dict[str, None] = {}
        names = as_table(parse_json(file.text))
        self._names = Document({key: "none" if x is None else x for key, x in names.items()})
        self.parts = [key.lower() for key in self._names.unused]

    def has(self, part: str) -> bool:
        return part not in self.drop and self._names.text(part, "none").lower() not in ("none", "")

    @contextmanager
    def part(self, part: str) -> Iterator[Any]:
        """The content of one of the files. Errors in the block start with its name."""
        if part in self.drop:
            raise InputError(f"--drop names {part}, but a design needs that; take it out")
        with opened(named_file(self._names, part, self.file)) as file:
            yield parse_json(file.text)

    @contextmanager
    def table(self, value: object, place: str) -> Iterator[Document]:
        """A JSON object, whose keys are listed if the block does not ask for them."""
        with located(place):
            yield (table := Document(value))
        self.unused |= dict.fromkeys(table.unused)

    def note(self, message: str) -> None:
        self.file.notes.append(message)

    def note_leftovers(self) -> None:
        own = [key for key in self._names.unused if self.has(key.lower())]
        self.file.notes.extend(Document(dict.fromkeys([*own, *self.unused])).leftovers())


def as_list(value: object) -> list[Any]:
    if not isinstance(value, list):
        raise InputError("it should be a list; check the file")
    return value


def as_table(value: object) -> dict[str, Any]:
    """A JSON object whose keys are names or tuples, rather than settings."""
    if not isinstance(value, dict):
        raise InputError("it should be a table of keys and values; check the file")
    return value
