"""Everything that restricts take-off times. The planner, the forecast and capacity all read this value."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping
from copy import copy
from datetime import datetime
from typing import NamedTuple, Self

from holdshort.airport.airport import Airport
from holdshort.airport.identifiers import normalize_runway, normalize_sid
from holdshort.flights.active_controls import ActiveControls
from holdshort.flights.controls import (
    Deicing,
    DepartureInterval,
    DepartureRate,
    ExpectedArrival,
    LowVisibility,
    TimedControl,
)
from holdshort.flights.events import Flight
from holdshort.runway.rules import SeparationRule
from holdshort.runway.separation import RunwayOperation, SeparationClass, get_separation_calculator
from holdshort.runway.transitions import INFINITE_TIME, RunwayTimeline

_TAKEOFF_ROLL_S = 35
"""A departure lines up behind a landing, but starts its roll only when the landing has vacated."""
_MAX_ELDT_ERROR_S = 3 * 3600


class StopInterval(NamedTuple):
    runway: str
    """Empty for every runway."""
    start: int
    until: int


class FlowRestriction(NamedTuple):
    """A minimum interval between matching take-offs, if the later one is from `start` until `until`."""

    rule: SeparationRule
    seconds: int
    start: int
    until: int
    runway: str | None = None
    """None for all runways together, or for each runway separately under `LOW_VISIBILITY`."""
    sids: frozenset[str] | None = None

    def applies_to(self, separation_class: SeparationClass) -> bool:
        """A flight without a SID may be on any of `sids`, so it is restricted too."""
        is_on_route = self.sids is None or not separation_class.sid or separation_class.sid in self.sids
        return is_on_route and self.runway in (None, separation_class.runway)


class Landing(NamedTuple):
    callsign: str
    time: datetime
    separation_class: SeparationClass
    is_expected: bool


class RunwayConstraints:
    """The constraints that `controls` and `arrivals` impose at `airport`. Treat it as immutable.

    `arrival_occupancies_s` gives the runway occupancy of `arrivals`, by key, where it is known.
    """

    def __init__(
        self,
        airport: Airport | None,
        controls: ActiveControls,
        arrivals: Mapping[str, Flight] = {},
        arrival_occupancies_s: Mapping[str, float] = {},
    ) -> None:
        self.airport, self.settings = airport, controls.settings
        self.separation = get_separation_calculator(airport, controls.wake, controls.settings)
        self.timeline = RunwayTimeline(airport, controls)
        self.stops = sorted(
            (StopInterval(_normalize_optional_runway(stop.runway), *_get_period(stop)) for stop in controls.stops),
            key=lambda stop: stop.start,
        )
        self._low_visibility_periods = [_get_period(control) for control in controls.filter_by_type(LowVisibility)]
        self.flow_restrictions = list(self._iter_flow_restrictions(controls))
        self.deicing_s: float | None = None
        """The de-icing time that replaces the model's, if set."""
        self.deicing_pads = airport.layout.deicing_pads if airport else None
        for deicing in controls.filter_by_type(Deicing):
            self.deicing_s, self.deicing_pads = deicing.duration_s, deicing.pads or self.deicing_pads
        self.landings = self._build_landings(controls.filter_by_type(ExpectedArrival), arrivals, arrival_occupancies_s)

    def build_takeoff(
        self,
        key: str,
        flight: Flight,
        runway: str,
        sid: str | None,
        occupancy_s: int = 0,
        intersection: bool = False,
        deicing_s: int = 0,
    ) -> RunwayOperation:
        separation_class = self.separation.get_takeoff_class(runway, flight.type, flight.wake, sid, intersection)
        return RunwayOperation(key, flight.callsign, separation_class, occupancy_s, deicing_s)

    def select_known_minima(self) -> Self:
        """Return a copy for forecasts, with only the minima between movements that rest on no unknown input."""
        known, separation = copy(self), self.separation
        known.separation = get_separation_calculator(
            self.airport, separation.wake, self.settings, assumes_divergence=True
        )
        known.stops, known.flow_restrictions = [], []
        known.landings = [
            landing
            for landing in self.landings
            if not self.is_unknown_runway(landing.separation_class.runway)
            and (landing.is_expected or landing.separation_class.wake != separation.unknown_category)
        ]
        return known

    def get_stops(self, runway: str) -> list[StopInterval]:
        """Return the stops of `runway` in time order. Every stop applies to a runway that is not known."""
        if self.is_unknown_runway(runway):
            return self.stops
        return [stop for stop in self.stops if stop.runway in ("", runway)]

    def is_unknown_runway(self, runway: str) -> bool:
        return not runway or (self.airport is not None and runway not in self.airport.runways)

    def _iter_flow_restrictions(self, controls: ActiveControls) -> Iterator[FlowRestriction]:
        for period in self._low_visibility_periods:
            yield FlowRestriction(SeparationRule.LOW_VISIBILITY, self.settings.low_visibility_s, *period)
        for rate in controls.filter_by_type(DepartureRate):
            seconds, runway = math.ceil(3600 / (rate.per_hour or 1)), _normalize_optional_runway(rate.runway)
            yield FlowRestriction(SeparationRule.RATE, seconds, *_get_period(rate), runway or None)
        for interval in controls.filter_by_type(DepartureInterval):
            names = set(map(normalize_sid, interval.routes))
            sids = frozenset(names | {sid for sid, group in self.separation.sid_groups.items() if group in names})
            seconds = math.ceil(interval.interval_s or 0)
            yield FlowRestriction(SeparationRule.INTERVAL, seconds, *_get_period(interval), None, sids)

    def _build_landings(
        self, controls: list[ExpectedArrival], arrivals: Mapping[str, Flight], occupancies_s: Mapping[str, float]
    ) -> list[Landing]:
        """Merge the sources. An actual landing replaces an `ExpectedArrival`, which replaces a flight's `eldt`."""
        landings = [
            self._build_landing(flight, normalize_runway(flight.runway), flight.aldt, occupancies_s.get(key), False)
            for key, flight in arrivals.items()
            if flight.aldt and flight.runway
        ]
        expected: list[tuple[ExpectedArrival | Flight, float | None]] = [(c, c.occupancy_s) for c in controls]
        expected += [(f, occupancies_s.get(key)) for key, f in arrivals.items() if f.eldt and not (f.aldt or f.aibt)]
        if not expected:
            return landings
        last_runway = max(landings, key=lambda landing: landing.time).separation_class.runway if landings else ""
        times_by_callsign = defaultdict(list)
        for flight in arrivals.values():
            if flight.aldt:
                times_by_callsign[flight.callsign.upper()].append(flight.aldt.timestamp())
        for arrival, occupancy_s in expected:
            assert arrival.eldt is not None
            time, known_times = arrival.eldt.timestamp(), times_by_callsign[arrival.callsign.upper()]
            if arrival.callsign and any(abs(time - known_time) < _MAX_ELDT_ERROR_S for known_time in known_times):
                continue
            known_times.append(time)
            runway = self.timeline.get_arrival_runway(_normalize_optional_runway(arrival.runway) or last_runway, time)
            landings.append(self._build_landing(arrival, runway, arrival.eldt, occupancy_s, True))
        return landings

    def _build_landing(
        self,
        arrival: ExpectedArrival | Flight,
        runway: str,
        time: datetime,
        occupancy_s: float | None,
        is_expected: bool,
    ) -> Landing:
        before_s, after_s = self.settings.before_landing_s, self.settings.after_landing_s
        if occupancy_s is not None:
            after_s = max(after_s, math.ceil(occupancy_s) + _TAKEOFF_ROLL_S)
        for start, until in self._low_visibility_periods:
            if start <= time.timestamp() < until:
                margin_s = self.settings.low_visibility_landing_s
                before_s, after_s = max(before_s, margin_s), max(after_s, margin_s)
        wake = self.separation.get_wake_category(arrival.type, arrival.wake)
        separation_class = SeparationClass(runway, wake, "", 0, 0, False, True, before_s, after_s)
        return Landing(arrival.callsign, time, separation_class, is_expected)


def _normalize_optional_runway(text: str | None) -> str:
    return normalize_runway(text) if text else ""


def _get_period(control: TimedControl) -> tuple[int, int]:
    start = math.ceil(control.start.timestamp()) if control.start else 0
    return start, math.ceil(control.until.timestamp()) if control.until else INFINITE_TIME
