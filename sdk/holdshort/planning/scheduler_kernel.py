# cython: boundscheck=True, wraparound=True, cdivision=False
"""The list scheduler, and the state of each departure that it assigns. Times are integer Unix timestamps.

They are one module because a kernel has direct access only to the fields of its own classes.
"""

# mypy: disable-error-code="untyped-decorator, valid-type, no-any-return"

from collections import deque
from dataclasses import dataclass
from datetime import datetime
from enum import IntEnum

import cython
from cython.cimports.libc.math import ceil, floor, rint
from cython.cimports.libc.stdint import int64_t

from holdshort.airport.identifiers import normalize_runway
from holdshort.flights.controls import NotReady, Pin, PinOrder
from holdshort.flights.events import Flight
from holdshort.flights.plan_settings import PlanSettings
from holdshort.planning.estimates import EstimateTable, TaxiEstimate
from holdshort.planning.results import IssuedTargets
from holdshort.runway.constraints import RunwayConstraints
from holdshort.runway.schedule_kernel import Blocker, RunwaySchedule
from holdshort.runway.separation import RunwayOperation
from holdshort.runway.slots import Slot, get_slot
from holdshort.runway.transitions import INFINITE_TIME, RunwayPeriod
from holdshort.timestamps import compute_timestamp

_INFINITE_TIME = cython.declare(int64_t, INFINITE_TIME)
# Crews are preparing for pushback within this time, so a TSAT changes only for a large gain.
_NEAR_HORIZON_S = cython.declare(cython.const[int64_t], 720)
# The maximum deviations of the optimal TSAT from the issued TSAT before a new one is issued.
_NEAR_EARLIER_HYSTERESIS_S = cython.declare(cython.const[int64_t], 300)
_NEAR_LATER_HYSTERESIS_S = cython.declare(cython.const[int64_t], 600)
_FAR_HYSTERESIS_S = cython.declare(cython.const[int64_t], 90)
# The queue shift between two plans that is caused only by its first flight not having departed.
_MAX_QUEUE_DRIFT_S = cython.declare(cython.const[int64_t], 60)
# The runway waits at most this long for a flight of a higher priority.
_MAX_PRIORITY_WAIT_S = cython.declare(cython.const[int64_t], 60)
# How far from its median to its high forecast a flight moves to stay in order with those of other runways.
_CROSS_RUNWAY_FRACTION = cython.declare(cython.const[cython.double], 0.4)


class Priority(IntEnum):
    """Among flights that can take off at the same time, the lowest value goes first."""

    READY = 0
    CONFIRMED_TOBT = 1
    SCHEDULED = 2


_READY, _CONFIRMED_TOBT, _SCHEDULED = Priority


@cython.final
@cython.no_gc
@cython.cclass
@dataclass(eq=False)
class RunwayOption:
    """The runway used for a take-off within a period. Runway changes create several options."""

    takeoff: RunwayOperation
    taxi: TaxiEstimate
    runway: str
    period: RunwayPeriod
    unimpeded_s: int64_t
    # The take-off time with no other traffic, ignoring `period`.
    earliest_takeoff: int64_t


@cython.final
@cython.no_gc
@cython.cclass
@dataclass(eq=False)
class SlotAssignment:
    time: int64_t
    option: RunwayOption
    # What prevents an earlier time, if anything.
    cause: Blocker | None


