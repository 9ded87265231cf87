"""The error and the warning that nocsim raises."""

import inspect
import traceback
import warnings
from itertools import takewhile
from pathlib import Path


class InputError(ValueError):
    """An error in a scenario, file or option. Its message is one line, and gives the cure."""


class NocsimWarning(UserWarning):
    """A warning about something that the user should know before trusting a result."""


def warn(message: str) -> None:
    """Issue a `NocsimWarning`, shown at the caller's own line outside nocsim."""
    frames, package = traceback.walk_stack(inspect.currentframe()), Path(__file__).parents[1]
    inside = takewhile(lambda x: Path(x[0].f_code.co_filename).is_relative_to(package), frames)
    warnings.warn(message, NocsimWarning, stacklevel=len(list(inside)) + 1)
