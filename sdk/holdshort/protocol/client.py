"""The client interface of a tower, and its implementation for a service in the same process."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from copy import replace
from datetime import datetime
from enum import StrEnum
from typing import Any, Self

import msgspec

from holdshort.airport.airport import Airport
from holdshort.airport.route import Route
from holdshort.engine import AircraftPosition, AuditEntry, Board, Stage, UpdateResult, WhatIfResult
from holdshort.errors import ErrorCode, HoldshortError
from holdshort.flights.events import Event, Flight
from holdshort.flights.validation import validate_event
from holdshort.forecast.results import Accuracy, Forecast
from holdshort.forecast.turnaround.results import ArrivalForecast
from holdshort.planning.capacity import RunwayHour
from holdshort.planning.results import Plan
from holdshort.protocol import responses
from holdshort.protocol.access import Principal, Role
from holdshort.protocol.listeners import ListenerSet
from holdshort.protocol.responses import TowerStatus
from holdshort.protocol.service import TowerService
from holdshort.protocol.wire_types import convert_from_wire


class ConnectionState(StrEnum):
    """The state of a `TowerClient`'s connection."""

    CONNECTING = "connecting"
    CONNECTED = "connected"
    DISCONNECTED = "disconnected"
    """The client is reconnecting."""
    UNAUTHORIZED = "unauthorized"
    """The token has been revoked."""
    CLOSED = "closed"


class TowerClient(ListenerSet, ABC):
    """A tower that owns its clock. Methods are thread-safe, and return and raise the same types as `Tower`'s.

    Listeners are called on a background thread after the board or `connection_state` has changed.
    They must return at once, and must not call the client.
    """

    def __init__(self) -> None:
        super().__init__()
        self.connection_state = ConnectionState.CONNECTING

    @abstractmethod
    def get_time(self) -> datetime:
        """Return the tower's time, without a request."""

    @abstractmethod
    def close(self) -> None:
        """Release the client's connections. Later requests raise `HoldshortError`."""

    @abstractmethod
    def _transmit_request(self, data: bytes, is_event: bool) -> dict[str, Any]:
        """Send the JSON request `data`. Return the decoded response, or raise its error."""

    def send_event(self, event: Event, *, typed: bool | None = None, timestamp: datetime | None = None) -> UpdateResult:
        """Apply a `Flight`, `Weather`, `Position` or control. By default only a control is `typed`."""
        return self._send_update(**self._serialize_event(event), typed=typed, timestamp=timestamp)

    def send_events(self, events: Iterable[Event], *, typed: bool = False) -> UpdateResult:
        """Apply all of `events` or none."""
        return self._send_update(event="batch", events=self._serialize_events(events), typed=typed)

    def send_message(self, text: str, *, typed: bool = False) -> UpdateResult:
        """Apply one ATS message, slot message or METAR."""
        return self._send_update(event="message", text=text, typed=typed)

    def import_flights(self, flights: Iterable[Flight], columns: Iterable[str] | None = None) -> UpdateResult:
        """Import a flight list, which replaces this client's previous one."""
        rows = [{name: value for name, value in _to_fields(flight).items() if name != "event"} for flight in flights]
        return self._send_update(event="import", flights=rows, columns=columns and list(columns))

    def mark_stage(self, flight: str, stage: Stage | str) -> UpdateResult:
        """Set the departure `flight` to `stage`, as a typed change."""
        return self._send_update(event="mark", flight=flight, stage=stage)

    def undo_change(self) -> str | None:
        """Revert this client's last typed event, batch or import, and return its label."""
        return self._send_request(responses.UndoResponse, event="undo").undone

    def get_board(self) -> Board:
        """Return the board. Its `undo` is anyone's last change; `get_status` has this client's."""
        return self._send_request(Board, ask="board")

    def get_plan(self) -> Plan:
        """Return the plan of the current board."""
        return self.get_board().plan

    def get_forecast(self, flight: str) -> Forecast:
        """Return the forecast of the departure `flight`."""
        return self._send_request(Forecast, ask="forecast", flight=flight)

    def get_arrival_forecast(self, flight: str) -> ArrivalForecast:
        """Return the forecast of the arrival `flight`."""
        return self._send_request(ArrivalForecast, ask="arrival", flight=flight)

    def get_route(self, flight: str) -> Route:
        """Return the route of the departure `flight`, or raise `NoRouteError`."""
        return self._request_route(flight=flight)

    def find_route(
        self,
        stand: str,
        runway: str,
        *,
        entry: str | None = None,
        type: str | None = None,
        closed: Iterable[str] | None = None,
    ) -> Route:
        """Return a route that avoids `closed`, which is the taxiways that are closed now by default."""
        closed_names = None if closed is None else list(closed)
        return self._request_route(stand=stand, runway=runway, entry=entry, type=type, closed=closed_names)

    def evaluate_what_if(self, events: Iterable[Event]) -> WhatIfResult:
        """Compare the live board with the board after `events`, without changing the state."""
        return self._send_request(WhatIfResult, ask="what_if", events=self._serialize_events(events))

    def get_capacity(self) -> tuple[RunwayHour, ...]:
        """Return demand and capacity per runway and hour."""
        return self._send_request(responses.CapacityResponse, ask="capacity").hours

    def get_accuracy(self) -> Accuracy:
        """Return the errors of the forecasts of the last 24 hours."""
        return self._send_request(Accuracy, ask="accuracy")

    def get_aircraft(self) -> tuple[AircraftPosition, ...]:
        """Return the observed or estimated position of each aircraft."""
        return self._send_request(responses.AircraftResponse, ask="aircraft").aircraft

    def get_movements(self, since: datetime | None = None) -> list[Flight]:
        """Return the archived, current and future flights from `since`, in time order."""
        return self._send_request(responses.MovementsResponse, ask="movements", since=since).movements

    def get_audit_log(self, since: datetime | None = None, limit: int = 1000) -> list[AuditEntry]:
        """Return the last `limit` changes from `since`, oldest first. Requires the controller role."""
        return self._send_request(responses.AuditResponse, ask="audit", since=since, limit=limit).entries

    def get_status(self) -> TowerStatus:
        """Return the state of the tower and its sources, and this client's role."""
        return self._send_request(TowerStatus, ask="status")

    def get_airport(self) -> Airport | None:
        """Return the layout, or None if the model has none. The call transfers the whole airport file."""
        document = self._send_request(responses.AirportResponse, ask="airport").airport
        return None if document is None else Airport.from_geojson(document)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _set_connection_state(self, state: ConnectionState) -> None:
        if state is not self.connection_state:
            self.connection_state = state
            self.notify_listeners()

    def _send_request[ResultT](self, result_type: type[ResultT], /, **request: object) -> ResultT:
        if self.connection_state is ConnectionState.CLOSED:
            raise HoldshortError("this client is closed", ErrorCode.TOWER_CLOSED)
        return convert_from_wire(self._transmit_request(msgspec.json.encode(request), "event" in request), result_type)

    def _send_update(self, **request: object) -> UpdateResult:
        return UpdateResult(**msgspec.structs.asdict(self._send_request(responses.UpdateResponse, **request)))

    def _request_route(self, **query: object) -> Route:
        route: Route = self._send_request(responses.RouteResponse, ask="route", details=True, **query).details
        return route

    def _serialize_event(self, event: Event) -> Mapping[str, Any]:
        # JSON has no NaN, and the null that replaces it would clear the field.
        return _to_fields(validate_event(event, self.get_time().timestamp()))

    def _serialize_events(self, events: Iterable[Event]) -> list[Mapping[str, Any]]:
        serialized_events = []
        for index, event in enumerate(events):
            try:
                serialized_events.append(self._serialize_event(event))
            except HoldshortError as error:
                raise error.with_event_index(index) from None
        return serialized_events


