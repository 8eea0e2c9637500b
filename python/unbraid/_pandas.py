"""A pandas frame as an Arrow table, whatever its columns hold."""

from __future__ import annotations

from collections.abc import Iterator
from datetime import date
from decimal import Decimal
from typing import Any

import numpy
import pandas
import pyarrow

from unbraid._cells import text

# Arrow takes a column of one of these as it is. It would alter a mix, and times in several zones.
_PLAIN = {str, int, float, bool, bytes, Decimal, date, dict, list, numpy.ndarray}
_LISTS = (list, tuple, set, frozenset, numpy.ndarray)


def to_arrow(frame: pandas.DataFrame) -> pyarrow.Table:
    """Its columns, and the levels of its index that have a name of their own or hold times."""
    arrays: dict[str, Any] = {}
    for label, values in _columns(frame):
        name = first = (
            ".".join(map(str, label)).rstrip(".") if isinstance(label, tuple) else str(label)
        )
        number = 1
        while name in arrays:
            number += 1
            name = f"{first}_{number}"
        arrays[name] = _array(values)
    return pyarrow.table(arrays)


def _columns(frame: pandas.DataFrame) -> Iterator[tuple[object, pandas.Series[Any]]]:
    for level, name in enumerate(frame.index.names):
        values = frame.index.get_level_values(level)
        label = "timestamp" if name is None and isinstance(values, pandas.DatetimeIndex) else name
        if label is not None and label not in frame.columns:
            yield label, pandas.Series(values)
    yield from frame.items()


def _array(values: pandas.Series[Any]) -> Any:
    dtype = values.dtype
    if isinstance(dtype, pandas.CategoricalDtype):
        categories = pyarrow.chunked_array([_array(pandas.Series(dtype.categories))])
        codes = values.cat.codes.to_numpy()
        return categories.take(pyarrow.array(codes, mask=codes < 0))
    elif isinstance(dtype, pandas.SparseDtype):
        return _array(pandas.Series(values.to_numpy()))
    elif pandas.api.types.is_object_dtype(dtype):
        kinds = set(map(type, values.dropna().to_numpy()))
        is_plain = len(kinds) <= 1 and kinds <= _PLAIN
    else:
        is_plain = not isinstance(dtype, pandas.PeriodDtype | pandas.IntervalDtype)
    try:
        return pyarrow.array(values, from_pandas=True) if is_plain else texts(values.tolist())
    except (pyarrow.ArrowException, OverflowError, TypeError, UnicodeError):
        return texts(values.tolist())


def texts(values: list[object]) -> Any:
    """Any objects as text, or as lists of text if some are lists. So 7, 7.0 and "7" are one id."""
    if not any(isinstance(it, _LISTS) for it in values):
        return pyarrow.array(map(_text, values), pyarrow.large_string(), size=len(values))
    lists = [list(map(_text, it if isinstance(it, _LISTS) else [it])) for it in values]
    return pyarrow.array(lists, pyarrow.large_list(pyarrow.large_string()))


def _text(value: Any) -> str | None:
    if not isinstance(value, str) and pandas.api.types.is_scalar(value) and pandas.isna(value):
        return None
    return text(bool(value) if isinstance(value, numpy.bool_) else value)