@cython.final
@cython.cclass
@dataclass(init=False, eq=False, repr=False)
class DepartureCandidate:
    key: str
    flight: Flight
    tobt: int | None
    slot: Slot | None
    aobt: int | None
    runway_entry: int | None
    started: cython.bint
    issued_targets: IssuedTargets | None
    priority: Priority
    # The TOBT, or else the ready call, or else the slot; 0 if it has none.
    due_time: int64_t
    earliest_tsat: int64_t
    periods: tuple[RunwayPeriod, ...]
    options: tuple[RunwayOption, ...]
    assigned_runway: str
    pinned_tsat: int | None
    pinned_ttot: int | None
    not_ready: NotReady | None
    plannable: cython.bint
    # The time since the expected off-block or, once off-block, take-off; 0 unless overdue.
    overdue_s: int64_t
    held_until: int64_t
    # The time at which a runway change replaces the runway that the flight is already taxiing to.
    runway_change_time: int64_t
    input_fingerprint: str
    # Whether nothing has changed that affects the flight's position in the previous plan's sequence.
    retains_position: cython.bint
    # Whether its TOBT or readiness has changed, but it can still make its previous TTOT.
    can_keep_time: cython.bint
    # The issued TSAT of a flight on stand, if its inputs are unchanged and it can still comply.
    achievable_tsat: int | None
    # The take-off time that the issued TSAT was planned for, or 0.
    issued_time: int64_t
    sequence_rank: cython.double
    position_shift: int64_t
    # The TTOT of the queueing flight ahead of it, when it was assigned.
    queue_start: int64_t
    # The departures that are pinned ahead of this one.
    leaders: tuple[DepartureCandidate, ...]
    # On each runway, the last taxiing flight that is forecast to take off before this one.
    predecessors: tuple[DepartureCandidate, ...]
    order: PinOrder | None
    assignment: SlotAssignment | None
    ttot: int | None
    # `ttot` or, under an open-ended stop, `INFINITE_TIME` plus its position. Twice that time if it is not assigned.
    rank: int64_t
    tsat: int | None
    # The start of the take-off interval, if that is after the TTOT that its TSAT was planned for; otherwise 0.
    interval_start: int64_t
    ttot_shift_s: int64_t
    conflict: str

    def __init__(
        self, key: str, flight: Flight, issued: IssuedTargets | None, ready_time: int | None, now: int64_t
    ) -> None:
        """The fields that it does not set start as None, 0 or False."""
        # After a return to stand, the schedule and the slot say nothing about when the flight can start again.
        has_returned: cython.bint = flight.returned_to_stand is not None
        self.key, self.flight, self.issued_targets, self.slot = key, flight, issued, get_slot(flight)
        self.tobt = ceil_timestamp(flight.tobt or (None if has_returned else flight.sobt))
        self.due_time = self.tobt or ready_time or (self.slot.target if self.slot and not has_returned else 0)
        self.aobt, self.runway_entry = ceil_timestamp(flight.aobt), ceil_timestamp(flight.runway_entry)
        self.started = self.aobt is not None or self.runway_entry is not None
        if self.started or (ready_time is not None and ready_time <= now):
            self.priority = _READY
        else:
            self.priority = _CONFIRMED_TOBT if flight.tobt or ready_time else _SCHEDULED
        self.earliest_tsat = max(self.tobt or 0, ready_time or 0)
        if issued is not None:
            self.issued_time = (issued.ttot or 0) - issued.ttot_shift_s
            self.held_until = issued.held_until if issued.started and self.started else 0
        self.options, self.leaders, self.predecessors, self.conflict = (), (), (), ""
        self.assign_runway(normalize_runway(flight.runway) if flight.runway else "")
        self.plannable, self.runway_change_time = True, _INFINITE_TIME
        self.rank = 2 * _INFINITE_TIME

    @cython.ccall
    def assign_runway(self, runway: str) -> None:
        self.assigned_runway, self.periods = runway, (RunwayPeriod(runway, self.flight.sid),)

    def apply_controls(self, pin: Pin | None, not_ready: NotReady | None, order: object, now: int64_t) -> None:
        """`order` identifies the flight's order pin, if it has one."""
        if pin is not None:
            self.pinned_tsat, self.pinned_ttot = ceil_timestamp(pin.tsat), ceil_timestamp(pin.ttot)
            self.earliest_tsat = max(self.earliest_tsat, self.pinned_tsat or 0)
        until = None
        if not_ready is not None:
            until = ceil_timestamp(not_ready.until)
            self.earliest_tsat = max(self.earliest_tsat, until or 0)
            if not self.started and (until or _INFINITE_TIME) > now:
                self.not_ready = not_ready
        if until is None and not self.started and pin is None:
            self.plannable = self.due_time != 0 and not_ready is None
        self.input_fingerprint = (
            f"{self.tobt or '-'} {self.slot.target if self.slot else '-'} {until or '-'} {self.pinned_tsat or '-'} "
            f"{self.pinned_ttot or '-'} {self.flight.deicing or '-'} {order or '-'}"
        )

    def build_options(self, constraints: RunwayConstraints, estimates: EstimateTable, now: int64_t) -> None:
        options = []
        for period in self.periods:
            estimate = estimates[self.key, period.runway]
            option: RunwayOption = RunwayOption.__new__(RunwayOption)
            option.takeoff = build_estimated_takeoff(constraints, self.key, self.flight, period, estimate)
            option.taxi, option.runway, option.period = estimate, period.runway, period
            option.unimpeded_s = _ceil_seconds(estimate.unimpeded_s)
            option.earliest_takeoff = self._compute_earliest_takeoff(option, now)
            options.append(option)
        self.options = tuple(options)

    @cython.cfunc
    def _compute_earliest_takeoff(self, option: RunwayOption, now: int64_t) -> int64_t:
        if not self.started:
            return max(self.earliest_tsat, now) + option.unimpeded_s
        forecast, occupancy_s = option.taxi.takeoff_forecast, option.takeoff.occupancy_s
        if self.runway_entry is not None:
            return max(now, cython.cast(int64_t, rint(forecast[1])) if forecast else self.runway_entry + occupancy_s)
        time: int64_t = self.aobt + option.unimpeded_s
        # The forecast includes the queue, which the plan adds itself. A slot or a position overrides that.
        if forecast and (forecast[0] < time or self.slot or option.taxi.is_tracked):
            time = _ceil_seconds(forecast[0])
        return max(time, now + occupancy_s)

    def compare_with_issued_targets(self, window_s: int64_t, now: int64_t) -> None:
        issued = self.issued_targets
        if issued is None or issued.ttot is None:
            return
        is_unchanged: cython.bint = issued.input_fingerprint == self.input_fingerprint
        had_started: cython.bint = issued.started
        tsat: int64_t = issued.tsat or 0
        # A ready call within the TSAT window complies with the TSAT.
        is_achievable: cython.bint = tsat >= now - window_s and self.earliest_tsat <= max(tsat, now)
        if is_unchanged and is_achievable and not self.started and not had_started:
            self.achievable_tsat = issued.tsat
        if (issued.overdue_since and not self.overdue_s) or (had_started and not self.started):
            return
        if (index := self._find_option_index(issued.runway)) < 0:
            return
        if self.aobt is not None and not had_started and abs(self.aobt - tsat) > window_s:
            return
        if is_unchanged:
            self.retains_position, self.position_shift = True, issued.position_shift
        elif _get_slot_and_pins(issued.input_fingerprint) == _get_slot_and_pins(self.input_fingerprint):
            self.retains_position = self.started
            self.can_keep_time = self.options[index].earliest_takeoff <= self.issued_time

    @cython.cfunc
    def _find_option_index(self, runway: str) -> cython.Py_ssize_t:
        for index in range(len(self.options)):
            option: RunwayOption = self.options[index]
            if option.runway == runway:
                return index
        return -1

    def discard_earlier_runways(self) -> None:
        """Keep a flight that was planned after a runway change from switching back to the old runway."""
        if self.issued_targets is not None:
            self.options = self.options[max(self._find_option_index(self.issued_targets.runway), 0) :]

    @cython.ccall
    def get_option(self) -> RunwayOption:
        """Return the option that is assigned, or else the first."""
        return self.options[0] if self.assignment is None else self.assignment.option

    @cython.ccall
    def is_queueing(self) -> cython.bint:
        """Return whether it waits its turn at its stand, with no slot, pin or runway change to set its time."""
        return not (self.started or self.slot is not None or self.overdue_s or self.leaders or len(self.options) > 1)

    def is_due(self, now: int64_t) -> bool:
        return self.started or self.earliest_tsat < now

    def has_near_tsat(self, now: int64_t) -> bool:
        issued = self.issued_targets
        if issued is None or issued.tsat is None or not (self.retains_position or self.can_keep_time):
            return False
        return cython.cast(int64_t, issued.tsat) - now <= _NEAR_HORIZON_S

    def get_sequence_sort_key(self) -> tuple[object, ...]:
        return self.sequence_rank, not self.started, self.get_unimpeded_time(), self.flight.callsign, self.key

    @cython.ccall
    def get_unimpeded_time(self) -> int64_t:
        """Return the take-off time in the absence of other traffic, even if that has passed."""
        option: RunwayOption = self.options[0]
        start_time: int64_t = self.aobt or self.earliest_tsat
        return max(start_time + option.unimpeded_s, cython.cast(int64_t, option.period.start))

    def get_earliest_time(self) -> int:
        option: RunwayOption = self.options[0]
        return max(option.earliest_takeoff, cython.cast(int64_t, option.period.start))

    @cython.ccall
    def get_ready_takeoff(self) -> int64_t:
        """Return the earliest take-off that the assigned `tsat` and the forecast allow, with no other traffic."""
        option: RunwayOption = self.get_option()
        time: int64_t = max(option.earliest_takeoff, self.interval_start)
        if not self.started and self.tsat is not None:
            time = max(time, cython.cast(int64_t, self.tsat) + option.unimpeded_s)
        return time

    @cython.cfunc
    def get_forecast_order_time(self) -> int64_t:
        """Return the earliest time that keeps a taxiing flight behind its `predecessors`."""
        option: RunwayOption = self.options[0]
        _, median, high = option.taxi.takeoff_forecast or (0, 0, 0)
        # A flight on another runway cannot delay this one, so it only selects among this one's likely times.
        max_likely_time = cython.cast(int64_t, floor(median + _CROSS_RUNWAY_FRACTION * (high - median)))
        time: int64_t = 0
        other: DepartureCandidate
        for other in self.predecessors:
            ttot: int64_t = other.ttot or 0
            time = max(time, ttot if other.options[0].runway == option.runway else min(ttot + 1, max_likely_time))
        return time

    @cython.ccall
    def find_earliest_slot(self, schedule: RunwaySchedule, not_before: int64_t, start: int64_t = 0) -> SlotAssignment:
        """Return the earliest available take-off for a TSAT from `start`; `INFINITE_TIME` under an open-ended stop."""
        assignment: SlotAssignment = SlotAssignment.__new__(SlotAssignment)
        option: RunwayOption
        for option in self.options:
            period_start: int64_t = option.period.start
            time: int64_t = max(option.earliest_takeoff, not_before, period_start, start + option.unimpeded_s)
            assignment.time, assignment.cause = schedule.find_earliest_time(option.takeoff, time)
            assignment.option = option
            if assignment.time < cython.cast(int64_t, option.period.end):
                break
        return assignment

    @cython.ccall
    def find_time_in_slot(self, schedule: RunwaySchedule, not_before: int64_t) -> SlotAssignment | None:
        """Return the earliest available time in its CTOT or EDCT slot from `not_before`, or None if there is none."""
        assert self.slot is not None
        assignment: SlotAssignment = self.find_earliest_slot(schedule, max(self.slot.start, not_before))
        return assignment if assignment.time <= self.slot.end else None

    @cython.cfunc
    def find_steady_slot(
        self, schedule: RunwaySchedule, not_before: int64_t, now: int64_t, controls_changed: cython.bint
    ) -> SlotAssignment:
        """Return the earliest available take-off, or that of the issued TSAT if an earlier one gains little."""
        earliest: SlotAssignment = self.find_earliest_slot(schedule, not_before)
        tsat: int64_t = self.achievable_tsat or 0
        if earliest.time >= tsat + earliest.option.unimpeded_s:
            return earliest
        retained: SlotAssignment = self.find_earliest_slot(schedule, not_before, tsat)
        hysteresis_s: int64_t = _NEAR_EARLIER_HYSTERESIS_S if tsat - now <= _NEAR_HORIZON_S else _FAR_HYSTERESIS_S
        return retained if retained.time - earliest.time <= (0 if controls_changed else hysteresis_s) else earliest

    @cython.ccall
    def assign_slot(self, schedule: RunwaySchedule, assignment: SlotAssignment) -> None:
        self.assignment = assignment
        if assignment.time < _INFINITE_TIME:
            self.ttot = self.rank = assignment.time
            schedule.add_takeoff(assignment.option.takeoff, self.ttot)

    @cython.ccall
    def release_slot(self, schedule: RunwaySchedule) -> None:
        if self.assignment is not None and self.ttot is not None:
            schedule.remove_takeoff(self.assignment.option.takeoff, self.ttot)
        self.assignment = self.ttot = None
        self.rank = 2 * _INFINITE_TIME

    @cython.cfunc
    def extends_queue(self, max_spacing_s: int64_t) -> cython.bint:
        """Return whether it waits only for the take-off ahead, and not for a stop or a gap between landings."""
        assignment = self.assignment
        if assignment is None or not self.is_queueing() or not isinstance(assignment.cause, RunwayOperation):
            return False
        waiting_since: int64_t = max(self.queue_start, assignment.option.earliest_takeoff)
        return assignment.time <= waiting_since + max_spacing_s and not assignment.cause.separation_class.landing

    def compute_tsat(self, settings: PlanSettings, now: int64_t, controls_changed: cython.bint) -> int | None:
        issued, slot = self.issued_targets, self.slot
        issued_tsat: int64_t = (issued.tsat or 0) if issued is not None else 0
        if self.pinned_tsat is not None:
            return self.pinned_tsat
        if self.started:
            has_complied = self.aobt is not None and abs(self.aobt - issued_tsat) <= settings.tsat_window_s
            return issued_tsat if has_complied and issued_tsat >= (self.tobt or 0) else None
        if self.assignment is None or self.ttot is None:
            return None
        option: RunwayOption = self.assignment.option
        latest_tsat: int64_t = self.assignment.time - option.unimpeded_s
        optimal_tsat: int64_t = latest_tsat - cython.cast(int64_t, settings.runway_buffer_s)
        if slot is not None and self.ttot <= slot.end:
            optimal_tsat = min(optimal_tsat, slot.end - option.unimpeded_s - _ceil_seconds(option.taxi.margin_s))
        optimal_tsat -= optimal_tsat % 60
        if 0 < issued_tsat <= latest_tsat:
            # A changed control or input bypasses the hysteresis, but only for flights whose TTOT it changes.
            has_same_ttot: cython.bint = abs(self.assignment.time - self.issued_time) <= _MAX_QUEUE_DRIFT_S
            max_wait_s: int64_t = _FAR_HYSTERESIS_S
            if self.achievable_tsat is not None:
                is_retained = has_same_ttot or not controls_changed
                max_wait_s = _NEAR_LATER_HYSTERESIS_S if issued_tsat - now <= _NEAR_HORIZON_S else _FAR_HYSTERESIS_S
            else:
                is_retained = has_same_ttot and self.can_keep_time and issued_tsat >= self.earliest_tsat
            if is_retained and optimal_tsat - issued_tsat <= max_wait_s:
                return issued_tsat
        return max(optimal_tsat, self.earliest_tsat, now)

    def compute_stand_hold_s(self, now: int64_t) -> int:
        if self.tsat is None or self.started or self.overdue_s:
            return 0
        return max(0, cython.cast(int64_t, self.tsat) - (self.earliest_tsat or now))

    def compute_runway_wait_s(self) -> int:
        return 0 if self.ttot is None else max(0, self.rank - self.get_ready_takeoff())

    def list_pins(self) -> tuple[str, ...]:
        if self.pinned_tsat is None and self.pinned_ttot is None and self.order is None:
            return ()
        pins = {"tsat": self.pinned_tsat, "ttot": self.pinned_ttot, "order": self.order}
        return tuple([name for name, pin in pins.items() if pin is not None])

    def get_plan_sort_key(self) -> tuple[object, ...]:
        return self.rank, self.tobt or _INFINITE_TIME, self.flight.callsign, self.key

    def build_issued_targets(self, now: int64_t) -> IssuedTargets:
        option: RunwayOption = self.get_option()
        return IssuedTargets(
            self.input_fingerprint,
            self.assigned_runway,
            option.runway,
            self.tsat,
            None if self.assignment is None else self.rank,
            self.started,
            now - self.overdue_s if self.overdue_s else 0,
            int(self.priority),
            self.position_shift,
            self.held_until,
            (option.period.sid or "") if option.period.is_sid_unmapped else "",
            self.ttot_shift_s,
        )


