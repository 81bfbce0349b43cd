"""Optimisation of the take-off order by constrained position shifting."""

from collections.abc import Iterator

from holdshort.planning.scheduler_kernel import DepartureCandidate
from holdshort.runway.dependencies import group_dependent_runways
from holdshort.runway.schedule_kernel import RunwaySchedule

_ISSUED_SHIFT_COST_S = 30
"""The reduction in total delay that justifies moving a flight that has a TSAT."""
_LOOKBACK_COUNT = 8
"""A change has little effect on the best order more than this many positions ahead of it."""


def shift_positions(
    sequence: list[DepartureCandidate],
    movable: set[DepartureCandidate],
    changed: set[DepartureCandidate],
    schedule: RunwaySchedule,
) -> Iterator[list[DepartureCandidate]]:
    """Yield the better order, if any, of each group of dependent runways. Its flights are released for reassignment.

    The flights of `sequence` are assigned. Only `movable` flights near or behind `changed` ones move.
    """
    max_shift = schedule.constraints.settings.position_shift
    assignments = {flight: flight.assignment for flight in sequence if flight.assignment and flight.ttot}
    runways = {assignment.option.runway for assignment in assignments.values()}
    for runway_group in group_dependent_runways(schedule.constraints.airport, runways) if max_shift else ():
        flights = sorted(
            (flight for flight, assignment in assignments.items() if assignment.option.runway in runway_group),
            key=lambda flight: assignments[flight].time,
        )
        first_changed = next((index for index, flight in enumerate(flights) if flight in changed), None)
        if first_changed is None:
            continue
        flights = flights[max(first_changed - _LOOKBACK_COUNT, 0) :]
        flights = flights[next((i for i, flight in enumerate(flights) if flight in movable), len(flights)) :]
        if len(flights) < 2:
            continue
        rows = []
        for flight in reversed(flights):
            option, limit = assignments[flight].option, max_shift if flight in movable else 0
            earliest_time = max(option.earliest_takeoff, option.period.start, flight.slot.target if flight.slot else 0)
            shift = flight.position_shift
            cost_s = _ISSUED_SHIFT_COST_S if flight.retains_position else 0
            max_advance = max(limit + shift, 0) if shift < 0 else limit
            max_retreat = max(limit - shift, 0) if shift > 0 else limit
            rows.append((earliest_time, max_advance, max_retreat, int(flight.priority), cost_s))
            flight.release_slot(schedule)
        order = schedule.optimize_order([assignments[flight].option.takeoff for flight in flights], rows[::-1])
        if order == sorted(order):
            for flight in flights:
                flight.assign_slot(schedule, assignments[flight])
            continue
        for position, index in enumerate(order):
            flights[index].position_shift += position - index
        yield [flights[index] for index in order]
