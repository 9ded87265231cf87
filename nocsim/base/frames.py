"""The one place that needs pandas, which is optional."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from nocsim.base.errors import InputError

if TYPE_CHECKING:
    from pandas import DataFrame


def dataframe(table: Mapping[str, Any] | Sequence[Mapping[str, Any]]) -> DataFrame:
    """From columns by name, or from a list of rows."""
    try:
        import pandas
    except ImportError:
        raise InputError("to_dataframe needs pandas; pip install 'nocsim[notebook]'") from None
    return pandas.DataFrame(table)