@cython.final
@cython.cclass
@dataclass(init=False, eq=False, repr=False)
class ListScheduler:
    """In the order given, each flight takes the earliest available time, delaying no assigned flight."""

    # By runway, the last TTOT in the queue of flights at their stands. Only the optimiser lets a flight pass.
    queue_ends: dict[str, int]
    _schedule: RunwaySchedule
    _now: int64_t
    _controls_changed: cython.bint
    _is_order_strict: cython.bint
    _stopped_count: int64_t

    def __init__(self, schedule: RunwaySchedule, now: int, controls_changed: bool, is_order_strict: bool) -> None:
        """Unless `is_order_strict`, a taxiing flight may pass one that waits for a longer gap or a flow restriction."""
        self._schedule, self._now, self.queue_ends = schedule, now, {}
        self._controls_changed, self._is_order_strict = controls_changed, is_order_strict

    def assign_flights(self, flights: list[DepartureCandidate]) -> None:
        """Assign those of `flights` that have no time, each after the flights that are pinned ahead of it."""
        for flight in flights:
            self._assign_with_leaders(flight)

    def assign_by_priority(
        self,
        sequence: list[DepartureCandidate],
        at_stand: list[DepartureCandidate],
        movable: set[DepartureCandidate],
        changed: set[DepartureCandidate],
    ) -> None:
        """Assign `sequence`, giving the time of each of `at_stand` to one of a higher priority that can make it."""
        flight: DepartureCandidate
        queues: dict[str, list[deque[DepartureCandidate]]] = {}
        for flight in at_stand:
            if (runway := flight.options[-1].runway) not in queues:
                queues[runway] = [deque() for _ in Priority]
            queues[runway][flight.priority].append(flight)
        can_yield = set(at_stand)
        for flight in sequence:
            if flight not in can_yield:
                self._assign_with_leaders(flight)
            while flight.assignment is None:
                assignment: SlotAssignment = self._select_slot(flight, 0)
                for queue in queues[flight.options[-1].runway][: flight.priority]:
                    while queue and queue[0].assignment is not None:
                        queue.popleft()
                    is_in_time = (
                        queue and queue[0].options[0].earliest_takeoff <= assignment.time + _MAX_PRIORITY_WAIT_S
                    )
                    if is_in_time and (flight in movable or queue[0] in changed):
                        self._assign_with_leaders(queue[0])
                        break
                else:
                    self.assign_slot(flight, assignment)

    def delay_flights(self, flights: list[DepartureCandidate]) -> None:
        """Reassign `flights` in order, each no earlier than its TTOT and its `interval_start`.

        Nothing changes if that would delay one past a runway change, or into an open-ended stop.
        """
        flight: DepartureCandidate
        assignments, delayed_keys = [], set()
        for flight in flights:
            assert flight.assignment is not None
            assignments.append(flight.assignment)
            flight.release_slot(self._schedule)
            if flight.interval_start:
                delayed_keys.add(flight.key)
        for index, flight in enumerate(flights):
            old: SlotAssignment = assignments[index]
            new: SlotAssignment = SlotAssignment.__new__(SlotAssignment)
            not_before: int64_t = max(old.time, flight.interval_start, self._get_order_time(flight))
            new.time, new.cause = self._schedule.find_earliest_time(old.option.takeoff, not_before)
            if new.time >= cython.cast(int64_t, old.option.period.end):
                self._restore_assignments(flights, assignments)
                return
            new.option, flight.ttot_shift_s = old.option, new.time - old.time
            if flight.ttot_shift_s:
                delayed_keys.add(flight.key)
            elif not (isinstance(old.cause, RunwayOperation) and old.cause.key in delayed_keys):
                new.cause = old.cause
            flight.assign_slot(self._schedule, new)

    def _restore_assignments(self, flights: list[DepartureCandidate], assignments: list[SlotAssignment]) -> None:
        for flight, assignment in zip(flights, assignments, strict=True):
            flight.release_slot(self._schedule)
            flight.assign_slot(self._schedule, assignment)
            flight.interval_start = flight.ttot_shift_s = 0

    @cython.ccall
    def assign_slot(self, flight: DepartureCandidate, assignment: SlotAssignment) -> None:
        flight.assign_slot(self._schedule, assignment)
        if flight.ttot is None:
            flight.rank = _INFINITE_TIME + self._stopped_count
            self._stopped_count += 1
        elif flight.extends_queue(self._schedule.max_spacing_s):
            self.queue_ends[assignment.option.runway] = flight.ttot

    @cython.cfunc
    def _assign_with_leaders(self, departure: DepartureCandidate) -> None:
        flight: DepartureCandidate
        for flight in sort_with_leaders(departure):
            if flight.assignment is None:
                not_before: int64_t = self._get_order_time(flight)
                for leader in flight.leaders:
                    not_before = max(not_before, (leader.ttot or 0) + 1)
                self.assign_slot(flight, self._select_slot(flight, not_before))

    @cython.cfunc
    def _get_order_time(self, flight: DepartureCandidate) -> int64_t:
        return flight.get_forecast_order_time() if flight.predecessors and self._is_order_strict else 0

    @cython.cfunc
    def _select_slot(self, flight: DepartureCandidate, not_before: int64_t) -> SlotAssignment:
        if flight.is_queueing():
            flight.queue_start = self.queue_ends.get(flight.get_option().runway, 0)
            not_before = max(not_before, flight.queue_start)
        elif flight.slot is not None:
            for earliest_time in (flight.slot.target, flight.slot.start):
                if assignment := flight.find_time_in_slot(self._schedule, max(earliest_time, not_before)):
                    return assignment
            not_before = max(not_before, flight.slot.target)
        return flight.find_steady_slot(self._schedule, not_before, self._now, self._controls_changed)


