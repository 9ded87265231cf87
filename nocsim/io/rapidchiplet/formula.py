"""A packaging's `link_latency`, such as "lambda x : 0.25 * x", worked out without running it."""

import ast
import math
import operator
from collections.abc import Callable
from typing import Any

from nocsim.base.errors import InputError
from nocsim.files.text import clipped

MOST_CHARACTERS = 256

_OPERATORS: dict[type[ast.AST], Callable[..., Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
    ast.Pow: math.pow,
    ast.USub: operator.neg,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
}
_FUNCTIONS: dict[str, Callable[..., Any]] = {
    **{each.__name__: each for each in (abs, float, int, max, min, round)},
    **{f"math.{x}": getattr(math, x) for x in ("ceil", "exp", "floor", "log", "log2", "sqrt")},
}


def cycles_by_length(text: str) -> Callable[[float], int]:
    def refusal(complaint: str) -> InputError:
        return InputError(f"link_latency = {clipped(text)}, but {complaint}")

    try:
        tree = ast.parse(text, mode="eval").body if len(text) <= MOST_CHARACTERS else None
    except (SyntaxError, ValueError):
        tree = None
    if not isinstance(tree, ast.Lambda) or len(tree.args.args) != 1:
        raise refusal(f"it should be like lambda x : 0.25 * x, in {MOST_CHARACTERS} characters")
    body, variable = tree.body, tree.args.args[0].arg

    def of(length: float) -> int:
        try:
            return math.ceil(_value(body, variable, length))
        except KeyError:
            raise refusal(
                f"nocsim runs no code from a design; use arithmetic, if, {', '.join(_FUNCTIONS)}"
            ) from None
        except (ArithmeticError, TypeError, ValueError) as error:
            raise refusal(f"it fails at a length of {length:g} mm ({error})") from None

    return of


def _value(part: ast.expr, variable: str, length: float) -> float:
    def value(inner: ast.expr) -> float:
        return _value(inner, variable, length)

    match part:
        case ast.Constant(int() | float() as number):
            return float(number)
        case ast.Name(name) if name == variable:
            return length
        case ast.UnaryOp(operation, only):
            return float(_OPERATORS[type(operation)](value(only)))
        case ast.BinOp(left, operation, right) | ast.Compare(left, [operation], [right]):
            return float(_OPERATORS[type(operation)](value(left), value(right)))
        case ast.IfExp(test, then, otherwise):
            return value(then if value(test) else otherwise)
        case ast.Call(function, arguments, []):
            return float(_FUNCTIONS[ast.unparse(function)](*map(value, arguments)))
    raise KeyError(part)
