"""Reason text and alerts for each planned departure."""

import math
from collections.abc import Iterator

from holdshort.planning.problem import PlanningProblem
from holdshort.planning.results import Alert, PlannedDeparture, RunwayReservation
from holdshort.planning.scheduler_kernel import DepartureCandidate, RunwayOption, SlotAssignment
from holdshort.runway.constraints import FlowRestriction, RunwayConstraints, StopInterval
from holdshort.runway.rules import SeparationRule
from holdshort.runway.separation import RunwayOperation, SeparationCalculator
from holdshort.runway.slots import Slot
from holdshort.runway.transitions import INFINITE_TIME
from holdshort.timestamps import compute_timestamp, to_datetime

_BOTH_TYPES_UNKNOWN_TEXT = "both types unknown"


def build_planned_departures(
    departures: list[DepartureCandidate], problem: PlanningProblem
) -> tuple[PlannedDeparture, ...]:
    """Return the rows of `departures`, which are sorted by TTOT."""
    leaders, rows = dict(problem.last_takeoffs), []
    runway_alerts = _build_runway_alerts(problem)
    for departure in departures:
        option = departure.get_option()
        leader = leaders.get(option.runway) if departure.ttot else None
        rows.append(_build_planned_departure(departure, option, leader, problem, runway_alerts.get(option.runway)))
        leaders[option.runway] = option.takeoff
    return tuple(rows)


def build_reservations(problem: PlanningProblem) -> tuple[RunwayReservation, ...]:
    reservations = [
        RunwayReservation(runway or None, to_datetime(start), None if until == INFINITE_TIME else to_datetime(until))
        for runway, start, until in problem.constraints.stops
        if until > problem.now
    ]
    for callsign, landing_time, landing_class, _ in problem.landings:
        time = math.ceil(compute_timestamp(landing_time))
        start, end = time - landing_class.before_landing_s, time + landing_class.after_landing_s
        if end > problem.now:
            reservations.append(
                RunwayReservation(
                    landing_class.runway or None, to_datetime(start), to_datetime(end), callsign, landing_time
                )
            )
    return tuple(sorted(reservations, key=lambda reservation: reservation.start))


def _build_runway_alerts(problem: PlanningProblem) -> dict[str, str]:
    """Return the alert text of each runway whose dependencies on others are assumed."""
    airport = problem.constraints.airport
    runways = {option.runway for departure in problem.departures.values() for option in departure.options} - {""}
    if airport is not None:
        return {
            runway: f"runway {runway} is not in the layout, so the longest spacing"
            for runway in runways - airport.runways.keys()
        }
    return dict.fromkeys(runways, "no layout, so all runways are assumed dependent") if len(runways) > 1 else {}


def _build_planned_departure(
    departure: DepartureCandidate,
    option: RunwayOption,
    leader: RunwayOperation | None,
    problem: PlanningProblem,
    runway_alert: str | None,
) -> PlannedDeparture:
    separation, flight, takeoff = problem.constraints.separation, departure.flight, option.takeoff
    tsat, ttot, slot, assignment = departure.tsat, departure.ttot, departure.slot, departure.assignment
    wake = takeoff.separation_class.wake
    minimum = spacing_s, limit = separation.get_minimum(leader, takeoff) if leader else (0, None)
    pinned = departure.list_pins()
    if leader is not None and assignment is not None and assignment.cause is leader and not pinned:
        reason = _format_spacing(leader, takeoff, separation, minimum)
    else:
        reason = _format_cause(departure, assignment, problem.constraints) if assignment else ""
    reason, alerts = _add_notes(reason, departure, option, problem, runway_alert)
    return PlannedDeparture(
        departure.key,
        flight.callsign,
        option.runway or None,
        (flight.tobt or flight.sobt) if departure.tobt else None,
        None if tsat is None else to_datetime(tsat),
        None if ttot is None else to_datetime(ttot),
        None if slot is None else flight.ctot if slot.name == "CTOT" else flight.edct,
        reason,
        alerts,
        "" if wake == separation.unknown_category else wake,
        takeoff.occupancy_s,
        spacing_s,
        limit,
        departure.compute_stand_hold_s(problem.now),
        departure.compute_runway_wait_s(),
        pinned,
        option.period.sid,
    )


