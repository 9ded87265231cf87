"""The cells of a traffic matrix: the names of columns, the labels of nodes, and loads."""

import re
from math import inf

from nocsim.base.errors import InputError
from nocsim.files.text import clipped, whole_number
from nocsim.workload.pairs import MOST_LOAD

NAMES = {
    "source": re.compile(r"(source|src|from|sender|tx)(node)?(id)?"),
    "destination": re.compile(r"(destination|dest|dst|to|target|receiver|rx)(node)?(id)?"),
    "load": re.compile(r"(load|rate)(in)?(flits(per)?cycle)?|flits(per)?cycle"),
}
LABEL = re.compile(r"([^\d.,+-]*+)([0-9]{1,10})(\.0+)?")
"""A node's number, perhaps after a word."""
NO_LOAD = ("", "-")


class Nodes:
    """The node of each label, such as 3 or "tile 3". All of a file's labels have the same word."""

    def __init__(self) -> None:
        self.example = self.word = ""

    def node(self, key: str, cell: str) -> int:
        if "\ufffd" in cell:
            raise InputError(f"{key} has letters in an unknown encoding; save the file as UTF-8")
        label = LABEL.fullmatch(cell)
        node = whole_number(key, cell[len(label[1]) :] if label else cell, 0, 2**31 - 1)
        word = label[1].strip().lower() if label else ""
        if not self.example:
            self.example, self.word = cell, word
        if word != self.word:
            raise InputError(
                f"nothing says which nodes '{clipped(self.example)}' and '{clipped(cell)}' are; "
                "write each node's number instead"
            )
        return node


def read_load(cell: str) -> float:
    if cell in NO_LOAD:
        return 0
    try:
        load = float(cell.replace(",", ".").removesuffix("%"))
    except ValueError:
        load = inf
    if not 0 <= load <= MOST_LOAD:
        raise InputError(f"load = {clipped(cell)}, but it should be flits per cycle, 0 or more")
    return load / 100 if cell[-1] == "%" else load
