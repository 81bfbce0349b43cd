"""TSAT and TTOT planning, which holds flights on stand while keeping the runway utilised."""

import zlib
from collections.abc import Mapping
from operator import attrgetter

import msgspec

from holdshort.flights.active_controls import ActiveControls
from holdshort.flights.controls import ExpectedArrival, PinOrder, Ready
from holdshort.planning.ctot_slots import assign_ctot_slots
from holdshort.planning.estimates import EstimateTable
from holdshort.planning.explanations import build_planned_departures, build_reservations
from holdshort.planning.forecast_alignment import align_with_forecasts, is_unconfirmed, select_movable_flights
from holdshort.planning.pins import assign_pinned_slot, detect_pin_conflict, link_order_pins
from holdshort.planning.position_shifting import shift_positions
from holdshort.planning.problem import PlanningProblem
from holdshort.planning.results import Plan, PreviousPlan
from holdshort.planning.scheduler_kernel import DepartureCandidate, ListScheduler, Priority
from holdshort.planning.sequencing import sequence_departures
from holdshort.runway.transitions import INFINITE_TIME

_QUEUE_START = attrgetter("queue_start")
_MAX_READY_OVERDUE_S = 1800
_MIN_HOLD_S = 600
"""A runway that is blocked for longer than this explains why a taxiing flight has not departed."""


