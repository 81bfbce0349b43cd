"""Read-only queries on the engine state."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from functools import cached_property
from typing import TYPE_CHECKING

from msgspec.structs import replace

from holdshort.airport.aircraft_types import find_aircraft_type
from holdshort.engine.planning_adapter import FlightSelection, PlanningQuery
from holdshort.engine.results import Board, BoardRow, FlightDifference, Stage, WhatIfResult
from holdshort.engine.state import EngineState
from holdshort.engine.turnaround_query import TurnaroundQuery
from holdshort.engine.undo import find_undo_entry, format_field_name
from holdshort.flights.controls import NotReady, Ready
from holdshort.flights.events import Flight
from holdshort.flights.matching import MAX_TAXI_S, get_first_actual_time, get_target_time
from holdshort.flights.record import MOVED_RETENTION_S, FlightRecord
from holdshort.flights.validation import MAX_CLOCK_SKEW_S
from holdshort.forecast.results import Forecast
from holdshort.planning.overdue import TAXIING_TIMEOUT_S
from holdshort.planning.results import ExcludedFlight, Plan
from holdshort.timestamps import compute_timestamp, to_datetime

if TYPE_CHECKING:
    from holdshort.engine.aircraft_tracker import AircraftTracker

_AIRBORNE_DISPLAY_S = 300.0
_CANCELLED_DISPLAY_S = 1800.0
_OVERDUE_DISPLAY_S = 6 * 3600.0
_DISPLAY_HORIZON_S = 24 * 3600.0
_LANDING_DISPLAY_S = 3600.0
_CURRENT_S = max(TAXIING_TIMEOUT_S, _LANDING_DISPLAY_S)
"""No plan or board reads a movement that ended longer ago than this."""


class _StoredFlights(FlightSelection):
    """The flights of a store at `now`. A lookup by key does not scan the store."""

    def __init__(self, state: EngineState, now: float) -> None:
        self.by_key, self._records, self._now = state.store.flights, state.store.records, now

    @cached_property
    def visible(self) -> Mapping[str, Flight]:
        return self._select_flights(self._now)

    @cached_property
    def current(self) -> Mapping[str, Flight]:
        return self._select_flights(self._now + MOVED_RETENTION_S - _CURRENT_S)

    def _select_flights(self, min_completed_expiry: float) -> dict[str, Flight]:
        now, flights = self._now, {}
        max_past_expiry = now + MOVED_RETENTION_S + MAX_CLOCK_SKEW_S
        for key, record in self._records.items():
            expires_at, flight = record.expires_at, record.flight
            if expires_at < min_completed_expiry:
                if expires_at < now or flight.atot or (flight.aibt and flight.aldt):
                    continue
            elif expires_at > max_past_expiry and not get_target_time(flight) and _is_future_movement(flight, now):
                continue
            flights[key] = flight
        return flights


class _TrackedPositions:
    def __init__(self, state: EngineState, tracker: AircraftTracker, now: float) -> None:
        self._state, self._tracker, self._now = state, tracker, now

    def is_tracked(self, key: str) -> bool:
        store, flight = self._state.store, self._state.store.flights[key]
        if flight.atot or not self._tracker.is_outbound(flight.callsign, self._now):
            return False
        return store.resolve_departure_key(flight.callsign, self._now) == key

    def refine_forecast(self, forecast: Forecast, key: str) -> Forecast:
        return self._tracker.refine_forecast(forecast, self._now, self._state.forecaster.get_route(key))


class StateQuery:
    """The forecasts, plan and board of `state` at `now`, which share one computation of the plan."""

    def __init__(self, state: EngineState, now: float) -> None:
        self.state, self.now = state, now
        self._flights = _StoredFlights(state, now)
        self.turnaround = TurnaroundQuery(state.turnaround, state.get_context(now), now)
        self.planning = PlanningQuery(
            state.model,
            state.forecaster,
            self._flights,
            state.controls,
            state.previous_plan,
            now,
            state.store.moving_flights.values(),
            _TrackedPositions(state, tracker, now) if (tracker := state.find_tracker(now)) else None,
            self.turnaround,
        )

    def compute_forecasts(self, keys: Sequence[str]) -> list[Forecast]:
        records = self.state.store.records
        return [
            _add_typed_fields(forecast, typed_fields) if (typed_fields := records[key].typed_fields) else forecast
            for key, forecast in zip(keys, self.planning.compute_forecasts(keys), strict=True)
        ]

    @cached_property
    def plan(self) -> Plan:
        """The planner's plan, with each departure that has no board row in `left_out`."""
        return _add_hidden_flights(self.planning.plan, self.state, self._flights.current, self.now)

    def discard_forecasts(self) -> None:
        """Keep the plan, but not the forecasts that it was computed from."""
        self.turnaround = TurnaroundQuery(self.state.turnaround, self.state.get_context(self.now), self.now)
        self.planning.discard_forecasts(self.turnaround)

    def build_board(self) -> Board:
        return _build_board(self, self._flights)