class LocalTowerClient(TowerClient):
    """A client of `service` in this process. `name` is the source of its changes. Closing it leaves `service` open."""

    def __init__(self, service: TowerService, name: str = "local", role: Role = Role.CONTROLLER) -> None:
        super().__init__()
        self._service, self._principal = service, Principal(name, role)
        self.connection_state = ConnectionState.CONNECTED
        service.publisher.add_listener(self.notify_listeners)

    def get_time(self) -> datetime:
        return self._service.clock()

    def get_board(self) -> Board:
        return convert_from_wire(msgspec.json.decode(self._service.publisher.get_publication().snapshot.data), Board)

    def get_airport(self) -> Airport | None:
        return self._service.tower.model.airport

    def close(self) -> None:
        if self.connection_state is not ConnectionState.CLOSED:
            self._service.publisher.remove_listener(self.notify_listeners)
            self._set_connection_state(ConnectionState.CLOSED)

    def _transmit_request(self, data: bytes, is_event: bool) -> dict[str, Any]:
        content, error_code = self._service.handle_request(data, self._principal)
        if error_code is not None:
            raise msgspec.json.decode(content, type=responses.ErrorResponse).to_error()
        return msgspec.json.decode(content, type=dict[str, Any])


def _to_fields(event: Event) -> dict[str, Any]:
    """Return the request fields of `event`, with null for each field that it clears."""
    if isinstance(event, Flight):
        return {**msgspec.to_builtins(replace(event, clear=())), **dict.fromkeys(event.clear)}
    return dict(msgspec.to_builtins(event))
