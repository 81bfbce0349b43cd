"""Demand and capacity, for each runway and hour."""

import math
from collections import Counter, defaultdict
from collections.abc import Mapping
from datetime import datetime

from msgspec import Struct

from holdshort.airport.airport import Airport
from holdshort.airport.identifiers import normalize_runway
from holdshort.flights.active_controls import ActiveControls
from holdshort.flights.events import Flight
from holdshort.planning.estimates import EstimateTable
from holdshort.planning.scheduler_kernel import build_estimated_takeoff, ceil_timestamp
from holdshort.runway.constraints import RunwayConstraints
from holdshort.runway.dependencies import get_runway_dependency
from holdshort.runway.rules import SeparationRule
from holdshort.runway.schedule_kernel import RunwaySchedule
from holdshort.runway.separation import RunwayOperation, SeparationCalculator, SeparationClass
from holdshort.runway.slots import get_slot
from holdshort.runway.transitions import RunwayPeriod
from holdshort.timestamps import to_datetime

CAPACITY_COLUMNS = ("runway", "hour", "demand", "capacity", "limit", "spacing_s", "arrivals", "departed", "assumed")
_HOUR_S = 3600

type _TakeoffsByHour = dict[tuple[str, int], list[RunwayOperation]]


class RunwayHour(Struct, frozen=True):
    """The demand and capacity of one runway in one clock hour."""

    runway: str | None
    hour: datetime
    demand: int
    """Number of take-offs in this hour if each flight left at its TOBT and taxied unimpeded."""
    capacity: int
    """Take-offs possible for this hour's fleet mix in random order, given its landings and stops."""
    limit: SeparationRule
    """The rule that accounts for the most runway time."""
    spacing_s: int
    """Mean spacing between consecutive take-offs."""
    arrivals: int
    departed: int
    assumed: str
    """Missing inputs, for which the maximum spacing was used, and runways that share this capacity."""