def _add_typed_fields(forecast: Forecast, typed_fields: frozenset[str]) -> Forecast:
    return forecast.replace_provenance(typed=tuple(map(format_field_name, sorted(typed_fields - {"callsign"}))))


def _add_hidden_flights(plan: Plan, state: EngineState, flights: Mapping[str, Flight], now: float) -> Plan:
    reported_keys = {flight.key for flight in plan.departures} | {flight.key for flight in plan.left_out}
    hidden_flights = [
        ExcludedFlight(key, flight.callsign, reason)
        for key, flight in flights.items()
        if not flight.atot and key not in reported_keys and not flight.is_arrival
        if (reason := _explain_hidden_flight(state.store.records[key], now))
    ]
    return replace(plan, left_out=(*plan.left_out, *hidden_flights)) if hidden_flights else plan


def _build_board(query: StateQuery, selection: FlightSelection) -> Board:
    state, now, plan, records = query.state, query.now, query.plan, query.state.store.records
    planned_departures = {departure.key: departure for departure in plan.departures}
    flights, sort_keys, landings = selection.current, {}, []
    for key, flight in flights.items():
        if key in planned_departures:
            continue
        if flight.aldt:
            if abs(now - (aldt := compute_timestamp(flight.aldt))) <= _LANDING_DISPLAY_S:
                landings.append((aldt, key))
        elif not flight.is_arrival and (sort_key := _get_unplanned_sort_key(records[key], now)):
            sort_keys[key] = sort_key
    keys = sorted(sort_keys, key=sort_keys.__getitem__)
    forecast_keys = [*planned_departures, *(key for key in keys if sort_keys[key][0] == 2)]
    airborne_count = sum(group == 0 for group, _ in sort_keys.values())
    keys[airborne_count:airborne_count] = planned_departures
    forecasts = dict(zip(forecast_keys, query.compute_forecasts(forecast_keys), strict=True))
    readiness_stages = _get_readiness_stages(state, to_datetime(now))
    left_out_keys = {flight.key for flight in plan.left_out}
    cleared, scheduled = Stage.CLEARED, Stage.SCHEDULED
    rows: list[BoardRow] = []
    left_out_rows: list[BoardRow] = []
    for key in keys:
        record, flight = records[key], state.get_flight(key)
        aircraft = find_aircraft_type(flight.type) if flight.type and not flight.wake else None
        (left_out_rows if key in left_out_keys else rows).append(
            BoardRow(
                key,
                flight,
                _get_milestone_stage(flight)
                or readiness_stages.get(key)
                or (cleared if flight.clearance else scheduled),
                aircraft.wake if aircraft else flight.wake,
                forecasts.get(key),
                planned_departures.get(key),
                record.typed_fields and record.typed_fields - {"callsign"},
                record.dropped,
            )
        )
    undo_entry, weather_time = find_undo_entry(state.undo_stack, now, None), state.find_weather_time(now)
    return Board(
        to_datetime(now),
        tuple(rows),
        plan,
        state.controls.prune_controls(selection.visible if state.controls.types else (), now),
        None if weather_time is None else state.weather[weather_time],
        None if weather_time is None else to_datetime(weather_time),
        tuple(records[key].flight for _, key in sorted(landings)),
        undo_entry.label if undo_entry else None,
        tuple(left_out_rows),
        state.revision,
        query.turnaround.build_arrival_rows(flights),
    )


