"""Conversion of flights and controls to the planner's input."""

import math
from collections import Counter
from collections.abc import Mapping
from operator import attrgetter
from typing import NamedTuple

from msgspec.structs import replace

from holdshort.airport.identifiers import normalize_runway
from holdshort.errors import InputError
from holdshort.flights.active_controls import ActiveControls
from holdshort.flights.controls import NotReady, Pin, PinOrder, Ready
from holdshort.flights.events import Flight
from holdshort.flights.plan_settings import HORIZON_S, MAX_SETTING_S
from holdshort.planning.estimates import EstimateTable
from holdshort.planning.overdue import TAXIING_TIMEOUT_S, OverdueDetector
from holdshort.planning.results import ExcludedFlight, PreviousPlan
from holdshort.planning.scheduler_kernel import DepartureCandidate, ceil_timestamp
from holdshort.runway.constraints import RunwayConstraints
from holdshort.runway.schedule_kernel import RunwaySchedule
from holdshort.runway.separation import RunwayOperation
from holdshort.runway.transitions import RunwayPeriod
from holdshort.timestamps import compute_timestamp, to_datetime

MAX_DEPARTURES = 3000
"""The busiest airports have about 400 departures in three hours."""

_ACTIVE_RUNWAY_WINDOW_S = 1800
_FLOW_WINDOW_S = 3600
"""The longest interval of a flow restriction."""


class FlightGroups(NamedTuple):
    """The flights that affect a plan, by key."""

    departures: dict[str, Flight]
    airborne: dict[str, Flight]
    arrivals: dict[str, Flight]


def group_flights(flights: Mapping[str, Flight], now: float) -> FlightGroups:
    groups = departures, airborne, arrivals = FlightGroups({}, {}, {})
    min_atot, min_aldt = to_datetime(now - TAXIING_TIMEOUT_S), to_datetime(now - _ACTIVE_RUNWAY_WINDOW_S)
    for key, flight in flights.items():
        if flight.cancelled:
            continue
        if flight.atot is not None:
            if flight.atot > min_atot:
                airborne[key] = flight
        elif not flight.is_arrival:
            departures[key] = flight
        elif (landing_time := flight.aldt or flight.eldt) is not None and landing_time > min_aldt:
            arrivals[key] = flight
    return groups


