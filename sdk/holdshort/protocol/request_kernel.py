# cython: boundscheck=True
"""The scan of a decoded request's fields. Compiled, because a flight has over 40 of them and sets about four."""

# mypy: disable-error-code="valid-type"

from datetime import datetime
from functools import lru_cache
from typing import Any

import cython
from cython.cimports.cpython.datetime import datetime_year
from msgspec.structs import astuple

from holdshort.tables.cell_parsers import normalize_cell
from holdshort.timestamps import MAX_YEAR, MIN_YEAR

_normalize_text = lru_cache(4096)(normalize_cell)


def extract_body_fields(request: Any, body_field_count: cython.Py_ssize_t) -> dict[str, Any] | None:
    """Return the set fields among the first `body_field_count`, or None if any field needs lenient parsing."""
    index: cython.Py_ssize_t
    names: tuple[str, ...] = request.__struct_fields__
    values: tuple[Any, ...] = astuple(request)
    body_fields = {}
    for index in range(len(values)):
        value = values[index]
        if value is None:
            continue
        if type(value) is str:
            if names[index] != "id" and _normalize_text(value) != value:
                return None
        elif type(value) is datetime and not MIN_YEAR < datetime_year(value) < MAX_YEAR:
            return None
        if index < body_field_count:
            body_fields[names[index]] = value
    return body_fields
