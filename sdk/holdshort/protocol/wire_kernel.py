# cython: boundscheck=True
"""Conversion of a result to its response struct. Compiled, because a board has thousands of numbers to round."""

# mypy: disable-error-code="untyped-decorator, valid-type, no-any-return"

from typing import Any

import cython
from cython.cimports.libc.math import fabs, rint


def round_to_tenth(value: float) -> float:
    """Return `round(value, 1)`."""
    return _round_to_tenth(value)


def convert_struct(wire_type: Any, get_values: Any, converters: tuple[Any, ...], result: Any) -> Any:
    """Return a `wire_type` of the values of `result`, each converted unless it or its converter is None."""
    index: cython.Py_ssize_t
    values: list[Any] = list(get_values(result))
    for index in range(len(values)):
        convert, value = converters[index], values[index]
        if convert is not None and value is not None:
            values[index] = _round_to_tenth(value) if convert is round_to_tenth else convert(value)
    return wire_type(*values)


@cython.cfunc
def _round_to_tenth(value: cython.double) -> cython.double:
    tenths: cython.double = rint(10 * value)
    if fabs(value) < 1e8 and fabs(10 * value - tenths) < 0.499:
        return tenths / 10
    # Near a tie, the rounding error of the product could select the wrong neighbour.
    return round(cython.cast(object, value), 1)
