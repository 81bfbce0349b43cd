"""Validation against the state: an event that passes can always be applied."""

from collections.abc import Iterable, Sequence
from typing import Any

import msgspec
from msgspec.structs import replace

from holdshort.airport.identifiers import normalize_runway
from holdshort.engine.repeats import compute_digest, has_digest
from holdshort.engine.results import IgnoredField
from holdshort.engine.state import EngineState
from holdshort.engine.transactions import TimestampedEvent, TowerEvent, TransactionEvent
from holdshort.engine.undo import format_event_label
from holdshort.errors import ErrorCode, HoldshortError, InputError, UnknownFlightError, quote_value
from holdshort.flights.controls import (
    FLIGHT_FIELDS,
    ConfigurationChange,
    Control,
    ExpectedArrival,
    TaxiwayClosure,
    TimedControl,
)
from holdshort.flights.events import MILESTONES, Flight, Position, Weather, get_set_fields
from holdshort.flights.matching import get_reference_time
from holdshort.flights.record import IgnoreReason, UpdateContext, merge_update, split_turnaround
from holdshort.flights.store import FlightStore
from holdshort.flights.validation import MAX_CLOCK_SKEW_S, validate_event, validate_field
from holdshort.runway.transitions import resolve_configuration
from holdshort.timestamps import format_iso_time, validate_timestamp

MAX_FLIGHTS = 50_000
MAX_CONTROLS = 5000
_MAX_EVENT_GAP_S = 3600.0
"""The time that can have passed since the last transaction, when `now` is wrong and does not tell."""


def is_repeat(state: EngineState, digest: int, timestamp: float, is_command: bool) -> bool:
    """Return whether the event or call with `digest` was already applied.

    While the clock stands still, a person's command, or anything after an undo, is a new decision.
    """
    return has_digest(state.digests, digest, timestamp) and not (
        timestamp == state.last_time and (is_command or state.last_kind == "undo")
    )


