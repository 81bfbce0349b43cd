"""Execution of requests on a tower. The line protocol and the server share it."""

from collections.abc import Callable
from datetime import datetime
from typing import Any

from msgspec import UNSET, Struct

from holdshort.engine import TimestampedEvent, Tower, UpdateResult
from holdshort.errors import InputError, NoRouteError
from holdshort.protocol import requests, responses
from holdshort.protocol.codec import decode_request, encode_response
from holdshort.protocol.parsing import ParsedRequest, parse_request
from holdshort.protocol.typed_requests import decode_typed_request
from holdshort.protocol.wire_types import convert_to_wire
from holdshort.tracking.sbs_feed import FeedStatus


def handle_encoded_request(
    data: bytes, execute_request: Callable[[ParsedRequest], Struct], default_time: datetime | None = None
) -> tuple[bytes, responses.ErrorResponse | None]:
    """Return the encoded response to the JSON request `data`, and the error if it failed."""
    request_id = UNSET
    try:
        if request := decode_typed_request(data):
            request_id = request.id
        else:
            values = decode_request(data)
            request_id = values.pop("id", UNSET)
            request = parse_request(values, default_time)
        return encode_response(execute_request(request), True, request_id), None
    except Exception as error:
        # The client blocks on a response, so an internal error must also produce one.
        response = responses.ErrorResponse.from_error(error)
        return encode_response(response, False, request_id), response


class RequestDispatcher:
    """Executes requests on `tower`. Unless `issues_plans` is set, no query changes it."""

    def __init__(self, tower: Tower, *, issues_plans: bool = True) -> None:
        self.tower = tower
        self.feed_status: FeedStatus | None = None
        self._issues_plans = issues_plans

    def handle_line(self, line: bytes) -> bytes:
        return handle_encoded_request(line, self.execute_request)[0]

    def execute_request(self, request: ParsedRequest) -> Struct:
        """Return the response to `request`, in the form in which it is sent."""
        if request.operation.name == "undo":
            label = self.tower.undo(_require_time(request), source=request.source, timestamp=request.timestamp)
            return responses.UndoResponse(label, self.tower.revision)
        if request.operation.category == "event":
            result = self._apply_event(request)
            return responses.UpdateResponse(
                key=result.key,
                revision=result.revision,
                ignored=result.ignored,
                event_count=result.event_count,
                dropped=result.dropped,
            )
        response: Struct = convert_to_wire(self._execute_query(request))
        return response

    def build_status(self, now: datetime | None, source: str | None) -> responses.TowerStatus:
        tower = self.tower
        return responses.TowerStatus(
            model=tower.model.name,
            simulated=tower.model.simulated,
            notice=tower.notice,
            feed=self.feed_status,
            sources=(),
            protocol_version=responses.PROTOCOL_VERSION,
            revision=tower.revision,
            time=now,
            client=source,
            role=None,
            undo=None if now is None else tower.get_undo_label(now, source),
        )

    def _apply_event(self, request: ParsedRequest) -> UpdateResult:
        tower, body, now, timestamp = self.tower, request.body, _require_time(request), request.timestamp
        typed, source = bool(request.typed), request.source or ""
        match request.operation.name:
            case "mark":
                tower.mark(body.flight, body.stage, now, source=source, timestamp=timestamp)
                return UpdateResult(tower.revision, event_count=1)
            case "batch":
                events = [
                    item
                    if timestamp is None or isinstance(item, TimestampedEvent)
                    else TimestampedEvent(item, timestamp)
                    for item in body.events
                ]
                return tower.update_all(events, now, typed=typed, source=source)
            case "import":
                return tower.apply_flight_list(
                    body.flights, now, source=source, timestamp=timestamp, columns=body.columns
                )
            case "message":
                from holdshort.protocol.message_intake import apply_message_text

                return apply_message_text(tower, body.text, now, received_at=timestamp, typed=typed, source=source)
        return tower.apply_event(body, now, typed=typed, source=source, timestamp=timestamp)

    def _execute_query(self, request: ParsedRequest) -> Any:
        tower, body = self.tower, request.body
        match request.operation.name:
            case "forecast":
                return tower.forecast(body.flight, _require_time(request), issue=self._issues_plans)
            case "arrival":
                return tower.forecast_arrival(body.flight, _require_time(request))
            case "route":
                return self._find_route(body, request.time)
            case "plan":
                return tower.plan(_require_time(request), issue=self._issues_plans)
            case "board":
                return tower.board(_require_time(request), issue=self._issues_plans)
            case "what_if":
                events = [item.event if isinstance(item, TimestampedEvent) else item for item in body.events]
                return tower.what_if(events, _require_time(request))
            case "capacity":
                return responses.CapacityResponse(tower.capacity(_require_time(request)))
            case "accuracy":
                return tower.accuracy(_require_time(request))
            case "aircraft":
                return responses.AircraftResponse(tower.aircraft(_require_time(request)))
            case "movements":
                return responses.MovementsResponse(tower.movements(body.since))
            case "airport":
                airport = tower.model.airport
                return responses.AirportResponse(airport.to_geojson() if airport else None)
            case "audit":
                return responses.AuditResponse(tower.read_audit_log(body.since, body.limit))
            case "status":
                return self.build_status(request.time, None)
        raise NotImplementedError(request.operation.name)

    def _find_route(self, query: requests.RouteQuery, now: datetime | None) -> Any:
        if query.flight is not None:
            if query != requests.RouteQuery(query.flight, geometry=query.geometry, details=query.details):
                raise InputError("the route of a flight takes no stand, runway, entry, type or closed")
            if (route := self.tower.route(query.flight, now)) is None:
                raise NoRouteError(f"{query.flight} has no route")
        elif query.stand is None or query.runway is None:
            raise InputError("a route needs a stand and a runway, or a flight")
        else:
            closed = self.tower.controls.closed_taxiways if query.closed is None else query.closed
            route = self.tower.model.route(query.stand, query.runway, entry=query.entry, type=query.type, closed=closed)
        return responses.RouteResponse(
            **route.get_columns(),
            geometry=route.geometry if query.geometry else UNSET,
            handover_distances_m=route.handover_distances_m if query.geometry else UNSET,
            details=route if query.details else UNSET,
        )


def _require_time(request: ParsedRequest) -> datetime:
    if request.time is None:
        raise InputError('time is missing; expected a value such as "2024-07-01T08:00:00Z"')
    return request.time