def _add_notes(
    cause: str, departure: DepartureCandidate, option: RunwayOption, problem: PlanningProblem, runway_alert: str | None
) -> tuple[str, tuple[Alert, ...]]:
    """Return the whole reason, and the alerts."""
    flight, order, reason_parts = departure.flight, departure.order, [cause] if cause else []
    if departure.interval_start and not departure.started and not departure.overdue_s:
        reason_parts.append("no TOBT, and forecast to be later than its schedule")
    if order and not departure.conflict:
        anchor = problem.departures[order.ahead_of or order.behind or ""].flight.callsign
        reason_parts.append(f"pinned {'ahead of' if order.ahead_of else 'behind'} {anchor}")
    if option.runway != departure.assigned_runway:
        reason_parts.append(f"runway changed to {option.runway}")
    if option.period.sid != flight.sid:
        reason_parts.append(f"SID changed to {option.period.sid}")
    if flight.deicing and departure.ttot is not None and departure.runway_entry is None:
        reason_parts.append("de-icing included")
    alerts = []
    for alert, text in _iter_alerts(departure, option, runway_alert):
        alerts.append(alert)
        if text:
            reason_parts.append(text)
    if option.takeoff.separation_class.wake == problem.constraints.separation.unknown_category:
        alerts.append(Alert.UNKNOWN_TYPE)
        if _BOTH_TYPES_UNKNOWN_TEXT not in cause:
            reason_parts.append("own type unknown, so the longest wake spacing")
    if flight.remarks:
        reason_parts.append(flight.remarks)
    return "; ".join(reason_parts), tuple(alerts)


def _format_cause(departure: DepartureCandidate, assignment: SlotAssignment, constraints: RunwayConstraints) -> str:
    if departure.pinned_ttot is not None:
        return "TTOT pinned"
    text = _format_blocker(assignment, constraints) if assignment.cause else _format_free_time(departure, assignment)
    return f"TSAT pinned; {text}" if departure.pinned_tsat is not None and not departure.started else text


def _format_blocker(assignment: SlotAssignment, constraints: RunwayConstraints) -> str:
    time, option, cause = assignment.time, assignment.option, assignment.cause
    if time >= INFINITE_TIME:
        is_stopped = any(stop.until == INFINITE_TIME for stop in constraints.get_stops(option.runway))
        if isinstance(cause, RunwayOperation) and not is_stopped:
            return f"runway occupied by {cause.callsign}"
        return "departures stopped until further notice"
    if isinstance(cause, RunwayOperation):
        separation = constraints.separation
        return _format_spacing(cause, option.takeoff, separation, separation.get_minimum(cause, option.takeoff))
    if isinstance(cause, StopInterval):
        return f"departures stopped until {_format_clock_time(cause.until)}"
    assert isinstance(cause, FlowRestriction)
    if cause.rule is SeparationRule.DEICING:
        return "waits for a de-icing pad"
    return f"{cause.seconds} s between take-offs, {cause.rule}"


def _format_free_time(departure: DepartureCandidate, assignment: SlotAssignment) -> str:
    time, slot = assignment.time, departure.slot
    if slot is not None and time <= slot.target:
        return f"at its {slot.name}" if time == slot.target else f"ahead of its {slot.name}, within the slot"
    if time == assignment.option.period.start:
        return f"waits for the runway change at {_format_clock_time(time)}"
    for leader in departure.leaders:
        if leader.ttot == time - 1:
            return f"waits for {leader.flight.callsign}"
    if departure.started:
        return f"{'taxiing' if departure.runway_entry is None else 'lined up'}, runway free"
    if time == departure.interval_start:
        return "runway free"
    return "keeps its TSAT, runway free" if time > assignment.option.earliest_takeoff else "runway free"


