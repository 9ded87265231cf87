"""Statements (`key = value;`), lists (`{a,{b,c}}`) and calls (`name({a,b})`)."""

import re
from collections.abc import Iterator
from itertools import pairwise

from nocsim.base.errors import InputError
from nocsim.files.text import clipped

_BETWEEN_STATEMENTS = re.compile(
    r"(?: [\s;]+ | (?://|\#).* | /\*[\s\S]*?\*/ | \[[ \t]*config[ \t]*\] )*+",
    re.VERBOSE | re.IGNORECASE,
)
_STATEMENT = re.compile(
    r"""
    (?P<key> \w++ ) \s*+ = (?: \s*+ | [ \t]*+ )
    (?P<value> "[^"\n]*" | '[^'\n]*'
             | [^\s;=\#]+ (?=;)     # in one word up to a semicolon, // is part of a path
             | (?: [^;=\#\n/] | /(?![/*]) )*+ )
    [ \t]*+ (?= [;\#\n] | // | /\* | \Z )
    """,
    re.VERBOSE,
)


def statements(text: str) -> Iterator[tuple[int, str, str]]:
    """Each line, key and value, also in forks' dialects: [config], quotes, # and no semicolons."""
    line, start, end = 1, 0, 0
    while gap := _BETWEEN_STATEMENTS.match(text, end):
        line, start = line + text.count("\n", start, gap.end()), gap.end()
        if start == len(text):
            return
        if not (statement := _STATEMENT.match(text, start)):
            rest = clipped(text[start:].partition("\n")[0])
            raise InputError(
                f"line {line}: '{rest}' is not understood; "
                "write each setting as key = value; and start a comment with //"
            )
        key, value = statement["key"].lower(), statement["value"].strip().strip("\"'")
        if any(value.count(left) != value.count(right) for left, right in ("{}", "()")):
            raise InputError(
                f"line {line}: {key} = {clipped(value)}, but its brackets do not match; close them"
            )
        yield line, key, value
        end = statement.end()


def is_list(value: str) -> bool:
    return value.startswith("{") and value.endswith("}")


def items(value: str) -> list[str]:
    """The outermost items of a list. Any other value is a list of itself."""
    if not is_list(value):
        return [value]
    commas, depth = [0], 0
    for place, character in enumerate(value[1:-1], 1):
        depth += (character in "{(") - (character in "})")
        if character == "," and not depth:
            commas.append(place)
    found = (value[start + 1 : stop].strip() for start, stop in pairwise([*commas, -1]))
    return [item for item in found if item] or [""]


def stretched(values: list[str], length: int) -> list[str]:
    """Cut a list to length, or repeat its last item."""
    return (values + values[-1:] * length)[:length]
