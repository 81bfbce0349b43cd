"""Stateless validation of events. Tables, the protocol and `Tower` all apply these rules."""

from collections.abc import Callable
from datetime import UTC, datetime
from functools import cache, partial
from numbers import Real
from typing import Any

from msgspec import inspect
from msgspec.structs import replace

from holdshort.errors import InputError, quote_value
from holdshort.flights.events import (
    ACTUAL_TIME_FIELDS,
    FLIGHT_FIELD_NAMES,
    WEATHER_CONDITIONS,
    Event,
    Flight,
    Position,
    Weather,
    get_set_fields,
)
from holdshort.flights.fields_kernel import FieldLimits, select_fields_outside_limits
from holdshort.timestamps import MAX_YEAR, MIN_YEAR, format_iso_time, to_datetime, validate_timestamp

MAX_CLOCK_SKEW_S = 600.0
"""Maximum lead of an actual time over its event's timestamp; the two come from different clocks."""
MAX_LEAD_TIME_S = 366 * 86400.0

_MAX_TEXT_LENGTH = 200
_ACTUAL_TIME_FIELDS = frozenset(ACTUAL_TIME_FIELDS)
_CLEARABLE_FIELDS = tuple(name for name in FLIGHT_FIELD_NAMES if name not in ("callsign", "flight_id", "direction"))
_CHOICES = {
    "wake": tuple("JHMLABCDEFG"),
    "condition": WEATHER_CONDITIONS,
    "direction": ("departure", "arrival"),
}
_FIELD_TYPES = {
    field.name: field.type.types[0] if isinstance(field.type, inspect.UnionType) else field.type
    for struct_type in inspect.multi_type_info((Flight, Weather, Position))
    if isinstance(struct_type, inspect.StructType)
    for field in struct_type.fields
}
VALID_RANGES = {
    name: (float(field_type.ge or 0), float(field_type.le or 0))
    for name, field_type in _FIELD_TYPES.items()
    if isinstance(field_type, inspect.FloatType)
}
"""The inclusive range of each numeric field. A value outside it is a placeholder or has another unit."""


def validate_event[EventT: Event](event: EventT, now: float) -> EventT:
    """Validate `event` at the timestamp `now`. Return it with stripped strings, built-in numbers and UTC times."""
    if not isinstance(event, (Flight, Weather, Position)):
        return _validate_control(event, now)
    # Nearly every value is already normalised, and one call each would dominate the cost of an update.
    if fields := select_fields_outside_limits(event, _get_field_limits(type(event)), now):
        event = replace(event, **{name: _normalize_value(name, value, now) for name, value in fields})
    if isinstance(event, Flight):
        if not event.callsign and not event.flight_id:
            raise InputError("a flight needs a callsign or a flight_id")
        if event.callsign is None or type(event.clear) is not tuple or event.clear:
            return replace(event, callsign=event.callsign or "", clear=_validate_cleared_fields(event))
    elif isinstance(event, Position):
        if event.latitude is None or event.longitude is None:
            raise InputError("a position needs a latitude and a longitude")
        if not event.callsign and not event.icao24:
            raise InputError("a position needs a callsign or an icao24")
    return event


def _normalize_value(name: str, value: object, now: float) -> Any:
    normalized_value = validate_field(name, value)
    if isinstance(normalized_value, datetime) and normalized_value.timestamp() > now + MAX_CLOCK_SKEW_S:
        _validate_lead_time(name, normalized_value, now)
    return normalized_value


def _validate_control[EventT: Event](control: EventT, now: float) -> EventT:
    """Validate the text and times of `control`, which validated its structure when it was constructed."""
    times = {}
    for name, value in get_set_fields(control).items():
        if isinstance(value, str):
            validate_text(name, value)
        elif isinstance(value, datetime):
            times[name] = _validate_time(name, value)
            _validate_lead_time(name, value, now)
    return replace(control, **times)


def validate_field(name: str, value: object) -> Any:
    """Return the normalised `value` of the `Flight`, `Weather` or `Position` field `name`, or raise `InputError`."""
    return _RULES[name][0](name, value)


