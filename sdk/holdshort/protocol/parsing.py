"""Conversion of a decoded JSON object to a request."""

from collections.abc import Callable, Mapping
from datetime import datetime, timedelta
from functools import cache, lru_cache, partial
from typing import Any

import msgspec
from msgspec import Struct, inspect

from holdshort.engine import TimestampedEvent
from holdshort.errors import HoldshortError, InputError, quote_value
from holdshort.flights.controls import Control, parse_control
from holdshort.flights.events import Flight, Position, Weather
from holdshort.protocol.access import Role
from holdshort.protocol.operations import BATCH_EVENTS, EVENTS, FLIGHT_IDENTIFIER_FIELDS, QUERIES, Operation
from holdshort.tables.field_parsers import parse_flight, parse_weather
from holdshort.tables.metars import parse_metar_time
from holdshort.tables.timestamps import parse_time

_METAR_INTERVAL = timedelta(minutes=30)

type FieldParser = Callable[[str, Any], Any]


class ParsedRequest(Struct, gc=False):
    """A request's operation, body and the fields of its envelope."""

    operation: Operation
    body: Any
    time: datetime | None
    timestamp: datetime | None = None
    typed: bool | None = None
    source: str | None = None
    id: Any = msgspec.UNSET

    def get_required_roles(self) -> set[Role]:
        roles = {self.operation.role, Role.CONTROLLER if self.typed else Role.VIEWER}
        if self.operation.name == "batch":
            events = (item.event if isinstance(item, TimestampedEvent) else item for item in self.body.events)
            roles.update(BATCH_EVENTS[str(event.__struct_config__.tag)].role for event in events)
        return roles


def parse_request(values: dict[str, Any], default_time: datetime | None = None) -> ParsedRequest:
    """Parse `values`, which has no `id`. The call consumes the dict. A METAR must be current at the time."""
    if ("event" in values) == ("ask" in values):
        raise InputError('a request must have either an "event" or an "ask"')
    time = _parse_time("time", values.pop("time", None))
    if "ask" in values:
        operation = _pop_operation(values, "ask", QUERIES)
        return ParsedRequest(operation, _parse_body(operation, values, time or default_time), time)
    operation = _pop_operation(values, "event", EVENTS)
    timestamp = _parse_time("timestamp", values.pop("timestamp", None))
    source, typed = _parse_text("source", values.pop("source", None)), values.pop("typed", None)
    if typed is not None and not isinstance(typed, bool):
        raise InputError(f"typed must be true or false; got {quote_value(typed)}")
    body = _parse_body(operation, values, timestamp or time or default_time)
    timestamp = timestamp or _find_late_metar_time(values, time or default_time)
    return ParsedRequest(operation, body, time, timestamp, typed, source)


def _pop_operation(values: dict[str, Any], category: str, operations: Mapping[str, Operation]) -> Operation:
    name = values.pop(category, None)
    if not isinstance(name, str) or name not in operations:
        raise InputError(f"there is no {category} {quote_value(name)} here; expected one of {', '.join(operations)}")
    return operations[name]


def _parse_body(operation: Operation, values: dict[str, Any], time: datetime | None) -> Any:
    body_type = operation.body_type
    # These two accept the values that a table's cells can have.
    if body_type is Flight:
        return parse_flight(values)
    if body_type is Weather:
        if all(value is None for value in values.values()):
            raise InputError("a weather event needs a metar or at least one of the weather columns")
        return parse_weather(values, time)
    parsers = _get_field_parsers(body_type)
    if "flight" in parsers:
        names = [_parse_text(name, values.pop(name, None)) for name in FLIGHT_IDENTIFIER_FIELDS]
        values["flight"] = next(filter(None, names), None)
    if "events" in parsers:
        values["events"] = _parse_items("events", values.get("events"), partial(_parse_batch_event, time=time))
    parsed_values = {}
    for name, value in values.items():
        if name not in parsers:
            raise InputError(f"{operation.name} has no field {quote_value(name)}")
        if value is not None:
            parser = parsers[name]
            parsed_values[name] = parser(name, value) if parser else value
    if body_type is Position:
        # The tower validates the values, and reports a missing one.
        return Position(**{"latitude": None, "longitude": None} | parsed_values)  # type: ignore[arg-type]
    if "flight" in parsers and "flight" not in parsed_values and operation.name != "route":
        raise InputError("name the flight by its callsign or flight_id")
    if issubclass(body_type, Control):
        return parse_control({"event": operation.name, **parsed_values})
    try:
        return msgspec.convert(parsed_values, body_type)
    except msgspec.ValidationError as error:
        raise InputError(f"{operation.name}: {error!s:.200}") from None


