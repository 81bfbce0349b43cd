"""Combines the forecaster and the planner, so that every view has the same times."""

import math
from collections.abc import Collection, Mapping, Sequence
from functools import cached_property, lru_cache
from typing import NamedTuple, Protocol

from msgspec.structs import replace

from holdshort.airport.airport import Airport
from holdshort.airport.identifiers import normalize_runway, normalize_taxiway
from holdshort.engine.turnaround_query import TurnaroundQuery
from holdshort.errors import NoRouteError
from holdshort.flights.active_controls import ActiveControls
from holdshort.flights.controls import ConfigurationChange, RunwayChange
from holdshort.flights.events import Flight
from holdshort.forecast.adjustments import add_off_block_forecast, apply_slot, apply_stops
from holdshort.forecast.forecaster import Forecaster
from holdshort.forecast.model import Model
from holdshort.forecast.results import Forecast
from holdshort.planning.capacity import CapacityProblem, RunwayHour
from holdshort.planning.estimates import TaxiEstimate
from holdshort.planning.forecast_bounds import (
    PlanInfluence,
    RestrictionDetector,
    competes_for_slot,
    follow_plan,
    has_restrictions,
    may_be_overdue,
)
from holdshort.planning.planner import DeparturePlanner
from holdshort.planning.problem import FlightGroups, PlanningProblem, group_flights
from holdshort.planning.results import IssuedTargets, Plan, PreviousPlan
from holdshort.planning.scheduler_kernel import DepartureCandidate
from holdshort.planning.tracked_queue import separate_tracked_forecasts
from holdshort.runway.constraints import RunwayConstraints, StopInterval
from holdshort.runway.transitions import RunwayTimeline
from holdshort.timestamps import compute_timestamp

MAX_FULL_LENGTH_OFFSET_M = 200.0
"""An entry farther than this from the runway's start is an intersection."""
_DEFAULT_TAXI_OUT_S = 720.0


class RunwayAssignment(NamedTuple):
    runway: str
    sid: str | None


class PositionSource(Protocol):
    def is_tracked(self, key: str) -> bool:
        """Return whether the departure `key` has a current position away from its stand."""

    def refine_forecast(self, forecast: Forecast, key: str) -> Forecast:
        """Return `forecast`, of a tracked departure, from its position."""


class FlightSelection:
    """The flights of a query, each at its stand with its filed runway and SID. A subclass can narrow the scans."""

    def __init__(self, by_key: Mapping[str, Flight]) -> None:
        self.by_key = by_key

    @cached_property
    def visible(self) -> Mapping[str, Flight]:
        """The flights that exist at the time of the query."""
        return self.by_key

    @cached_property
    def current(self) -> Mapping[str, Flight]:
        """`visible`, possibly without the movements that ended too long ago to affect a plan or a board."""
        return self.by_key


