"""Decides which flights are restricted, and makes their forecasts follow the plan."""

from collections.abc import Collection, Mapping
from enum import Enum, auto
from functools import cached_property

from holdshort.airport.identifiers import normalize_runway
from holdshort.flights.active_controls import ActiveControls
from holdshort.flights.controls import (
    Deicing,
    NotReady,
    Pin,
    PinOrder,
    Ready,
    Setting,
    TaxiwayClosure,
    WakeScheme,
)
from holdshort.flights.events import Flight
from holdshort.forecast.adjustments import apply_target_time
from holdshort.forecast.results import Forecast
from holdshort.planning.overdue import TAXIING_GRACE_S
from holdshort.planning.scheduler_kernel import DepartureCandidate
from holdshort.runway.constraints import Landing, RunwayConstraints
from holdshort.runway.dependencies import get_runway_dependency
from holdshort.runway.schedule_kernel import RunwaySchedule
from holdshort.runway.slots import get_slot
from holdshort.timestamps import compute_timestamp

_NON_RESTRICTING_CONTROLS = frozenset({Ready, NotReady, Setting, TaxiwayClosure, WakeScheme})
_MAX_ROUTINE_WAIT_S = 240
"""The models have learned waits up to this long, for a landing or a backtrack, from the history."""


class PlanInfluence(Enum):
    DELAYS = auto()
    """The take-off is forecast no earlier than its TTOT."""
    DETERMINES = auto()
    """The models cannot represent the flight's situation, so the take-off is forecast at its TTOT."""


def follow_plan(
    forecast: Forecast, departure: DepartureCandidate, influence: PlanInfluence | None, now: float
) -> Forecast:
    """Move `forecast` to the TTOT if `influence` requires that or, without an influence, if it excludes the TTOT."""
    if (ttot := departure.ttot) is None:
        return forecast
    start_time = compute_timestamp(forecast.off_block)
    if influence is None:
        # A delay that comes from the forecasts themselves is not fed back into them.
        must_move = ttot > start_time + (forecast.taxi_out_high_s + departure.ttot_shift_s) + 1
    else:
        must_move = ttot > start_time + forecast.taxi_out_s + (0.5 if departure.runway_entry else 1)
        if influence is PlanInfluence.DETERMINES and not departure.conflict:
            # A flight that is forecast to leave its stand late may be unable to make its TTOT.
            is_at_stand = not departure.started and forecast.provenance.aircraft_ahead is None
            is_late = is_at_stand and start_time > (departure.tsat or start_time)
            must_move = must_move or not is_late or start_time + forecast.unimpeded_s <= ttot
    return apply_target_time(forecast, departure.flight, ttot, now) if must_move else forecast


def may_be_overdue(forecast: Forecast, now: float) -> bool:
    """Return whether the plan can have moved a taxiing flight to the first gap that delays no other flight."""
    return now > compute_timestamp(forecast.off_block) + forecast.unimpeded_s + TAXIING_GRACE_S


def competes_for_slot(flight: Flight, forecast: Forecast, moving_flights: Collection[Flight]) -> bool:
    """Return whether `flight` is held for its slot, which overlaps that of another flight that has left its stand."""
    if forecast.provenance.slot is None or (slot := get_slot(flight)) is None:
        return False
    if compute_timestamp(forecast.off_block) + forecast.taxi_out_s < slot.target:
        return False
    other_slots = (get_slot(other) for other in moving_flights if other is not flight)
    return any(other and other.start < slot.end and slot.start < other.end for other in other_slots)


def has_restrictions(controls: ActiveControls, moving_flights: Collection[Flight], now: float) -> bool:
    """Return False if no taxiing flight can be restricted. It is much faster than building the constraints."""
    if controls.stops or not controls.types <= _NON_RESTRICTING_CONTROLS:
        return True
    return any(flight.eldt or (flight.runway_entry and _is_holding_on_runway(flight, now)) for flight in moving_flights)