class DeparturePlanner:
    """The constructor consumes `problem`, and assigns the TSATs and the preliminary TTOTs of its departures."""

    def __init__(self, problem: PlanningProblem, estimates: EstimateTable) -> None:
        self.schedule, self.departures = problem.build_schedule(estimates), problem.departures
        self.now, self.settings = problem.now, problem.constraints.settings
        self._problem, self._checksum = problem, _compute_controls_checksum(problem.controls)
        self.controls_changed = problem.previous_plan.has_other_controls(self._checksum)
        has_expected_landings = any(landing.is_expected for landing in problem.landings)
        is_order_strict = not has_expected_landings and not self.schedule.max_flow_interval_s
        self._scheduler = ListScheduler(self.schedule, self.now, self.controls_changed, is_order_strict)
        link_order_pins(self.departures, problem.controls.filter_by_type(PinOrder))
        self._assign_targets()
        self._movable_flights = select_movable_flights(self.departures.values())

    def list_unconfirmed_keys(self) -> list[str]:
        """Return the flights at their stands whose TTOT their forecast can delay."""
        # Before a runway change, the forecasts depend on the runways that this plan is about to assign.
        if self._problem.constraints.timeline and any(len(flight.periods) > 1 for flight in self.departures.values()):
            return []
        return [flight.key for flight in self._movable_flights if is_unconfirmed(flight)]

    def build_plan(self, interval_starts: Mapping[str, int] = {}) -> Plan:
        """Call it once. `interval_starts` has the low take-off forecasts of `list_unconfirmed_keys`."""
        align_with_forecasts(self._movable_flights, interval_starts, self._scheduler)
        problem, controls = self._problem, self._problem.controls
        departures = sorted(self.departures.values(), key=DepartureCandidate.get_plan_sort_key)
        return Plan(
            problem.time,
            build_planned_departures(departures, problem),
            build_reservations(problem),
            tuple(problem.excluded_flights),
            controls.wake.name,
            controls.settings.tsat_window_s,
            PreviousPlan({d.key: d.build_issued_targets(self.now) for d in departures}, self._checksum),
        )

    def _assign_targets(self) -> None:
        flights = [flight for flight in self.departures.values() if flight.plannable]
        for flight in flights if self._problem.constraints.timeline and not self.controls_changed else ():
            if flight.retains_position:
                flight.discard_earlier_runways()
        self._assign_fixed_flights(flights)
        slot_flights = [flight for flight in flights if flight.slot is not None and flight.assignment is None]
        assign_ctot_slots([flight for flight in slot_flights if not flight.leaders], self.schedule)
        self._scheduler.assign_flights([flight for flight in slot_flights if flight.leaders])

        unassigned = [flight for flight in flights if flight.assignment is None]
        order_pinned = {linked for flight in unassigned if flight.leaders for linked in (flight, *flight.leaders)}
        sequence = sequence_departures(
            [f for f in unassigned if not f.overdue_s or _keeps_turn(f) or f in order_pinned], self.now
        )
        self._assign_sequence(sequence, order_pinned)
        self._scheduler.queue_ends.clear()
        # Within a priority, the least overdue flights are the most likely to call ready.
        overdue = [flight for flight in unassigned if flight.overdue_s]
        overdue.sort(key=lambda flight: (not flight.started, flight.priority, flight.overdue_s, flight.key))
        self._scheduler.assign_flights(overdue)
        for flight in flights:
            flight.tsat = flight.compute_tsat(self.settings, self.now, self.controls_changed)
            if flight.pinned_tsat or flight.pinned_ttot or flight.order:
                flight.conflict = flight.conflict or detect_pin_conflict(flight, self.departures, self.schedule)

    def _assign_fixed_flights(self, flights: list[DepartureCandidate]) -> None:
        """Assign the pinned TTOTs and the aircraft that are lined up, which block the runway until they depart."""
        pinned = [flight for flight in flights if flight.pinned_ttot is not None]
        for flight in pinned:
            assign_pinned_slot(flight, self.departures, self.schedule)
        moving = [flight for flight in flights if flight.started and not flight.overdue_s]
        lined_up = sorted((f for f in moving if f.runway_entry is not None), key=lambda f: (f.runway_entry, f.key))
        for flight in lined_up:
            self._record_hold(flight)
            assignment = flight.assignment
            if assignment is None:
                assignment = flight.find_earliest_slot(self.schedule, flight.slot.start if flight.slot else 0)
                self._scheduler.assign_slot(flight, assignment)
            self.schedule.occupy_runway(assignment.option.takeoff, assignment.time)
        for flight in moving:
            if flight.runway_entry is None:
                self._record_hold(flight)
        self._scheduler.assign_flights(pinned + lined_up)

    def _record_hold(self, flight: DepartureCandidate) -> None:
        time, _ = self.schedule.find_earliest_time(flight.options[0].takeoff, self.now)
        if time > self.now + _MIN_HOLD_S:
            flight.held_until = time if time < INFINITE_TIME else self.now

    def _assign_sequence(self, sequence: list[DepartureCandidate], order_pinned: set[DepartureCandidate]) -> None:
        """Assign `sequence`. Only a new or changed input can reorder it, so that equal inputs give equal plans."""
        at_stand = [flight for flight in sequence if not flight.started and flight not in order_pinned]
        changed = {
            flight
            for flight in at_stand
            if not flight.retains_position
            or (flight.issued_targets and flight.issued_targets.priority > flight.priority)
        }
        if not changed and not self.controls_changed:
            self._scheduler.assign_flights(sequence)
            return
        movable = {flight for flight in at_stand if flight.pinned_tsat is None and not flight.has_near_tsat(self.now)}
        self._scheduler.assign_by_priority(sequence, at_stand, movable, changed)
        for order in shift_positions(sequence, movable, movable if self.controls_changed else changed, self.schedule):
            for flight in sorted(filter(DepartureCandidate.is_queueing, order), key=_QUEUE_START, reverse=True):
                self._scheduler.queue_ends[flight.options[0].runway] = flight.queue_start
            self._scheduler.assign_flights(order)
        # A leader on an independent runway can have moved without its follower.
        self._scheduler.queue_ends.clear()
        for flight in sequence:
            if flight.leaders:
                flight.release_slot(self.schedule)
                self._scheduler.assign_flights([flight])


def _keeps_turn(flight: DepartureCandidate) -> bool:
    """An overdue flight loses its turn, except for a while if its crew is ready and only awaits the tower."""
    return flight.priority is Priority.READY and not flight.started and flight.overdue_s <= _MAX_READY_OVERDUE_S


def _compute_controls_checksum(controls: ActiveControls) -> int:
    """Return a CRC of the controls that must take effect immediately, excluding streamed ones."""
    immediate_controls = [control for control in controls if not isinstance(control, ExpectedArrival | Ready)]
    # The journal restores the integer 90 as the float 90.0, and the checksum must survive a restart.
    text = msgspec.json.encode(immediate_controls, order="sorted").replace(b".0", b"")
    return zlib.crc32(text) if immediate_controls else 0