class PlanningQuery:
    """The plan, the forecasts and the capacity of one state at `now`. Each is computed on demand.

    `moving_flights` are the departures between off-block and take-off, and the arrivals that have an `eldt` and no
    `aldt`. Without `turnaround`, a flight is assumed to leave its stand at its TSAT.
    """

    def __init__(
        self,
        model: Model,
        forecaster: Forecaster,
        flights: FlightSelection,
        controls: ActiveControls,
        previous_plan: PreviousPlan,
        now: float,
        moving_flights: Collection[Flight],
        positions: PositionSource | None = None,
        turnaround: TurnaroundQuery | None = None,
    ) -> None:
        self._model, self._forecaster, self._controls = model, forecaster, controls
        self._selection, self._flights, self._has_stops = flights, flights.by_key, bool(controls.stops)
        self._previous_plan, self._now = previous_plan, now
        self._moving_flights, self._positions = moving_flights, positions
        self._has_restrictions = has_restrictions(controls, moving_flights, now)
        self._turnaround = turnaround
        self._unplanned_forecasts: dict[str, Forecast] = {}
        self._widened_forecasts: dict[str, Forecast] = {}
        """The unplanned forecasts with the uncertainty of off-block, where the plan needed them."""

    @cached_property
    def plan(self) -> Plan:
        planner = self._planner
        if self._turnaround is None:
            return planner.build_plan()
        self._compute_unplanned_forecasts(keys := planner.list_unconfirmed_keys())
        interval_starts = {}
        for key in keys:
            forecast = self._widened_forecasts[key] = self._add_off_block(key, self._unplanned_forecasts[key])
            low_s = forecast.taxi_out_low_s if forecast.takeoff_low_s is None else forecast.takeoff_low_s
            interval_starts[key] = math.ceil(compute_timestamp(forecast.off_block) + round(low_s))
        return self._turnaround.add_inbound_alerts(planner.build_plan(interval_starts))

    def discard_forecasts(self, turnaround: TurnaroundQuery) -> None:
        """Keep the plan, but compute each forecast again, with `turnaround`."""
        self._turnaround, self._unplanned_forecasts, self._widened_forecasts = turnaround, {}, {}

    @cached_property
    def _planner(self) -> DeparturePlanner:
        """The planner with its TSATs assigned, from which the forecasts of flights at their stands start."""
        problem = PlanningProblem(self._constraints, self._groups, self._controls, self._previous_plan, self._now)
        estimates = self._estimate_taxi_times(problem.estimate_requests)
        taxiing = [d for d in problem.departures.values() if d.started]
        if self._has_restrictions:
            taxiing = [d for d in taxiing if not self._detector.is_forecast_invalid(d.key, d.flight)]
        self._compute_unplanned_forecasts([departure.key for departure in taxiing])
        for departure in taxiing:
            request, forecast = (departure.key, departure.assigned_runway), self._unplanned_forecasts[departure.key]
            start = compute_timestamp(forecast.off_block)
            times = start + forecast.taxi_out_low_s, start + forecast.taxi_out_s, start + forecast.taxi_out_high_s
            is_tracked = forecast.provenance.aircraft_ahead is not None
            estimates[request] = replace(estimates[request], takeoff_forecast=times, is_tracked=is_tracked)
        if closed_taxiways := self._controls.closed_taxiways:
            for (key, runway), estimate in estimates.items():
                if _is_blocked_by_closure(self._model.airport, self._flights[key], runway, closed_taxiways):
                    estimates[key, runway] = replace(estimate, route_blocked=True)
        return DeparturePlanner(problem, estimates)

    def compute_forecasts(self, keys: Sequence[str]) -> list[Forecast]:
        """Return the forecasts of `keys`. Only a flight at its stand, or a restricted one, needs the plan."""
        self._compute_unplanned_forecasts(keys)
        forecasts = []
        for key in keys:
            unplanned = self._unplanned_forecasts[key]
            forecast = self._apply_constraints(key, unplanned)
            widened = self._widened_forecasts.get(key) if forecast is unplanned else None
            forecasts.append(widened or self._add_off_block(key, forecast))
        return forecasts

    def compute_capacity(self, start: float, end: float) -> list[RunwayHour]:
        """Return demand and capacity for the runway hours that overlap `start` to `end`."""
        problem = CapacityProblem(self._model.airport, self._selection.visible, self._controls)
        rows = problem.compute_rows(self._estimate_taxi_times(problem.estimate_requests))
        return [row for row in rows if start - 3600 < row.hour.timestamp() < end]

    @cached_property
    def _groups(self) -> FlightGroups:
        return group_flights(self._selection.current, self._now)

    @cached_property
    def _constraints(self) -> RunwayConstraints:
        arrivals = self._groups.arrivals
        occupancies_s = self._turnaround.estimate_occupancies_s(arrivals) if self._turnaround else {}
        return RunwayConstraints(self._model.airport, self._controls, arrivals, occupancies_s)

    @cached_property
    def _detector(self) -> RestrictionDetector:
        return RestrictionDetector(self._constraints, self._controls, self._flights, self._moving_flights, self._now)

    @cached_property
    def _planned_departures(self) -> dict[str, DepartureCandidate]:
        """The planner's departures with their final TTOTs, which building the plan sets."""
        return self._planner.departures if self.plan.departures else {}

    def _estimate_taxi_times(self, requests: Sequence[tuple[str, str]]) -> dict[tuple[str, str], TaxiEstimate]:
        deicing_s = self._constraints.deicing_s
        estimates = estimate_taxi_times(self._forecaster, self._flights, requests, self._now, deicing_s)
        return dict(zip(requests, estimates, strict=True))

    def _compute_unplanned_forecasts(self, keys: Sequence[str]) -> None:
        """Cache the forecasts of `keys`, which start no earlier than their TSATs but do not yet follow their TTOTs."""
        flights, cache = self._flights, self._unplanned_forecasts
        if not (keys := [key for key in keys if key not in cache]):
            return
        stand_keys = [key for key in keys if _is_at_stand(flights[key])]
        off_blocks = self._forecast_off_blocks(stand_keys) if stand_keys else {}
        if not (keys := [key for key in keys if key not in cache]):
            return
        forecasts = self._compute_base_forecasts(keys, off_blocks)
        for key, forecast in forecasts.items():
            flight = flights[key]
            has_slot = (flight.ctot or flight.edct) and flight.atot is None
            cache[key] = apply_slot(forecast, flight, self._now) if has_slot else forecast

    def _compute_base_forecasts(self, keys: list[str], off_blocks: Mapping[str, float]) -> dict[str, Forecast]:
        """Forecast `keys` by the models and the positions. One tracked flight in a queue brings all the others."""
        positions, queue_keys = self._positions, []
        tracked_keys = list(filter(positions.is_tracked, keys)) if positions else []
        if positions and not all(_is_at_stand(self._flights[key]) for key in tracked_keys):
            departures = self._groups.departures
            queue_keys = [key for key in departures if not _is_at_stand(departures[key]) and positions.is_tracked(key)]
            keys = list(dict.fromkeys(keys + queue_keys))
        forecasts = dict(zip(keys, self._forecaster.compute_forecasts(keys, self._now, off_blocks), strict=True))
        if positions is None:
            return forecasts
        forecasts |= {key: positions.refine_forecast(forecasts[key], key) for key in {*tracked_keys, *queue_keys}}
        if queue := {key: forecasts[key] for key in queue_keys if forecasts[key].provenance.position_runway}:
            airborne = self._groups.airborne
            forecasts |= separate_tracked_forecasts(queue, self._flights, airborne, self._constraints, self._now)
        return forecasts

    def _forecast_off_blocks(self, keys: Sequence[str]) -> dict[str, float]:
        departures = [departure for key in keys if (departure := self._planner.departures.get(key))]
        tsats = {d.key: float(d.tsat) for d in departures if d.tsat}
        if self._turnaround is None:
            return tsats
        pinned_keys = {d.key for d in departures if d.tsat and (d.pinned_tsat or d.pinned_ttot)}
        forecasts = self._turnaround.forecast_off_blocks(keys, tsats, pinned_keys)
        return {key: compute_timestamp(forecast.time) for key, forecast in forecasts.items()}

    def _add_off_block(self, key: str, forecast: Forecast) -> Forecast:
        off_block = self._turnaround.off_blocks.get(key) if self._turnaround else None
        if off_block is None or forecast.provenance.aircraft_ahead is not None:
            return forecast
        stops = self._get_stops(self._planner.departures.get(key), forecast) if self._has_stops else ()
        return add_off_block_forecast(forecast, off_block, self._flights[key], self._now, stops)

    def _get_stops(self, departure: DepartureCandidate | None, forecast: Forecast) -> list[StopInterval]:
        runway = departure.get_option().runway if departure else normalize_runway(forecast.runway or "")
        return self._constraints.get_stops(runway)

    def _apply_constraints(self, key: str, forecast: Forecast) -> Forecast:
        flight = self._flights[key]
        if flight.atot is not None:
            return forecast
        is_tracked = forecast.provenance.aircraft_ahead is not None
        is_at_stand = flight.aobt is None and flight.runway_entry is None and not is_tracked
        influence = self._detector.get_influence(key, flight, forecast) if self._has_restrictions else None
        if flight.runway_entry and not is_tracked:
            # The occupancy model has no input for the spacing behind the previous movement.
            influence = influence or PlanInfluence.DELAYS
        if forecast.provenance.slot and not is_at_stand and competes_for_slot(flight, forecast, self._moving_flights):
            influence = influence or PlanInfluence.DELAYS
        needs_plan = is_at_stand or influence or may_be_overdue(forecast, self._now)
        departure = self._planned_departures.get(key) if needs_plan else None
        if departure is not None and departure.started and departure.overdue_s:
            influence = PlanInfluence.DELAYS
        if departure is not None and (is_at_stand or influence):
            forecast = follow_plan(forecast, departure, influence, self._now)
        if departure is not None and departure.not_ready and not departure.plannable:
            forecast = forecast.replace_provenance(unknown=(*forecast.unknown, "when the crew will be ready"))
        if not self._has_stops:
            return forecast
        is_stopped = departure is not None and departure.assignment is not None and departure.ttot is None
        return apply_stops(forecast, self._get_stops(departure, forecast), is_stopped=is_stopped)


