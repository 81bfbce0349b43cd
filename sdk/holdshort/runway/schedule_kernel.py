# cython: boundscheck=True, wraparound=True
"""Scheduled runway operations, and the search for the earliest conflict-free take-off time."""

# mypy: disable-error-code="untyped-decorator, valid-type, no-any-return"

import math
from bisect import bisect_left, bisect_right, insort
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import cython
import numpy as np

from holdshort.runway.constraints import FlowRestriction, Landing, RunwayConstraints, StopInterval
from holdshort.runway.dependencies import RunwayDependency, get_runway_dependency
from holdshort.runway.rules import SeparationRule
from holdshort.runway.separation import RunwayOperation, SeparationCalculator, SeparationClass
from holdshort.runway.timeline_kernel import OperationTimeline
from holdshort.runway.transitions import INFINITE_TIME
from holdshort.timestamps import compute_timestamp

Blocker = RunwayOperation | StopInterval | FlowRestriction


class _FlowCounter:
    """The sorted times of the take-offs under one restriction, of which `capacity` fit in its interval."""

    def __init__(self, restriction: FlowRestriction, capacity: int = 1) -> None:
        self.restriction, self.capacity = restriction, capacity
        self.times: list[int] = []

    def find_earliest_time(self, time: int) -> int:
        times, span, (_, seconds, start, until, *_) = self.times, self.capacity - 1, self.restriction
        for index in range(bisect_right(times, time - seconds), len(times) - span):
            first, last = times[index], times[index + span]
            if first >= time + seconds:
                break
            if max(last, time) - min(first, time) < seconds and start <= max(last, time) < until:
                time = min(first + seconds, until)
        return time