class EventValidator:
    """Validates the events of one call at the host's time `now`, and separates the repeats."""

    def __init__(self, state: EngineState, now: float, typed: bool, *, skip_repeats: bool = True) -> None:
        self.accepted: list[TransactionEvent] = []
        self.repeats: list[IgnoredField] = []
        self.repeated_key: str | None = None
        self._state, self._now, self._typed, self._skip_repeats = state, now, typed, skip_repeats
        self._store = state.store
        self._simulated_count = self._new_control_count = 0
        self._current_flight_count: int | None = None

    def add_events(self, events: Iterable[TowerEvent | TimestampedEvent], timestamp: float) -> None:
        """Add a batch, whose items have `timestamp` unless they have their own."""
        events = list(events)
        if len(events) > MAX_FLIGHTS:
            raise InputError(f"a batch holds at most {MAX_FLIGHTS:,} events", ErrorCode.LIMIT_EXCEEDED)
        for index, item in enumerate(events):
            event = item.event if isinstance(item, TimestampedEvent) else item
            try:
                self.add_event(
                    event,
                    validate_timestamp(item.timestamp) if isinstance(item, TimestampedEvent) else timestamp,
                    index,
                )
            except HoldshortError as error:
                raise error.with_event_index(index, event.callsign if isinstance(event, Flight) else "") from None

    def add_event(self, event: Any, timestamp: float, index: int = 0) -> None:
        state, now, digest = self._state, self._now, None
        if is_flight := isinstance(event, Flight):
            # A clock that went back is no evidence that an actual time is in the future.
            is_clock_behind = now < state.last_time - MAX_CLOCK_SKEW_S
            event = validate_event(event, state.last_time + _MAX_EVENT_GAP_S if is_clock_behind else now)
            if (event.origin or event.destination) and not event.direction:
                event = _infer_direction(state, event)
        elif isinstance(event, Position):
            self._add_position(event, timestamp, index)
            return
        elif isinstance(event, (Weather, Control)):
            event = validate_event(event, now)
        else:
            raise InputError(f"{quote_value(event)} is not a Flight, Weather, Position or control")
        if self._skip_repeats:
            digest = compute_digest(event, timestamp, self._typed)
            if has_digest(state.digests, digest, timestamp) and is_repeat(
                state, digest, timestamp, timestamp == now and self._is_command(event)
            ):
                self._report_repeat(event, timestamp, index)
                return
        if not is_flight:
            event = self._validate_control(event) if isinstance(event, Control) else event
        elif self._typed or len(self._store.records) + len(self.accepted) >= MAX_FLIGHTS:
            self._validate_flight(event, timestamp)
        self.accepted.append(TransactionEvent(event, timestamp, digest, index))

    def _add_position(self, position: Position, timestamp: float, index: int) -> None:
        position = validate_event(position, self._now)
        if self._state.model.airport is None:
            raise InputError("positions need an airport, and this pack was fitted without one")
        self.accepted.append(TransactionEvent(position, timestamp, None, index))

    def _is_command(self, event: TowerEvent) -> bool:
        """Return whether `event` is typed, a control, or cancels or refiles its flight."""
        if self._typed or not isinstance(event, Flight):
            return self._typed or isinstance(event, Control)
        key = self._state.store.find_matching_key(event, self._now)
        return key is not None and bool(event.cancelled) != bool(self._state.store.flights[key].cancelled)

    def _report_repeat(self, event: TowerEvent, timestamp: float, index: int) -> None:
        key, names = None, [str(event.__struct_config__.tag)]
        if isinstance(event, Flight):
            key = self.repeated_key = self._state.store.find_matching_key(split_turnaround(event)[-1], timestamp)
            stored = self._state.store.flights.get(key or "", Flight())
            values = get_set_fields(event) | dict.fromkeys(event.clear)
            names = [
                name
                for name, value in values.items()
                if name not in ("callsign", "flight_id") and value != getattr(stored, name)
            ]
        self.repeats += (IgnoredField(index, key, name, IgnoreReason.REPEATED) for name in names)

    def _validate_flight(self, flight: Flight, timestamp: float) -> None:
        store = self._state.store
        key = store.find_matching_key(flight, timestamp)
        if self._typed:
            if key is None and not flight.callsign:
                raise UnknownFlightError(f"{quote_value(flight.flight_id)} is not a known flight")
            context = UpdateContext(timestamp, typed=True)
            _validate_milestone_order(merge_update(store.records.get(key or ""), flight, context, {}).flight, flight)
        if key is None and len(store.records) + len(self.accepted) >= MAX_FLIGHTS:
            self._count_new_flight()

    def _count_new_flight(self) -> None:
        """Raise if the flight exceeds the limit. Expired flights that await eviction do not count."""
        store = self._state.store
        if self._current_flight_count is None:
            self._current_flight_count = sum(record.expires_at >= self._now for record in store.records.values()) + sum(
                isinstance(item.event, Flight) and store.find_matching_key(item.event, item.timestamp) is None
                for item in self.accepted
            )
        self._current_flight_count += 1
        if self._current_flight_count > MAX_FLIGHTS:
            raise InputError(f"a tower holds at most {MAX_FLIGHTS:,} flights", ErrorCode.LIMIT_EXCEEDED)

    def _validate_control(self, control: Control) -> Control:
        state = self._state
        resolved_fields: dict[str, Any] = {
            name: self._simulate_accepted_flights().resolve_departure_key(value, self._now)
            for name in FLIGHT_FIELDS
            if (value := getattr(control, name, None))
        }
        if isinstance(control, TaxiwayClosure):
            taxiway = state.model.airport and state.model.airport.find_taxiway_name(control.taxiway)
            if not control.lift and not taxiway:
                raise InputError(f"there is no taxiway {quote_value(control.taxiway)}")
            resolved_fields["taxiway"] = taxiway or control.taxiway
        if isinstance(control, ExpectedArrival) and control.wake is not None:
            resolved_fields["wake"] = validate_field("wake", control.wake)
        if isinstance(control, ConfigurationChange):
            control = resolve_configuration(state.model.airport, control)
        if not control.lift:
            for runway in control.runways:
                _validate_runway(state, runway)
            until = control.until if isinstance(control, TimedControl) and control.start is None else None
            if until is not None and until.timestamp() <= self._now:
                raise InputError(f"{control.kind}: until must be in the future")
        self._new_control_count += not control.lift
        if not control.lift and len(state.controls) + self._new_control_count > MAX_CONTROLS:
            raise InputError(f"a tower holds at most {MAX_CONTROLS:,} controls", ErrorCode.LIMIT_EXCEEDED)
        # The conversion gives each field its declared type, as a restart does, and repeats the control's checks.
        try:
            return msgspec.convert(msgspec.to_builtins(replace(control, **resolved_fields)), type(control))
        except (msgspec.ValidationError, TypeError) as error:
            raise InputError(f"{control.kind}: {error}") from None

    def _simulate_accepted_flights(self) -> FlightStore:
        """Return the store after the accepted events, because a control may name a flight that they add."""
        for item in self.accepted[self._simulated_count :]:
            if not isinstance(item.event, Flight):
                continue
            if self._store is self._state.store:
                self._store = self._store.copy()
            context = UpdateContext(min(item.timestamp, self._now), self._state.last_time, self._typed, self._now)
            for movement in split_turnaround(item.event):
                matched_key = self._store.find_matching_key(movement, context.timestamp)
                key, record, update = self._store.match_update(movement, matched_key)
                self._store.put_record(key, merge_update(record, update, context, {}))
        self._simulated_count = len(self.accepted)
        return self._store