@cache
def _get_field_parsers(body_type: type[Struct]) -> dict[str, FieldParser | None]:
    """Return the parser of each field. Structs are stricter than the protocol about times and codes."""
    type_info = inspect.type_info(body_type)
    assert isinstance(type_info, inspect.StructType)
    parsers: dict[str, FieldParser | None] = {}
    for field in type_info.fields:
        match field.name, field.type.types[0] if isinstance(field.type, inspect.UnionType) else field.type:
            case "flights", inspect.ListType(item_type=inspect.StructType()):
                parsers[field.name] = lambda name, items: _parse_items(name, items, parse_flight)
            case _, inspect.EnumType(cls=enum_type):
                parsers[field.name] = _build_enum_parser(enum_type)
            case _, inspect.DateTimeType():
                parsers[field.name] = _parse_time
            case _, inspect.StrType() if field.name != "text":
                parsers[field.name] = _parse_text
            case _:
                parsers[field.name] = None
    return parsers


def _parse_items(name: str, items: object, parse_item: Callable[[dict[str, Any]], object]) -> list[object]:
    if not isinstance(items, list) or not all(isinstance(item, dict) for item in items):
        raise InputError(f"{name} must be a list of objects")
    parsed_items = []
    for index, item in enumerate(items):
        try:
            parsed_items.append(parse_item(item))
        except HoldshortError as error:
            raise error.with_event_index(index) from None
    return parsed_items


def _parse_batch_event(values: dict[str, Any], time: datetime | None) -> object:
    item_time, timestamp = (_parse_time(name, values.pop(name, None)) for name in ("time", "timestamp"))
    # The batch's time is the clock, so an item's earlier time is the time at which it originated.
    if timestamp is None and item_time and time and item_time < time:
        timestamp = item_time
    event = _parse_body(_pop_operation(values, "event", BATCH_EVENTS), values, timestamp or time)
    timestamp = _find_late_metar_time(values, timestamp or time) or timestamp
    return event if timestamp is None else TimestampedEvent(event, timestamp)


def _find_late_metar_time(values: dict[str, Any], time: datetime | None) -> datetime | None:
    """Return the observation time of a METAR in `values` that a routine report can have replaced by `time`."""
    if time is None or not isinstance(text := values.get("metar"), str):
        return None
    observed_at = parse_metar_time(text, time)
    return observed_at if observed_at and time - observed_at > _METAR_INTERVAL else None


def _build_enum_parser(enum_type: Any) -> FieldParser:
    members = {str(member.value).replace("_", " "): member for member in enum_type}

    def parse_member(name: str, value: object) -> object:
        if (member := members.get(str(value).strip().replace("_", " "))) is None:
            raise InputError(f"the {name}s are {', '.join(enum_type)}; got {quote_value(value)}")
        return member

    return parse_member


_parse_cached_time = lru_cache(256)(parse_time)


def _parse_time(name: str, value: object) -> datetime | None:
    if (text := _parse_text(name, value)) is None:
        return None
    try:
        return _parse_cached_time(text)
    except InputError as error:
        raise InputError(f"{name} {error}") from None


def _parse_text(name: str, value: object) -> str | None:
    if value is None:
        return None
    if isinstance(value, bool) or not isinstance(value, (str, int, float)) or len(text := str(value)) > 200:
        raise InputError(f"{name} must be text of at most 200 characters; got {quote_value(value)}")
    return text.strip()