def _format_spacing(
    leader: RunwayOperation,
    follower: RunwayOperation,
    separation: SeparationCalculator,
    minimum: tuple[int, SeparationRule | None],
) -> str:
    seconds, limit = minimum
    leader_class, follower_class = leader.separation_class, follower.separation_class
    name = leader.callsign or "an unnamed flight"
    if leader_class.runway != follower_class.runway:
        name += f" on {leader_class.runway or 'an unknown runway'}"
    if limit is SeparationRule.ROUTE:
        diverge = separation.get_route_divergence(leader_class.sid, follower_class.sid)
        if diverge is None:
            return f"{seconds} s behind {name}, same route assumed (no SID heading)"
        return f"{seconds} s behind {name}, {'routes diverge' if diverge else 'same route'}"
    if limit is None:
        return f"just after {name}, which would need {separation.get_minimum(follower, leader)[0]} s behind it"
    if leader_class.landing:
        return f"{seconds} s after {name} lands{', wake' if limit is SeparationRule.WAKE else ''}"
    if limit in (SeparationRule.WAKE, SeparationRule.SPEED) and leader_class.wake == separation.unknown_category:
        unknown_text = _BOTH_TYPES_UNKNOWN_TEXT if follower_class.wake == leader_class.wake else "type unknown"
        return f"{seconds} s behind {name}, {unknown_text}"
    if limit is SeparationRule.SPEED:
        is_known = leader_class.max_speed_group < follower_class.min_speed_group
        return f"{seconds} s behind {'slower' if is_known else 'possibly slower'} {name}, same route"
    if limit is SeparationRule.WAKE:
        text = f"{seconds} s behind {separation.wake.get_category_name(leader_class.wake)} {name}"
        is_intersection = seconds > separation.wake.get_spacing_s(leader_class.wake, follower_class.wake)
        return f"{text}, from an intersection" if is_intersection else text
    return f"{seconds} s behind {name}, {'runway occupancy' if limit is SeparationRule.OCCUPANCY else limit}"


def _iter_alerts(
    departure: DepartureCandidate, option: RunwayOption, runway_alert: str | None
) -> Iterator[tuple[Alert, str]]:
    """Yield each alert with its text, in the declaration order of `Alert`."""
    ttot = departure.ttot
    if departure.conflict:
        yield Alert.PIN_CONFLICT, departure.conflict
    if departure.slot is not None:
        yield from _iter_slot_alerts(departure, option, departure.slot)
    if option.taxi.route_blocked:
        yield Alert.NO_ROUTE, "closures leave it no route, so its taxi time is a guess"
    if ttot is not None and ttot >= departure.runway_change_time:
        change_time = _format_clock_time(departure.runway_change_time)
        yield Alert.OLD_RUNWAY, f"left its stand for {option.runway}, which changes at {change_time}"
    if runway_alert:
        yield Alert.UNKNOWN_RUNWAY, runway_alert
    if option.period.is_sid_unmapped:
        yield Alert.SID_NOT_MAPPED, f"needs a SID for {option.runway} in place of {option.period.sid}"
    if departure.assignment is not None and ttot is None:
        yield Alert.STOPPED, ""
    if departure.overdue_s and departure.started:
        yield Alert.NO_TAKEOFF, f"no take-off reported, {departure.overdue_s // 60} min after it was due"
    elif departure.overdue_s:
        yield Alert.OVERDUE, f"{departure.overdue_s // 60} min overdue, needs a new TOBT or a ready call"
    if not_ready := departure.not_ready:
        has_ready_time = departure.plannable and departure.pinned_tsat is None and departure.pinned_ttot is None
        text = f"not ready until {_format_clock_time(departure.earliest_tsat)}" if has_ready_time else "not ready"
        yield Alert.NOT_READY, f"{text}: {not_ready.reason}" if not_ready.reason else text
    elif not departure.plannable:
        has_returned = departure.flight.returned_to_stand is not None
        yield Alert.NO_TOBT, f"{'returned to its stand, ' * has_returned}needs a TOBT or a ready call"
    if not departure.flight.runway:
        yield Alert.NO_RUNWAY, f"no runway given, {option.runway or 'one for all'} assumed"


def _iter_slot_alerts(departure: DepartureCandidate, option: RunwayOption, slot: Slot) -> Iterator[tuple[Alert, str]]:
    ttot, close_time = departure.ttot, _format_clock_time(slot.end)
    earliest_takeoff = departure.get_ready_takeoff()
    if (ttot or earliest_takeoff) > slot.end:
        minutes = -((slot.end - (ttot or earliest_takeoff)) // 60)
        yield Alert.CTOT_MISSED, f"{slot.name} can't be met: {minutes} min past its slot, which closes at {close_time}"
        return
    if departure.runway_entry is not None:
        latest_takeoff: float = earliest_takeoff
    elif option.taxi.takeoff_forecast is not None:
        latest_takeoff = option.taxi.takeoff_forecast[2]
    else:
        latest_takeoff = earliest_takeoff + option.taxi.margin_s
    # In a queue, one slow aircraft ahead can delay the take-off past the end of the slot.
    if ttot is None or latest_takeoff > slot.end or ttot + option.takeoff.occupancy_s > slot.end:
        yield Alert.CTOT_AT_RISK, f"{slot.name} at risk: its slot closes at {close_time}"


def _format_clock_time(seconds: int) -> str:
    return f"{seconds // 3600 % 24:02}:{seconds // 60 % 60:02}"