def build_undo_label(state: EngineState, items: Sequence[TransactionEvent]) -> str:
    if len(items) != 1:
        return f"{len(items)} changes"
    event = items[0].event
    if isinstance(event, Flight):
        key = state.store.find_matching_key(event, items[0].timestamp)
        if key is None:
            return f"new flight {event.callsign or event.flight_id}"
    else:
        key = getattr(event, "flight", None)
    return format_event_label(event, state.store.flights[key].callsign or key if key else "")


def _infer_direction(state: EngineState, flight: Flight) -> Flight:
    """Return `flight` as an arrival if it has no time, and its origin or destination shows that it is inbound."""
    if flight.sid or get_reference_time(flight) or not (icao := state.model.airport and state.model.airport.icao):
        return flight
    origin, destination = (flight.origin or "").upper(), (flight.destination or "").upper()
    is_inbound = origin != icao and (destination == icao if destination else len(origin) == len(icao))
    return replace(flight, direction="arrival") if is_inbound else flight


def _validate_runway(state: EngineState, runway: str | None) -> None:
    """Reject an unknown `runway`, as the control would have no effect. Any runway in use is valid."""
    airport = state.model.airport
    if runway is None or airport is None or airport.find_runway(runway):
        return
    if not any(
        flight.runway and normalize_runway(flight.runway) == normalize_runway(runway)
        for flight in state.get_flights().values()
    ):
        raise InputError(f"there is no runway {quote_value(runway)}; the runways are {' '.join(airport.runways)}")


def _validate_milestone_order(flight: Flight, manual_update: Flight) -> None:
    """Raise InputError if `manual_update` puts the milestones of `flight` out of order.

    Feed updates are not validated this way, because a correction may follow.
    """
    times = [(name, time) for name in MILESTONES if (time := getattr(flight, name)) is not None]
    for index, (earlier_name, earlier_time) in enumerate(times):
        for name, time in times[index + 1 :]:
            if time < earlier_time and (getattr(manual_update, name) or getattr(manual_update, earlier_name)):
                raise InputError(
                    f"{name} {format_iso_time(time)} would be before {earlier_name} {format_iso_time(earlier_time)}"
                )
