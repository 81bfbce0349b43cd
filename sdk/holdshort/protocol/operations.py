"""The table of all requests. Parsing, authorization, JSON Schema and TypeScript types derive from it."""

from typing import Any, Literal, NamedTuple

from msgspec import NODEFAULT, Struct
from msgspec.structs import fields

from holdshort.engine.results import Board, WhatIfResult
from holdshort.flights.controls import CONTROL_TYPES
from holdshort.flights.events import Flight, Position, Text, Weather
from holdshort.forecast.results import Accuracy, Forecast
from holdshort.forecast.turnaround.results import ArrivalForecast
from holdshort.planning.results import Plan
from holdshort.protocol import requests, responses
from holdshort.protocol.access import Role

FLIGHT_IDENTIFIER_FIELDS = ("flight_id", "flight", "callsign")
"""The fields that can give a body's `flight`, in order of precedence."""


class Operation(NamedTuple):
    category: Literal["event", "ask"]
    """The request field that holds `name`."""
    name: str
    body_type: type[Struct]
    response_type: type[Struct]
    role: Role
    """The least role that may send it. A batch also needs the role of each of its events."""


def get_request_fields(operation: Operation) -> dict[str, tuple[Any, Any]]:
    """Return the type and default of each field of a JSON request's body, and then of its envelope."""
    envelope_type = requests.EventEnvelope if operation.category == "event" else requests.RequestEnvelope
    specifications: dict[str, tuple[Any, Any]] = {}
    for field in (*fields(operation.body_type), *fields(envelope_type)):
        if field.name == "flight":
            specifications |= dict.fromkeys(FLIGHT_IDENTIFIER_FIELDS, (Text | None, None))
        elif field.name != "clear":
            default = field.default if field.default_factory is NODEFAULT else field.default_factory()
            specifications[field.name] = field.type, default
    if operation.body_type is Weather:
        specifications["metar"] = (str | None, None)
    return specifications


def _define_event(name: str, body_type: type[Struct], role: Role) -> Operation:
    return Operation("event", name, body_type, responses.UpdateResponse, role)


def _define_query(name: str, response_type: type[Struct], body_type: type[Struct] = requests.EmptyRequest) -> Operation:
    return Operation("ask", name, body_type, response_type, Role.VIEWER)


BATCH_EVENTS = {
    operation.name: operation
    for operation in (
        _define_event("flight", Flight, Role.FEED),
        _define_event("weather", Weather, Role.FEED),
        _define_event("position", Position, Role.FEED),
        *(
            _define_event(name, control_type, Role.FEED if name == "expected_arrival" else Role.CONTROLLER)
            for name, control_type in CONTROL_TYPES.items()
        ),
    )
}
"""The events that a batch or a what-if can hold."""

EVENTS = BATCH_EVENTS | {
    operation.name: operation
    for operation in (
        _define_event("mark", requests.MarkRequest, Role.CONTROLLER),
        _define_event("batch", requests.BatchRequest, Role.FEED),
        _define_event("import", requests.ImportRequest, Role.FEED),
        _define_event("message", requests.MessageRequest, Role.FEED),
        Operation("event", "undo", requests.EmptyRequest, responses.UndoResponse, Role.CONTROLLER),
    )
}

QUERIES = {
    operation.name: operation
    for operation in (
        _define_query("forecast", Forecast, requests.FlightReference),
        _define_query("arrival", ArrivalForecast, requests.FlightReference),
        _define_query("route", responses.RouteResponse, requests.RouteQuery),
        _define_query("plan", Plan),
        _define_query("board", Board),
        _define_query("what_if", WhatIfResult, requests.WhatIfQuery),
        _define_query("capacity", responses.CapacityResponse),
        _define_query("accuracy", Accuracy),
        _define_query("aircraft", responses.AircraftResponse),
        _define_query("movements", responses.MovementsResponse, requests.MovementsQuery),
        _define_query("airport", responses.AirportResponse),
        _define_query("status", responses.TowerStatus),
        Operation("ask", "audit", requests.AuditQuery, responses.AuditResponse, Role.CONTROLLER),
    )
}