class CapacityProblem:
    """The departures whose capacity to compute. It needs an estimate for each of `estimate_requests`."""

    def __init__(self, airport: Airport | None, flights: Mapping[str, Flight], controls: ActiveControls) -> None:
        arrivals = {key: flight for key, flight in flights.items() if flight.is_arrival and not flight.cancelled}
        self.constraints = RunwayConstraints(airport, controls, arrivals)
        self._departures = {
            key: (flight, self._get_periods(flight))
            for key, flight in flights.items()
            if not flight.cancelled and key not in arrivals
        }
        self.estimate_requests = [(key, p.runway) for key, (_, periods) in self._departures.items() for p in periods]

    def compute_rows(self, estimates: EstimateTable) -> list[RunwayHour]:
        """Return a row for each runway and hour with a due or actual departure, sorted in that order."""
        constraints = self.constraints
        demand, departed = self._group_takeoffs(estimates)
        fleet_mixes = {key: demand.get(key) or departed[key] for key in sorted(demand.keys() | departed.keys())}
        typical_takeoffs = [
            sorted(mix, key=lambda t: t.occupancy_s)[(len(mix) - 1) // 2] for mix in fleet_mixes.values()
        ]
        landings = sorted(constraints.landings, key=lambda landing: landing.time)
        schedule = RunwaySchedule(constraints, typical_takeoffs, landings)
        arrivals = Counter((item.separation_class.runway, item.time.timestamp() // _HOUR_S) for item in landings)
        runways, rows = sorted({runway for runway, _ in fleet_mixes if runway}), []
        for ((runway, hour), fleet_mix), takeoff in zip(fleet_mixes.items(), typical_takeoffs, strict=True):
            dependent_runways = [
                other
                for other in runways
                if other != runway and (other, hour) in fleet_mixes
                if get_runway_dependency(constraints.airport, runway, other)
            ]
            capacity, spacing_s, limit = _count_feasible_takeoffs(fleet_mix, takeoff, hour * _HOUR_S, schedule)
            rows.append(
                RunwayHour(
                    runway or None,
                    to_datetime(hour * _HOUR_S),
                    len(demand.get((runway, hour), ())),
                    capacity,
                    limit,
                    round(spacing_s),
                    arrivals[runway, hour],
                    len(departed.get((runway, hour), ())),
                    _format_assumptions(fleet_mix, dependent_runways, constraints.separation),
                )
            )
        return rows

    def _get_periods(self, flight: Flight) -> list[RunwayPeriod]:
        runway = normalize_runway(flight.runway or "")
        if flight.aobt or flight.runway_entry or flight.atot:
            return [RunwayPeriod(runway, flight.sid)]
        return self.constraints.timeline.get_periods(runway, flight.sid)

    def _group_takeoffs(self, estimates: EstimateTable) -> tuple[_TakeoffsByHour, _TakeoffsByHour]:
        """Return the take-offs that are due, and the actual ones."""
        demand: _TakeoffsByHour = defaultdict(list)
        departed: _TakeoffsByHour = defaultdict(list)
        for key, (flight, periods) in self._departures.items():
            start, slot = ceil_timestamp(flight.tobt or flight.sobt or flight.aobt), get_slot(flight)
            due_time: float | None = (
                ceil_timestamp(flight.atot or flight.runway_entry) or (slot and slot.target) or None
            )
            for period in periods:
                estimate = estimates[key, period.runway]
                due_time = due_time if start is None else start + estimate.unimpeded_s
                if due_time is None or due_time < period.end:
                    break
            takeoff = build_estimated_takeoff(self.constraints, key, flight, period, estimate)
            if due_time is not None:
                demand[period.runway, int(max(due_time, period.start) // _HOUR_S)].append(takeoff)
            if flight.atot is not None:
                departed[period.runway, int(flight.atot.timestamp() // _HOUR_S)].append(takeoff)
        return demand, departed


def _compute_mean_spacing(
    fleet_mix: list[RunwayOperation], separation: SeparationCalculator
) -> tuple[float, SeparationRule]:
    takeoffs_by_class: defaultdict[tuple[SeparationClass, int], list[RunwayOperation]] = defaultdict(list)
    for takeoff in fleet_mix:
        takeoffs_by_class[takeoff.separation_class, takeoff.occupancy_s].append(takeoff)
    total_s_by_rule: Counter[SeparationRule] = Counter()
    for leaders in takeoffs_by_class.values():
        for followers in takeoffs_by_class.values():
            seconds, limit = separation.get_minimum(leaders[0], followers[0])
            total_s_by_rule[limit or SeparationRule.ROUTE] += seconds * len(leaders) * len(followers)
    return total_s_by_rule.total() / len(fleet_mix) ** 2, total_s_by_rule.most_common(1)[0][0]


def _count_feasible_takeoffs(
    fleet_mix: list[RunwayOperation], typical_takeoff: RunwayOperation, start: int, schedule: RunwaySchedule
) -> tuple[int, float, SeparationRule]:
    """Return the take-off count of the hour from `start`, their mean spacing, and the rule that takes most time."""
    constraints, flight_count = schedule.constraints, len(fleet_mix)
    minima = [_compute_mean_spacing(fleet_mix, constraints.separation)]
    if constraints.deicing_pads:
        pad_time_s = sum(takeoff.deicing_s for takeoff in fleet_mix) / constraints.deicing_pads
        minima.append((pad_time_s / flight_count, SeparationRule.DEICING))
    # A restriction on part of the fleet mix spaces the whole of it by that fraction of its interval.
    flow_minima = [
        (flow, flow.seconds * sum(flow.applies_to(takeoff.separation_class) for takeoff in fleet_mix) / flight_count)
        for flow in constraints.flow_restrictions
    ]
    total_s_by_rule: defaultdict[SeparationRule, float] = defaultdict(float)
    takeoff_count, time = 0, float(start)
    while True:
        time = max(time, schedule.find_earliest_time(typical_takeoff, math.floor(time))[0])
        in_force = [(seconds, flow.rule) for flow, seconds in flow_minima if flow.start <= time < flow.until]
        spacing_s, rule = max(minima + in_force, key=lambda minimum: minimum[0])
        time += spacing_s
        if round(time) > start + _HOUR_S:
            break
        takeoff_count += 1
        total_s_by_rule[rule] += spacing_s
    if not takeoff_count:
        return 0, spacing_s, rule
    return (
        takeoff_count,
        sum(total_s_by_rule.values()) / takeoff_count,
        max(total_s_by_rule, key=total_s_by_rule.__getitem__),
    )


def _format_assumptions(
    fleet_mix: list[RunwayOperation], dependent_runways: list[str], separation: SeparationCalculator
) -> str:
    missing_type_count = sum(takeoff.separation_class.wake == separation.unknown_category for takeoff in fleet_mix)
    sids = [takeoff.separation_class.sid for takeoff in fleet_mix]
    missing_heading_count = sum(separation.get_route_divergence(sid, sid) is None for sid in sids)
    missing_inputs = (missing_type_count, "type"), (missing_heading_count, "SID heading")
    notes = [
        f"no {input_name} for {takeoff_count} of {len(fleet_mix)}"
        for takeoff_count, input_name in missing_inputs
        if takeoff_count
    ]
    return "; ".join([*notes, f"shared with {' and '.join(dependent_runways)}"] if dependent_runways else notes)
