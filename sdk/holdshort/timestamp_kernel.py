"""Datetimes to Unix timestamps. Compiled, because `datetime.timestamp` builds four objects for an aware datetime."""

# mypy: disable-error-code="untyped-decorator, valid-type, no-any-return"

from datetime import UTC, datetime
from typing import Any

import cython
from cython.cimports.cpython.datetime import (
    datetime_day,
    datetime_hour,
    datetime_microsecond,
    datetime_minute,
    datetime_month,
    datetime_second,
    datetime_tzinfo,
    datetime_year,
)

_DATETIME = cython.declare(object, datetime)
_UTC = cython.declare(object, UTC)
# From 1 March of the year 0 to 1 January 1970.
_EPOCH_DAY = cython.declare(cython.const[cython.longlong], 719_468)


def compute_timestamp(time: Any) -> float:
    """Return `time.timestamp()`."""
    return _convert_time(time)


def to_optional_timestamp(time: Any) -> float | None:
    return None if time is None else _convert_time(time)


@cython.cfunc
def _convert_time(time: Any) -> cython.double:
    # After 2254, a count of microseconds is not exact as a double.
    if type(time) is not _DATETIME or datetime_tzinfo(time) is not _UTC or not 1900 <= datetime_year(time) <= 2254:
        return time.timestamp()
    # A year that starts in March ends with its leap day.
    month: cython.longlong = (datetime_month(time) + 9) % 12
    year: cython.longlong = datetime_year(time) - (month >= 10)
    day: cython.longlong = 365 * year + year // 4 - year // 100 + year // 400 + (153 * month + 2) // 5
    day += datetime_day(time) - 1 - _EPOCH_DAY
    seconds: cython.longlong = 86400 * day + 3600 * datetime_hour(time) + 60 * datetime_minute(time)
    return (1_000_000 * (seconds + datetime_second(time)) + datetime_microsecond(time)) / 1e6
