"""Edge lists: a row for each link, with two routers, and perhaps its settings and a direction."""

import re
from dataclasses import replace

from nocsim.base.errors import InputError
from nocsim.files.text import TextFile, as_number, clipped
from nocsim.files.text_table import REMARK, Line, column_meaning, plain_name, read_table
from nocsim.io.graph.wiring import (
    Wire,
    Wiring,
    latency_cycles,
    number_of,
    require_no_gaps,
    require_two_routers,
)

# Column names, in lower case and without punctuation or spaces.
_NAMES = {
    "source": re.compile(r"(source|src|from|start)\w*|[aisu]"),
    "destination": re.compile(
        r"(dest|dst|target|router|node|switch|tile|end)\w*|to(router|node|switch|id)?|[^\W\dw]\d?"
    ),
    "latency": re.compile(r"(link)?(latency|delay)(in)?(cycles?)?|cycles"),
    "one_way": re.compile(r"(is)?(oneway|directed|unidirectional)"),
    "latency_ns": re.compile(r"(link)?(latency|delay)(in)?ns"),
    "flits_per_cycle": re.compile(r"(bandwidth|bw)?(in)?flits(per)?cycle"),
    "gbytes_per_s": re.compile(r"(bandwidth|bw)?(in)?gbytes(per)?s"),
}
_PHYSICAL = list(_NAMES)[4:]
_WITHOUT_UNIT = re.compile(r"(bandwidth|bw|weight|cost|capacity|length|distance|latency|delay)\w*")
_ANSWERS = {"yes": True, "true": True, 1: True, "no": False, "false": False, 0: False, "": None}


def read_edge_list(file: TextFile, one_way: bool = False) -> Wiring:
    """Read the links. `one_way` holds for the rows that do not say."""
    file = replace(file, text=file.text.replace(" {}", ""))  # NetworkX's edge without attributes
    table = read_table(file, _is_known, "a row of two router numbers for each link, as in 0,1")
    table.require_room(bytes_per_row=1500)
    columns = _meanings(table.header) if table.header else table.meanings(_NAMES, 3)
    wires, line_of = [], dict[tuple[int, int], int]()
    for line, wire in table.parsed(_wire, list(_NAMES), columns, required=2):
        wires.append(wire)
        if one_way if wire.one_way is None else wire.one_way:
            continue
        start, end = wire.routers
        if earlier := line_of.get((end, start)):
            raise InputError(
                f"line {line}: {start} to {end} is the way back of line {earlier}, but a row is a "
                f"link both ways; remove it, write {end} before {start} for a second link, or set "
                "one_way"
            )
        line_of[wire.routers] = line
    require_no_gaps("router", {router for wire in wires for router in wire.routers})
    return Wiring(wires)


def _is_known(name: str) -> bool:
    return bool(column_meaning(name, _NAMES) or _WITHOUT_UNIT.fullmatch(name))


def _meanings(header: Line) -> list[str | None]:
    """The routers are the two columns that are named as such, or else the only two left."""
    names = [plain_name(cell) for cell in header.cells]
    meanings = [column_meaning(name, _NAMES) for name in names]
    routers = [at for at, key in enumerate(meanings) if key in ("source", "destination")]
    if len(routers) < 2:
        routers += [at for at, x in enumerate(names) if not (_is_known(x) or REMARK.fullmatch(x))]
    if len(routers) != 2:
        raise InputError(
            f"line {header.number}: it is not clear which two columns are the routers; name them "
            "source and destination (a title starts with #, and does not start with such names)"
        )
    start, end = sorted(routers, key=lambda at: (meanings[at] != "source", at))
    meanings[start], meanings[end] = "source", "destination"
    return meanings


def _wire(source: str, destination: str, latency: str, one_way: str, *physical: str) -> Wire:
    start, end = number_of("router", source), number_of("router", destination)
    require_two_routers(start, end)
    cycles = latency_cycles(latency) if latency else None
    given = {key: _amount(key, x) for key, x in zip(_PHYSICAL, physical, strict=True) if x}
    return Wire((start, end), cycles, cycles, _yes_or_no(one_way), given)


def _amount(key: str, cell: str) -> float:
    if re.fullmatch(r"[1-9]\d{0,2},\d{3}", cell):
        raise InputError(f"{key} = {cell} may or may not be thousands; write it without a comma")
    if (amount := as_number(cell.replace(",", "."))) is None or amount <= 0:
        raise InputError(f"{key} = {clipped(cell)}, but it should be a number above 0")
    return amount


def _yes_or_no(cell: str) -> bool | None:
    number = as_number(cell) if cell else None
    if (answer := cell.lower() if number is None else number) not in _ANSWERS:
        raise InputError(f"one_way = {clipped(cell)}, but it should be yes or no")
    return _ANSWERS[answer]