class RestrictionDetector:
    def __init__(
        self,
        constraints: RunwayConstraints,
        controls: ActiveControls,
        flights: Mapping[str, Flight],
        moving_flights: Collection[Flight],
        now: float,
    ) -> None:
        self._constraints, self._now = constraints, now
        self._has_deicing_control = bool(controls.filter_by_type(Deicing))
        self._pinned_times = {pin.flight: pin.ttot.timestamp() for pin in controls.filter_by_type(Pin) if pin.ttot}
        self._ordered_keys = {
            key
            for order in controls.filter_by_type(PinOrder)
            for key in (order.flight, order.ahead_of or order.behind or "")
            if key in flights and flights[key].aobt and not flights[key].atot
        }
        self._blocked_from: dict[str, float] = {}
        """By runway, the time from which a pin or a holding aircraft can displace a taxiing flight."""
        blockers = [(flights[key], time) for key, time in self._pinned_times.items() if key in flights]
        blockers += [(flights[key], now) for key in self._ordered_keys]
        blockers += [(flight, now) for flight in moving_flights if _is_holding_on_runway(flight, now)]
        for flight, time in sorted(blockers, key=lambda blocker: -blocker[1]):
            if not flight.atot and not flight.cancelled:
                self._blocked_from[normalize_runway(flight.runway or "")] = time

    def is_forecast_invalid(self, key: str, flight: Flight) -> bool:
        """Return whether a pin, a de-icing control or a wait through a stop invalidates the models' forecast."""
        if key in self._pinned_times or key in self._ordered_keys or (flight.deicing and self._has_deicing_control):
            return True
        if flight.aobt is None:
            return False
        aobt, stops = flight.aobt.timestamp(), self._constraints.get_stops(normalize_runway(flight.runway or ""))
        return any(stop.start <= self._now and stop.until > aobt + _MAX_ROUTINE_WAIT_S for stop in stops)

    def get_influence(self, key: str, flight: Flight, forecast: Forecast) -> PlanInfluence | None:
        if self.is_forecast_invalid(key, flight):
            return PlanInfluence.DETERMINES
        constraints, runway = self._constraints, normalize_runway(forecast.runway or "")
        start_time = forecast.off_block.timestamp()
        earliest_time = start_time + _MAX_ROUTINE_WAIT_S
        latest_time = start_time + forecast.taxi_out_high_s + _MAX_ROUTINE_WAIT_S
        separation_class = constraints.build_takeoff(key, flight, runway, flight.sid).separation_class
        is_restricted = (
            any(
                time < latest_time and get_runway_dependency(constraints.airport, other, runway)
                for other, time in self._blocked_from.items()
            )
            or constraints.timeline.is_opened_after(runway, self._now)
            or any(stop.start < latest_time and stop.until > earliest_time for stop in constraints.get_stops(runway))
            or any(
                flow.start < latest_time and flow.until > self._now and flow.applies_to(separation_class)
                for flow in constraints.flow_restrictions
            )
            or self._is_blocked_by_landings(key, flight, runway, forecast)
        )
        return PlanInfluence.DELAYS if is_restricted else None

    @cached_property
    def _expected_landings(self) -> list[Landing]:
        return [landing for landing in self._constraints.landings if landing.is_expected]

    def _is_blocked_by_landings(self, key: str, flight: Flight, runway: str, forecast: Forecast) -> bool:
        start_time = forecast.off_block.timestamp()
        offsets_s = forecast.taxi_out_low_s, forecast.taxi_out_s, forecast.taxi_out_s - _MAX_ROUTINE_WAIT_S
        times = [round(start_time + offset_s) for offset_s in offsets_s]
        landings = [landing for landing in self._expected_landings if -900 < landing.time.timestamp() - times[0] < 3600]
        if len(landings) < 2:
            return False
        takeoff = self._constraints.build_takeoff(key, flight, runway, flight.sid, round(forecast.occupancy_s))
        schedule = RunwaySchedule(self._constraints, [takeoff], landings)
        return any(schedule.find_earliest_time(takeoff, time)[0] > time + _MAX_ROUTINE_WAIT_S for time in times)


def _is_holding_on_runway(flight: Flight, now: float) -> bool:
    """Return whether `flight` is lined up, and must wait longer than is routine for its slot to open."""
    if flight.runway_entry is None or (slot := get_slot(flight)) is None:
        return False
    return slot.start > max(flight.runway_entry.timestamp() + _MAX_ROUTINE_WAIT_S, now - _MAX_ROUTINE_WAIT_S)
