from datetime import UTC, timedelta, timezone

import pytest
from hypothesis import given
from hypothesis import strategies as st

from holdshort import InputError
from holdshort.flights import Flight, get_set_fields
from holdshort.flights.validation import validate_event, validate_field
from holdshort.timestamps import compute_timestamp

VALUES = st.fixed_dictionaries(
    {},
    optional={
        "stand": st.none() | st.text(max_size=2),
        "deicing": st.none() | st.booleans(),
        "cancelled": st.none() | st.booleans(),
        "takeoff_weight_kg": st.none() | st.just(0.0),
    },
)


@given(VALUES)
def test_set_fields_include_false_values_and_exclude_none_and_clear(values):
    expected = {"callsign": "QWA1"} | {name: value for name, value in values.items() if value is not None}
    assert get_set_fields(Flight("QWA1", clear=("ctot",), **values)) == expected


@given(st.datetimes(timezones=st.sampled_from([UTC, timezone(timedelta(hours=8))])))
def test_compiled_timestamp_equals_that_of_datetime(time):
    assert compute_timestamp(time) == time.timestamp()


@given(st.text("A1 \t\n\x7f\xa0é", max_size=4), st.floats(0, 400) | st.integers(0, 400))
def test_event_validation_agrees_with_field_validation(stand, speed_kt):
    values, flight = (
        {"stand": stand, "liftoff_speed_kt": speed_kt},
        Flight("QWA1", stand=stand, liftoff_speed_kt=speed_kt),
    )
    try:
        expected = Flight("QWA1", **{name: validate_field(name, value) for name, value in values.items()})
    except InputError:
        with pytest.raises(InputError):
            validate_event(flight, 0.0)
    else:
        assert repr(validate_event(flight, 0.0)) == repr(expected)