def validate_text(name: str, value: object, max_length: int = _MAX_TEXT_LENGTH) -> str | None:
    """Return `value` stripped, or None if it is blank."""
    if not isinstance(value, str):
        raise InputError(f"{name} must be text; got {quote_value(value)}")
    if len(value) > max_length:
        raise InputError(f"{name} is longer than the limit of {max_length:,} characters")
    text = value.strip()
    if not text.isprintable() and not (text := " ".join(text.split())).isprintable():
        raise InputError(f"{name} {quote_value(value)} contains a non-printable character")
    return text or None


def _validate_choice(name: str, value: object) -> str | None:
    if (text := validate_text(name, value)) is None:
        return None
    for choice in _CHOICES[name]:
        if choice.lower() == text.lower():
            return text if text == choice else choice
    raise InputError(f"{name} {quote_value(value)} is not one of {', '.join(_CHOICES[name])}")


def _validate_time(name: str, value: Any) -> datetime:
    if type(value) is datetime and value.tzinfo is UTC and MIN_YEAR <= value.year <= MAX_YEAR:
        return value
    return to_datetime(validate_timestamp(value, name))


def _validate_number(name: str, value: Any) -> float:
    min_value, max_value = VALID_RANGES[name]
    if (type(value) is not float and (isinstance(value, bool) or not isinstance(value, Real))) or value != value:
        raise InputError(f"{name} {quote_value(value)} is not a number")
    if value < min_value or not value <= max_value:
        raise InputError(f"{name} is outside {min_value:,.0f} to {max_value:,.0f}")
    return float(value)


def _validate_boolean(name: str, value: object) -> bool:
    # The truth value of a comparison with `pandas.NA` raises TypeError, but a dict lookup does not compare it.
    try:
        return {True: True, False: False}[value]  # type: ignore[index]
    except KeyError, TypeError:
        raise InputError(f"{name} must be true or false; got {quote_value(value)}") from None


def _validate_lead_time(name: str, time: datetime, now: float) -> None:
    if name in _ACTUAL_TIME_FIELDS:
        raise InputError(f"{name} {format_iso_time(time)} is in the future at {format_iso_time(to_datetime(now))}")
    if time.timestamp() - now > MAX_LEAD_TIME_S:
        raise InputError(
            f"{name} {format_iso_time(time)} is more than a year after {format_iso_time(to_datetime(now))}"
        )


def _validate_cleared_fields(flight: Flight) -> tuple[str, ...]:
    names = (flight.clear,) if isinstance(flight.clear, str) else flight.clear
    if not isinstance(names, tuple | list | set | frozenset):
        raise InputError(f"clear must be a list of field names; got {quote_value(names)}")
    for name in names:
        if name not in _CLEARABLE_FIELDS:
            raise InputError(f"{quote_value(name)} is not a field that can be cleared")
        if getattr(flight, name) is not None:
            raise InputError(f"{name} cannot be both set and cleared")
    return tuple(names)


def _build_rule(name: str, field_type: inspect.Type) -> tuple[Callable[[str, Any], Any], FieldLimits]:
    """Return the validator of field `name`, and the values that it accepts unchanged."""
    match field_type:
        case _ if name in _CHOICES:
            return _validate_choice, FieldLimits(str, choices=_CHOICES[name])
        case inspect.DateTimeType():
            max_lead_s = MAX_CLOCK_SKEW_S if name in _ACTUAL_TIME_FIELDS else MAX_LEAD_TIME_S
            return _validate_time, FieldLimits(datetime, high=max_lead_s)
        case inspect.FloatType():
            return _validate_number, FieldLimits(float, *VALID_RANGES[name])
        case inspect.BoolType():
            return _validate_boolean, FieldLimits(bool, 0, 1)
        case inspect.StrType(max_length=int(max_length)) if max_length != _MAX_TEXT_LENGTH:
            return partial(validate_text, max_length=max_length), FieldLimits(str, 1, max_length)
    return validate_text, FieldLimits(str, 1, _MAX_TEXT_LENGTH)


def _list_field_limits(event_type: type[Event]) -> list[FieldLimits | None]:
    limits = {name: _RULES[name][1] if name in _RULES else None for name in event_type.__struct_fields__}
    if issubclass(event_type, Flight):
        limits["callsign"] = FieldLimits(str, 0, _MAX_TEXT_LENGTH)
    return list(limits.values())


_RULES = {name: _build_rule(name, field_type) for name, field_type in _FIELD_TYPES.items() if name != "clear"}
_get_field_limits: Callable[[type[Event]], list[FieldLimits | None]] = cache(_list_field_limits)
