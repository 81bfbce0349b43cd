"""Pinned times and orders, and the conflicts that they cause."""

from holdshort.flights.controls import PinOrder
from holdshort.planning.scheduler_kernel import DepartureCandidate, SlotAssignment, sort_with_leaders
from holdshort.runway.constraints import FlowRestriction, StopInterval
from holdshort.runway.schedule_kernel import RunwaySchedule


def link_order_pins(departures: dict[str, DepartureCandidate], orders: list[PinOrder]) -> None:
    """Populate each departure's `leaders` from `orders`. If pins conflict, the newest takes precedence."""
    for order in reversed(orders):
        pinned_flight, anchor = departures.get(order.flight), departures.get(order.ahead_of or order.behind or "")
        if pinned_flight is None or anchor is None:
            continue
        pinned_flight.order = order
        if not (pinned_flight.plannable and anchor.plannable):
            continue
        leader, follower = (pinned_flight, anchor) if order.ahead_of else (anchor, pinned_flight)
        if follower not in sort_with_leaders(leader):
            follower.leaders += (leader,)


def assign_pinned_slot(
    flight: DepartureCandidate, departures: dict[str, DepartureCandidate], schedule: RunwaySchedule
) -> None:
    """Assign the pinned TTOT of `flight`, and set `conflict` on it and on each flight that it is too close to."""
    time = flight.pinned_ttot or 0
    option = next((option for option in flight.options if time < option.period.end), flight.options[-1])
    for blocker in schedule.iter_blockers(option.takeoff, time):
        if isinstance(blocker, StopInterval):
            flight.conflict = "pinned inside a stop on departures"
        elif isinstance(blocker, FlowRestriction):
            flight.conflict = f"its pin breaks the limit set by the {blocker.rule}"
        else:
            flight.conflict = f"pinned too close to {blocker.callsign}"
            if other := departures.get(blocker.key):
                other.conflict = f"pinned too close to {flight.flight.callsign}"
    flight.assign_slot(schedule, SlotAssignment(time, option, None))


def detect_pin_conflict(
    flight: DepartureCandidate, departures: dict[str, DepartureCandidate], schedule: RunwaySchedule
) -> str:
    """Return why a pin of the assigned `flight` cannot be met, other than spacing, or ""."""
    if flight.assignment is None:
        return ""
    option, ttot, order = flight.assignment.option, flight.ttot, flight.order
    if not flight.started and flight.pinned_tsat is not None and flight.pinned_tsat < (flight.tobt or 0):
        return "pinned TSAT is before its TOBT"
    if (pinned_ttot := flight.pinned_ttot) is not None:
        occupied_until, occupant = schedule.get_occupant(option.takeoff)
        if flight.slot is not None and pinned_ttot < flight.slot.start:
            return f"pinned before its {flight.slot.name} slot opens"
        if pinned_ttot < option.earliest_takeoff:
            return "can't reach the runway by its pinned TTOT"
        if pinned_ttot < option.period.start:
            return f"pinned before {option.runway} comes into use"
        if occupant is not None and pinned_ttot < occupied_until and flight.runway_entry is None:
            return f"pinned while {occupant.callsign} is lined up"
    if order is not None and ttot is not None:
        anchor = departures[order.ahead_of or order.behind or ""]
        if anchor.ttot is not None and (ttot >= anchor.ttot if order.ahead_of else ttot <= anchor.ttot):
            return f"can't go {'ahead of' if order.ahead_of else 'behind'} {anchor.flight.callsign}"
    return ""