def diff_boards(live_board: Board, what_if_board: Board) -> WhatIfResult:
    live_rows, what_if_rows = ({row.key: row for row in board.rows} for board in (live_board, what_if_board))
    differences = []
    for key in what_if_rows | live_rows:
        rows = old_row, new_row = live_rows.get(key), what_if_rows.get(key)
        old_forecast, new_forecast = (row and row.forecast for row in rows)
        if old_forecast is None and new_forecast is None:
            continue
        old_taxi_out_s, new_taxi_out_s = (
            forecast.taxi_out_s if forecast and not forecast.is_stopped else None
            for forecast in (old_forecast, new_forecast)
        )
        old_plan, new_plan = (row and row.planned for row in rows)
        differences.append(
            FlightDifference(
                key,
                (new_row or live_rows[key]).flight.callsign,
                old_row,
                new_row,
                _compute_shift_s(old_plan.tsat, new_plan.tsat) if old_plan and new_plan else None,
                _compute_shift_s(old_plan.ttot, new_plan.ttot) if old_plan and new_plan else None,
                None if old_taxi_out_s is None or new_taxi_out_s is None else new_taxi_out_s - old_taxi_out_s,
                new_forecast.occupancy_s - old_forecast.occupancy_s if old_forecast and new_forecast else None,
            )
        )
    return WhatIfResult(live_board, what_if_board, tuple(differences))


def _is_future_movement(flight: Flight, now: float) -> bool:
    actual_time = get_first_actual_time(flight) or flight.aldt or flight.aibt
    return actual_time is not None and actual_time.timestamp() > now + MAX_CLOCK_SKEW_S


def _explain_hidden_flight(record: FlightRecord, now: float) -> str | None:
    """Return why a departure that the planner did not report has no row either, or None if it needs no entry."""
    if _get_unplanned_sort_key(record, now) is not None:
        return None
    flight = record.flight
    if flight.cancelled:
        is_refiled = record.updated_at > record.field_updated_at.get("cancelled", record.updated_at)
        return "cancelled, and updated since" if is_refiled else None
    time = get_first_actual_time(flight) or get_target_time(flight)
    if (time.timestamp() if time else record.updated_at) > now:
        return "not due within 24 hours"
    return "no take-off reported" if get_first_actual_time(flight) else "no off-block reported"


def _get_unplanned_sort_key(record: FlightRecord, now: float) -> tuple[int, float] | None:
    """Return (group, time), or None to hide `flight`. Groups: airborne, planned, excluded, due, cancelled."""
    flight, updated_at = record.flight, record.updated_at
    if flight.atot:
        atot = compute_timestamp(flight.atot)
        return (0, atot) if abs(now - atot) <= _AIRBORNE_DISPLAY_S else None
    if flight.cancelled:
        return (4, updated_at) if now - updated_at <= _CANCELLED_DISPLAY_S else None
    first_actual_time, target_time = get_first_actual_time(flight), get_target_time(flight)
    time = compute_timestamp(reference_time) if (reference_time := first_actual_time or target_time) else updated_at
    if not -_DISPLAY_HORIZON_S <= now - time <= (MAX_TAXI_S if first_actual_time else _OVERDUE_DISPLAY_S):
        return None
    return 2 if time <= now or first_actual_time else 3, time


def _get_milestone_stage(flight: Flight) -> Stage | None:
    if flight.cancelled:
        return Stage.CANCELLED
    if flight.atot:
        return Stage.AIRBORNE
    if flight.runway_entry:
        return Stage.LINED_UP
    if flight.aobt:
        return Stage.TAXIING
    if flight.pushback_approval:
        return Stage.PUSHBACK_APPROVED
    return Stage.START_UP_APPROVED if flight.asat else None


def _get_readiness_stages(state: EngineState, now: datetime) -> dict[str, Stage]:
    ready_stages = {
        control.flight: Stage.READY
        for control in state.controls.filter_by_type(Ready)
        if control.at is None or control.at <= now
    }
    return ready_stages | {
        control.flight: Stage.NOT_READY
        for control in state.controls.filter_by_type(NotReady)
        if not control.until or now < control.until
    }


def _compute_shift_s(old_time: datetime | None, new_time: datetime | None) -> float | None:
    return (new_time - old_time).total_seconds() if old_time and new_time else None
