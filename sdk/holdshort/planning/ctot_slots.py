"""Take-off time assignment for flights with a CTOT or an EDCT, maximising the number of slots met."""

from holdshort.planning.scheduler_kernel import DepartureCandidate, SlotAssignment
from holdshort.runway.dependencies import group_dependent_runways
from holdshort.runway.schedule_kernel import RunwaySchedule
from holdshort.runway.slots import Slot

MAX_EXACT_GROUP_SIZE = 7
"""Conflict groups up to this size are searched over all permutations."""

_MAX_SEARCH_STEPS = 400

SlotAssignments = list[tuple[DepartureCandidate, SlotAssignment]]


def assign_ctot_slots(flights: list[DepartureCandidate], schedule: RunwaySchedule) -> None:
    """Assign a take-off time to each of `flights` whose slot is feasible; leave the rest unassigned."""
    feasible_flights = [flight for flight in flights if flight.find_time_in_slot(schedule, 0)]
    feasible_flights.sort(key=lambda f: (_get_slot(f).target, not f.started, f.aobt or f.earliest_tsat, f.key))
    for conflict_group in _group_conflicting_slots(feasible_flights, schedule):
        best_assignments = _assign_greedily(conflict_group, schedule, from_target=True)
        if len(best_assignments) < len(conflict_group):
            early_assignments = _assign_greedily(conflict_group, schedule, from_target=False)
            best_assignments = _SlotSearch(
                schedule, len(conflict_group), max(best_assignments, early_assignments, key=len)
            ).find_best_assignments(conflict_group)
        for flight, assignment in best_assignments:
            flight.assign_slot(schedule, assignment)
        for flight, assignment in reversed(best_assignments):
            _shift_towards_target(flight, assignment, schedule)


def _get_slot(flight: DepartureCandidate) -> Slot:
    assert flight.slot is not None
    return flight.slot


def _group_conflicting_slots(
    flights: list[DepartureCandidate], schedule: RunwaySchedule
) -> list[list[DepartureCandidate]]:
    """Partition the sorted `flights` into mutually independent groups, preserving their order."""
    constraints, runways = schedule.constraints, {option.runway for flight in flights for option in flight.options}
    runway_groups = group_dependent_runways(constraints.airport, runways)
    if schedule.max_flow_interval_s or any(len(flight.options) > 1 for flight in flights):
        runway_groups = [runways]
    max_spacing_s = max(schedule.max_spacing_s, schedule.max_flow_interval_s)
    groups: list[list[DepartureCandidate]] = []
    for runway_group in runway_groups:
        clear_time = 0
        for flight in (flight for flight in flights if flight.options[0].runway in runway_group):
            if _get_slot(flight).start >= clear_time:
                groups.append([])
            groups[-1].append(flight)
            clear_time = max(clear_time, _get_slot(flight).end + max_spacing_s)
    return groups


def _assign_greedily(
    flights: list[DepartureCandidate], schedule: RunwaySchedule, *, from_target: bool
) -> SlotAssignments:
    assignments = []
    for flight in flights:
        if assignment := flight.find_time_in_slot(schedule, _get_slot(flight).target if from_target else 0):
            flight.assign_slot(schedule, assignment)
            assignments.append((flight, assignment))
    for flight, _ in assignments:
        flight.release_slot(schedule)
    return assignments


class _SlotSearch:
    """Branch and bound over take-off order. For a fixed order, the earliest times are optimal."""

    def __init__(self, schedule: RunwaySchedule, flight_count: int, best_assignments: SlotAssignments) -> None:
        self.schedule, self.best_assignments = schedule, best_assignments
        self.remaining_steps = float("inf") if flight_count <= MAX_EXACT_GROUP_SIZE else _MAX_SEARCH_STEPS

    def find_best_assignments(self, flights: list[DepartureCandidate]) -> SlotAssignments:
        self._extend_assignments([], flights)
        return self.best_assignments

    def _extend_assignments(self, assignments: SlotAssignments, unassigned: list[DepartureCandidate]) -> None:
        if len(assignments) > len(self.best_assignments):
            self.best_assignments = assignments
        self.remaining_steps -= len(unassigned)
        if self.remaining_steps < 0 or len(assignments) + len(unassigned) <= len(self.best_assignments):
            return
        last_time = assignments[-1][1].time if assignments else 0
        candidates = [
            (flight, assignment)
            for flight in unassigned
            if (assignment := flight.find_time_in_slot(self.schedule, last_time))
        ]
        for flight, assignment in candidates:
            if self.remaining_steps < 0 or len(assignments) + len(candidates) <= len(self.best_assignments):
                break
            flight.assign_slot(self.schedule, assignment)
            self._extend_assignments(
                [*assignments, (flight, assignment)], [other for other, _ in candidates if other is not flight]
            )
            flight.release_slot(self.schedule)


def _shift_towards_target(flight: DepartureCandidate, assignment: SlotAssignment, schedule: RunwaySchedule) -> None:
    """Minimise `flight`'s use of the early slot tolerance, which is reserved for the controller."""
    target = _get_slot(flight).target
    if assignment.time >= target:
        return
    flight.release_slot(schedule)
    later_assignments = (flight.find_time_in_slot(schedule, time) for time in range(target, assignment.time, -30))
    flight.assign_slot(schedule, next(filter(None, later_assignments), assignment))
