"""How nocsim says no, and how it says take care."""

import warnings


class InputError(ValueError):
    """A scenario, file or option that cannot be used. The message is one line with the cure."""


class NocsimWarning(UserWarning):
    """Something that the user should know before trusting a result."""


def warn(message: str) -> None:
    warnings.warn(message, NocsimWarning, stacklevel=2)