class PlanningProblem:
    """The departures to plan at `now`. The planner needs an estimate for each of `estimate_requests`."""

    def __init__(
        self,
        constraints: RunwayConstraints,
        flights: FlightGroups,
        controls: ActiveControls,
        previous_plan: PreviousPlan,
        now: float,
    ) -> None:
        self.constraints, self.controls, self.previous_plan = constraints, controls, previous_plan
        self.time, self.now = to_datetime(now), math.ceil(now)
        self.departures: dict[str, DepartureCandidate] = {}
        self.excluded_flights: list[ExcludedFlight] = []
        self.last_takeoffs: dict[str, RunwayOperation] = {}
        """The last actual take-off of each runway. `build_schedule` sets it."""
        self.landings = [
            landing
            for landing in constraints.landings
            if -MAX_SETTING_S < compute_timestamp(landing.time) - now < 2 * HORIZON_S
        ]
        self._airborne = flights.airborne
        self._overdue_detector = OverdueDetector(constraints, flights.airborne.values(), self.now)
        self._add_departures(flights.departures)
        if len(self.departures) > MAX_DEPARTURES:
            raise InputError(
                f"a plan is limited to {MAX_DEPARTURES:,} flights; got {len(self.departures):,} departures"
            )
        self._assign_periods()
        self.estimate_requests = [(key, period.runway) for key, d in self.departures.items() for period in d.periods]

    def build_schedule(self, estimates: EstimateTable) -> RunwaySchedule:
        """Complete the departures from `estimates`, and return a schedule of the landings and actual take-offs."""
        taxiing: list[RunwayOperation] = []
        constraints, window_s, now = self.constraints, self.constraints.settings.tsat_window_s, self.now
        for departure in sorted(self.departures.values(), key=attrgetter("started"), reverse=True):
            departure.build_options(constraints, estimates, now)
            if departure.is_due(now) and (late_s := self._overdue_detector.update_departure(departure, taxiing)):
                del self.departures[departure.key]
                self._exclude_flight(departure, late_s)
                continue
            departure.compare_with_issued_targets(window_s, now)
            if departure.started and not departure.overdue_s:
                taxiing.append(departure.options[0].takeoff)
        takeoffs = [option.takeoff for departure in self.departures.values() for option in departure.options]
        actual_takeoffs = self._build_actual_takeoffs(max([takeoff.deicing_s for takeoff in takeoffs], default=0))
        schedule = RunwaySchedule(self.constraints, takeoffs + [t for _, t in actual_takeoffs], self.landings)
        for time, takeoff in actual_takeoffs:
            schedule.add_takeoff(takeoff, time)
            self.last_takeoffs[takeoff.separation_class.runway] = takeoff
        return schedule

    def _add_departures(self, flights: Mapping[str, Flight]) -> None:
        controls, issued_targets, now, horizon = (
            self.controls,
            self.previous_plan.flights,
            self.now,
            self.now + HORIZON_S,
        )
        pins = {pin.flight: pin for pin in controls.filter_by_type(Pin)}
        orders = {order.flight: (order.ahead_of, order.behind) for order in controls.filter_by_type(PinOrder)}
        ready_times = {call.flight: ceil_timestamp(call.at) for call in controls.filter_by_type(Ready)}
        not_ready_calls = {call.flight: call for call in controls.filter_by_type(NotReady)}
        for key, flight in flights.items():
            departure = DepartureCandidate(key, flight, issued_targets.get(key), ready_times.get(key), now)
            if departure.due_time > horizon and not departure.started and key not in pins:
                continue
            departure.apply_controls(pins.get(key), not_ready_calls.get(key), orders.get(key), now)
            # Exclude stale flights first: estimating their taxi times would dominate a long replay's cost.
            if departure.is_due(now) and (late_s := self._overdue_detector.get_stale_time_s(departure)):
                self._exclude_flight(departure, late_s)
            else:
                self.departures[key] = departure

    def _assign_periods(self) -> None:
        timeline, departures = self.constraints.timeline, self.departures.values()
        has_all_runways = all([d.flight.runway for d in departures] + [f.runway for f in self._airborne.values()])
        self._active_runways = [] if has_all_runways else self._rank_active_runways()
        for departure in () if has_all_runways else departures:
            departure.assign_runway(self._resolve_runway(departure.key, departure.flight))
        if not timeline:
            return
        used_runways = {normalize_runway(flight.runway) for flight in self._list_recent_takeoffs() if flight.runway}
        opening_times = timeline.compute_opening_times({d.assigned_runway for d in departures}, used_runways, self.now)
        for departure in departures:
            runway, sid, issued = departure.assigned_runway, departure.flight.sid, departure.issued_targets
            periods = timeline.get_periods(runway, sid)
            if departure.started:
                # Only the controller may reroute a taxiing flight.
                departure.runway_change_time = max(period.end for period in periods if period.runway == runway)
                is_sid_unmapped = issued is not None and (issued.runway, issued.unmapped_sid) == (runway, sid)
                periods = [RunwayPeriod(runway, sid, is_sid_unmapped=is_sid_unmapped)]
            departure.periods = tuple(
                replace(period, start=max(period.start, opening_times.get(period.runway, period.start)))
                for period in periods
                if period.end > self.now
            )

    def _list_recent_takeoffs(self) -> list[Flight]:
        min_atot = to_datetime(self.now - _ACTIVE_RUNWAY_WINDOW_S)
        return [flight for flight in self._airborne.values() if flight.atot and flight.atot > min_atot]

    def _rank_active_runways(self) -> list[str]:
        """Return the configuration's departure runways, or else those in use, by descending take-off count."""
        if configured_runways := self.constraints.timeline.get_departure_runways(self.now):
            return list(configured_runways)
        departures, horizon = self.departures.values(), self.now + _ACTIVE_RUNWAY_WINDOW_S
        imminent_flights = [d.flight for d in departures if d.started or d.earliest_tsat < horizon]
        for flights in (self._list_recent_takeoffs() + imminent_flights, [d.flight for d in departures]):
            if takeoff_counts := Counter(normalize_runway(flight.runway) for flight in flights if flight.runway):
                return sorted(takeoff_counts, key=lambda runway: (-takeoff_counts[runway], runway))
        return []

    def _resolve_runway(self, key: str, flight: Flight) -> str:
        if flight.runway:
            return normalize_runway(flight.runway)
        issued = self.previous_plan.flights.get(key)
        if issued and issued.assigned_runway in self._active_runways:
            return issued.assigned_runway
        return self._active_runways[0] if self._active_runways else ""

    def _build_actual_takeoffs(self, deicing_s: int) -> list[tuple[int, RunwayOperation]]:
        has_long_intervals = deicing_s or self.constraints.flow_restrictions
        min_atot = to_datetime(self.now - (_FLOW_WINDOW_S if has_long_intervals else _ACTIVE_RUNWAY_WINDOW_S))
        takeoffs = []
        for key, flight in self._airborne.items():
            if flight.atot and flight.atot > min_atot:
                takeoff = self.constraints.build_takeoff(key, flight, self._resolve_runway(key, flight), flight.sid)
                takeoff.deicing_s = deicing_s if flight.deicing else 0
                takeoffs.append((math.ceil(compute_timestamp(flight.atot)), takeoff))
        return sorted(takeoffs, key=lambda item: item[0])

    def _exclude_flight(self, departure: DepartureCandidate, late_s: int) -> None:
        missing_event = "no take-off reported" if departure.started else "no off-block reported"
        reason = f"{missing_event}, {late_s // 60} min after it was due"
        self.excluded_flights.append(ExcludedFlight(departure.key, departure.flight.callsign, reason))
