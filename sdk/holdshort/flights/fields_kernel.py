# cython: boundscheck=True
"""Scans of an event's fields. Compiled, because each update scans over 40 fields to find about three."""

# mypy: disable-error-code="untyped-decorator, valid-type, no-any-return"

from datetime import UTC, datetime
from typing import Any

import cython
from msgspec import Struct
from msgspec.structs import astuple

from holdshort.timestamp_kernel import compute_timestamp
from holdshort.timestamps import MAX_TIMESTAMP_S, MIN_TIMESTAMP_S

_MIN_TIMESTAMP_S = cython.declare(cython.double, MIN_TIMESTAMP_S)
_MAX_TIMESTAMP_S = cython.declare(cython.double, MAX_TIMESTAMP_S)


def get_set_fields(event: Struct) -> dict[str, Any]:
    """Return the fields of `event` that are not None, without `Flight.clear`."""
    names: tuple[str, ...] = event.__struct_fields__
    values: tuple[Any, ...] = astuple(event)
    return {
        names[index]: values[index]
        for index in range(len(values))
        if values[index] is not None and names[index] != "clear"
    }


@cython.final
@cython.cclass
class FieldLimits:
    """The values of a field that need no normalisation: those of exactly `value_type` between `low` and `high`.

    The limits apply to a number's value, to a string's length, and to a time's lead over the event's timestamp.
    """

    _value_type: Any
    _low: cython.double
    _high: cython.double
    _choices: Any

    def __init__(self, value_type: type, low: float = 0.0, high: float = 0.0, choices: Any = None) -> None:
        self._value_type, self._low, self._high, self._choices = value_type, low, high, choices

    @cython.cfunc
    def contains_value(self, value: Any, now: cython.double) -> cython.bint:
        if type(value) is not self._value_type:
            return False
        if self._choices is not None:
            return value in self._choices
        if type(value) is str:
            return self._low <= len(value) <= self._high and _is_stripped_ascii(value)
        if type(value) is datetime:
            timestamp: cython.double = compute_timestamp(value) if value.tzinfo is UTC else 0.0
            return _MIN_TIMESTAMP_S <= timestamp < _MAX_TIMESTAMP_S and timestamp - now <= self._high
        number: cython.double = value
        return self._low <= number <= self._high


def select_fields_outside_limits(event: Struct, limits: list[Any], now: cython.double) -> list[tuple[str, Any]]:
    """Return the set fields of `event` that are outside their `limits`. A field whose limits are None is skipped."""
    index: cython.Py_ssize_t
    field_limits: FieldLimits
    values: tuple[Any, ...] = astuple(event)
    fields = []
    for index in range(len(values)):
        if values[index] is not None:
            field_limits = limits[index]
            if field_limits is not None and not field_limits.contains_value(values[index], now):
                fields.append((event.__struct_fields__[index], values[index]))
    return fields


@cython.cfunc
def _is_stripped_ascii(text: str) -> cython.bint:
    character: cython.Py_UCS4
    for character in text:
        if character < " " or character > "~":
            return False
    return not text or (text[0] != " " and text[len(text) - 1] != " ")