@cython.ccall
def sort_with_leaders(departure: DepartureCandidate) -> list[DepartureCandidate]:
    """Return the transitive leaders of `departure` in topological order, followed by `departure`."""
    if not departure.leaders:
        return [departure]
    chain: dict[DepartureCandidate, bool] = {}
    pending = [departure]
    while pending:
        if unvisited := [leader for leader in pending[-1].leaders if leader not in chain]:
            pending.append(unvisited[0])
        else:
            chain[pending.pop()] = True
    return list(chain)


@cython.ccall
def build_estimated_takeoff(
    constraints: RunwayConstraints, key: str, flight: Flight, period: RunwayPeriod, estimate: TaxiEstimate
) -> RunwayOperation:
    sid = None if period.is_sid_unmapped else period.sid
    occupancy_s, deicing_s = _ceil_seconds(estimate.occupancy_s), _ceil_seconds(estimate.deicing_s)
    return constraints.build_takeoff(key, flight, period.runway, sid, occupancy_s, estimate.intersection, deicing_s)


@cython.ccall
def ceil_timestamp(time: datetime | None) -> int | None:
    """Return `time` as a Unix timestamp, rounded up so that no derived time precedes its source."""
    return None if time is None else _ceil_seconds(compute_timestamp(time))


@cython.cfunc
def _ceil_seconds(seconds: cython.double) -> int64_t:
    return cython.cast(int64_t, ceil(seconds))


def _get_slot_and_pins(input_fingerprint: str) -> list[str]:
    _, slot, _, pinned_tsat, pinned_ttot, _, order = input_fingerprint.split(" ", 6)
    return [slot, pinned_tsat, pinned_ttot, order]
