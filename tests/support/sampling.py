"""Random cases are shared between `make test` and `make test-slow`, so that the first is short."""

import pytest


def sampled(cases):
    """The first quarter as they are, and the rest marked slow. A dictionary's keys are the ids."""
    named = cases.items() if isinstance(cases, dict) else [(None, case) for case in cases]
    return [
        pytest.param(case, id=name, marks=[pytest.mark.slow] * (4 * place >= len(named)))
        for place, (name, case) in enumerate(named)
    ]