def get_runway_assignment(
    flight: Flight, airport: Airport | None, controls: ActiveControls, now: float, issued_targets: IssuedTargets | None
) -> RunwayAssignment | None:
    """Return what the runway changes give `flight`, which is at its stand, or None if they do not affect it."""
    if not flight.runway or not has_runway_changes(controls):
        return None
    filed_runway, target_time = normalize_runway(flight.runway), flight.tobt or flight.sobt
    periods = [p for p in RunwayTimeline(airport, controls).get_periods(filed_runway, flight.sid) if p.end > now]
    takeoff = max(now, target_time.timestamp() if target_time else now) + _DEFAULT_TAXI_OUT_S
    if issued_targets and (planned := [period for period in periods if period.runway == issued_targets.runway]):
        periods, takeoff = planned, issued_targets.ttot or now
    period = next((period for period in periods if takeoff < period.end), periods[-1])
    return (
        None
        if (period.runway, period.sid) == (filed_runway, flight.sid)
        else RunwayAssignment(period.runway, period.sid)
    )


def has_runway_changes(controls: ActiveControls) -> bool:
    return RunwayChange in controls.types or ConfigurationChange in controls.types


def estimate_taxi_times(
    forecaster: Forecaster,
    flights: Mapping[str, Flight],
    requests: Sequence[tuple[str, str]],
    now: float,
    deicing_s: float | None,
) -> list[TaxiEstimate]:
    """Return an estimate for each (key, normalised runway). `deicing_s` replaces the model's de-icing time."""
    airport, estimates = forecaster.model.airport, []
    forecaster_requests = [
        (key, filed if (filed := flights[key].runway) and normalize_runway(filed) == runway else runway or None)
        for key, runway in requests
    ]
    unimpeded_estimates = forecaster.estimate_unimpeded(forecaster_requests, now)
    for (key, runway), unimpeded in zip(forecaster_requests, unimpeded_estimates, strict=True):
        unimpeded_s, occupancy_s, margin_s, entry_distance_m, pad_s = unimpeded
        flight = flights[key]
        if deicing_s is not None and flight.deicing:
            unimpeded_s, pad_s = unimpeded_s - pad_s + deicing_s, deicing_s
        # The cleared entry and the route's entry can differ, so either one makes it an intersection departure.
        is_intersection = (entry_distance_m or 0) > MAX_FULL_LENGTH_OFFSET_M
        if flight.entry and flight.runway in (None, runway):
            is_intersection = is_intersection or _is_intersection(airport, runway or "", flight.entry)
        estimates.append(TaxiEstimate(unimpeded_s, occupancy_s, margin_s, is_intersection, pad_s))
    return estimates


def _is_at_stand(flight: Flight) -> bool:
    return flight.aobt is None and flight.runway_entry is None and flight.atot is None


@lru_cache(maxsize=1024)
def _is_intersection(airport: Airport | None, runway: str, entry: str) -> bool:
    """Return whether `entry` is an intersection. An unknown entry is, which gives the longer separation."""
    entries = airport.get_entries(runway) if airport else {}
    entry_distances_m = [
        distance_m for name, distance_m in entries.items() if normalize_taxiway(name) == normalize_taxiway(entry)
    ]
    return not entry_distances_m or min(entry_distances_m) > MAX_FULL_LENGTH_OFFSET_M


def _is_blocked_by_closure(airport: Airport | None, flight: Flight, runway: str, closed: frozenset[str]) -> bool:
    if airport is None or not flight.stand or not _is_at_stand(flight):
        return False
    return not _has_route(airport, flight.stand, runway, closed) and _has_route(
        airport, flight.stand, runway, frozenset()
    )


def _has_route(airport: Airport, stand: str, runway: str, closed_taxiways: frozenset[str]) -> bool:
    try:
        airport.find_route(stand, runway, closed=closed_taxiways)
    except NoRouteError:
        return False
    return True
