"""Any Python object as the text of a cell."""

from __future__ import annotations

import json
from datetime import date, time
from numbers import Integral, Real


def text(value: object) -> str | None:
    """So 7, 7.0 and "7" are one id. `None` for a missing value."""
    match value:
        case str():
            return value.encode(errors="backslashreplace").decode()
        case None:
            return None
        case bool():
            return str(value).lower()
        case Integral():
            return str(value)
        case Real() if value != value:
            return None
        case Real() if float(value).is_integer() and abs(float(value)) < 2**53:
            return str(int(float(value)))
        case date() | time():
            return value.isoformat()
        case bytes():
            return value.decode(errors="backslashreplace")
        case dict():
            return json.dumps(_with_text_keys(value), default=str)
    return str(value)


def _with_text_keys(value: object) -> object:
    if isinstance(value, dict):
        return {str(key): _with_text_keys(item) for key, item in value.items()}
    return list(map(_with_text_keys, value)) if isinstance(value, list | tuple) else value
