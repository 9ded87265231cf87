"""How nocsim says no, and how it says take care."""

import inspect
import traceback
import warnings
from itertools import takewhile
from pathlib import Path


class InputError(ValueError):
    """A scenario, file or option that cannot be used. The message is one line with the cure."""


class NocsimWarning(UserWarning):
    """Something that the user should know before trusting a result."""


def warn(message: str) -> None:
    """It is shown at the caller's own line, outside nocsim."""
    frames, package = traceback.walk_stack(inspect.currentframe()), str(Path(__file__).parents[1])
    inside = takewhile(lambda frame: frame[0].f_code.co_filename.startswith(package), frames)
    warnings.warn(message, NocsimWarning, stacklevel=len(list(inside)) + 1)