@cython.final
@cython.cclass
@dataclass(init=False, eq=False, repr=False)
class RunwaySchedule:
    """The times of `landings`, and of any of `takeoffs` that are added. A take-off belongs to one schedule."""

    constraints: RunwayConstraints
    separation: SeparationCalculator
    max_spacing_s: int
    max_flow_interval_s: int
    _operations: list[RunwayOperation]
    _runways: list[str]
    _stops: list[StopInterval]
    _timeline: OperationTimeline
    _occupants: dict[str, tuple[int, RunwayOperation]]
    _counters: list[tuple[_FlowCounter, ...]]

    def __init__(
        self, constraints: RunwayConstraints, takeoffs: Sequence[RunwayOperation], landings: Sequence[Landing]
    ) -> None:
        self.constraints, self.separation = constraints, constraints.separation
        operations, landing_times = list(takeoffs), []
        for landing in landings:
            # Add a fractional landing time at its floor and ceiling, so rounding shortens neither minimum.
            timestamp = compute_timestamp(landing.time)
            for second in sorted({math.floor(timestamp), math.ceil(timestamp)}):
                operations.append(RunwayOperation("", landing.callsign, landing.separation_class))
                landing_times.append(second)
        class_ids: dict[SeparationClass, int] = {}
        for index, operation in enumerate(operations):
            operation.index = index
        operation_classes = [class_ids.setdefault(o.separation_class, len(class_ids)) for o in operations]
        occupancies_s, classes = [operation.occupancy_s for operation in operations], list(class_ids)
        self.max_spacing_s = max(
            [self.separation.max_spacing_s, *occupancies_s]
            + [max(c.before_landing_s, c.after_landing_s) for c in classes if c.landing]
        )
        self._operations = operations
        runways = list(dict.fromkeys(separation_class.runway for separation_class in classes))
        runway_stops = [(i, stop) for i, runway in enumerate(runways) for stop in constraints.get_stops(runway)]
        self._stops = [stop for _, stop in runway_stops]
        get_class_minimum = self.separation.get_class_minimum
        self._timeline = OperationTimeline(
            _to_array(operation_classes),
            _to_array(occupancies_s),
            _to_array([runways.index(separation_class.runway) for separation_class in classes]),
            _to_array([(index, stop.start, stop.until) for index, stop in runway_stops]).reshape(-1, 3),
            self.max_spacing_s,
            lambda leader, follower: get_class_minimum(classes[leader], classes[follower]),
        )
        for index, time in enumerate(landing_times, len(takeoffs)):
            self._timeline.add_operation(index, time)
        self._occupants = {}
        self._runways = runways
        self._counters = self._build_counters(takeoffs)
        self.max_flow_interval_s = max((c.restriction.seconds for cs in self._counters for c in cs), default=0)

    def add_takeoff(self, takeoff: RunwayOperation, time: int) -> None:
        self._timeline.add_operation(takeoff.index, time)
        for counter in self._counters[takeoff.index]:
            insort(counter.times, time)

    def remove_takeoff(self, takeoff: RunwayOperation, time: int) -> None:
        self._timeline.remove_operation(takeoff.index)
        for counter in self._counters[takeoff.index]:
            del counter.times[bisect_left(counter.times, time)]

    def occupy_runway(self, takeoff: RunwayOperation, until: int) -> None:
        """Block take-offs from either end of the runway of `takeoff`, which is lined up, before `until`."""
        airport, occupied = self.constraints.airport, takeoff.separation_class.runway
        layout_runways = airport.runways if airport else {}
        for runway in self._runways:
            if runway in layout_runways and occupied in layout_runways:
                is_blocked = layout_runways[runway].has_same_pavement(layout_runways[occupied])
            else:
                dependency = get_runway_dependency(airport, occupied, runway)
                is_blocked = dependency not in (RunwayDependency.PARALLEL, RunwayDependency.CROSSING)
            if is_blocked and until > self._occupants.get(runway, (0,))[0]:
                self._occupants[runway] = until, takeoff

    def get_occupant(self, takeoff: RunwayOperation) -> tuple[int, RunwayOperation | None]:
        """Return the time until which the runway of `takeoff` is occupied, and by which take-off."""
        return self._occupants.get(takeoff.separation_class.runway, (0, None))

    def find_earliest_time(self, takeoff: RunwayOperation, time: int) -> tuple[int, Blocker | None]:
        """Return the earliest time at or after `time` that satisfies all constraints, and the last blocker."""
        cause: Blocker | None = None
        if self._occupants and time < (occupant := self.get_occupant(takeoff))[0]:
            time, cause = occupant
        timeline, counters = self._timeline, self._counters[takeoff.index]
        while True:
            available_time: int = timeline.find_earliest_time(takeoff.index, time)
            if available_time > time:
                time, blocker = available_time, timeline.blocker
                cause = self._operations[blocker] if blocker >= 0 else self._stops[~blocker]
            for counter in counters:
                if (counter_time := counter.find_earliest_time(time)) > time:
                    time, cause = counter_time, counter.restriction
            if time == available_time or time >= INFINITE_TIME:
                return time, cause

    def iter_blockers(self, takeoff: RunwayOperation, time: int) -> Iterator[Blocker]:
        """Yield each stop, restriction or operation that `takeoff` would conflict with at `time`."""
        for stop in self.constraints.get_stops(takeoff.separation_class.runway):
            if stop.start <= time < stop.until:
                yield stop
        for counter in self._counters[takeoff.index]:
            if counter.find_earliest_time(time) > time:
                yield counter.restriction
        for index in self._timeline.list_conflicts(takeoff.index, time):
            yield self._operations[index]

    def optimize_order(self, takeoffs: Sequence[RunwayOperation], rows: Sequence[Sequence[int]]) -> list[int]:
        """Return the indexes of `takeoffs` in the order of least delay; see `OperationTimeline.optimize_order`."""
        order: list[int] = self._timeline.optimize_order(_to_array([t.index for t in takeoffs]), _to_array(rows))
        return order

    def _build_counters(self, takeoffs: Sequence[RunwayOperation]) -> list[tuple[_FlowCounter, ...]]:
        constraints = self.constraints
        counters: list[tuple[_FlowCounter, ...]] = [()] * len(takeoffs)
        for restriction in constraints.flow_restrictions:
            by_runway: dict[str, _FlowCounter] = {}
            for takeoff in takeoffs:
                if restriction.applies_to(takeoff.separation_class):
                    is_per_runway = restriction.rule is SeparationRule.LOW_VISIBILITY
                    runway = takeoff.separation_class.runway if is_per_runway else ""
                    counters[takeoff.index] += (by_runway.setdefault(runway, _FlowCounter(restriction)),)
        if constraints.deicing_pads and (deiced := [takeoff for takeoff in takeoffs if takeoff.deicing_s]):
            # Holdover times require de-icing directly before take-off, so the pads limit the take-off times.
            duration_s = max(takeoff.deicing_s for takeoff in deiced)
            restriction = FlowRestriction(SeparationRule.DEICING, duration_s, 0, INFINITE_TIME)
            pad_counter = _FlowCounter(restriction, constraints.deicing_pads)
            for takeoff in deiced:
                counters[takeoff.index] += (pad_counter,)
        return counters


def _to_array(values: Sequence[object]) -> np.ndarray:
    return np.array(values, dtype=np.int64)
