# cython: boundscheck=True
"""Forecasts arrivals and off-block times from an index of movements. `predict` and the engine both use it."""

# mypy: disable-error-code="untyped-decorator, valid-type, no-any-return"

from collections.abc import Collection, Mapping
from datetime import UTC
from functools import lru_cache
from typing import Any

import cython
from cython.cimports.cpython.datetime import datetime_day, datetime_month, datetime_new, datetime_year, import_datetime
from cython.cimports.libc.math import INFINITY, ceil, floor, rint

from holdshort.forecast.intervals import PredictionInterval
from holdshort.forecast.turnaround.arrival_kernel import ArrivalFeatureExtractor
from holdshort.forecast.turnaround.inbound_kernel import InboundFinder
from holdshort.forecast.turnaround.movements import Column
from holdshort.forecast.turnaround.predictor_kernel import TargetPredictor
from holdshort.forecast.turnaround.results import ArrivalForecast, InboundLink, OffBlockEvidence, OffBlockForecast
from holdshort.forecast.turnaround.stand_kernel import StandFeatureExtractor
from holdshort.forecast.turnaround.targets import (
    ARRIVAL_OCCUPANCY,
    OFF_BLOCK_DELAY,
    TARGET_DELAY,
    TARGETS,
    TAXI_IN,
    StandQuery,
)
from holdshort.timestamps import to_datetime

_REGISTRATION_ID = cython.declare(cython.int, Column.REGISTRATION_ID)
_MIN_TURNAROUND_S = cython.declare(cython.int, Column.MIN_TURNAROUND_S)
_ALDT = cython.declare(cython.int, Column.ALDT)
_AIBT = cython.declare(cython.int, Column.AIBT)
_SOBT = cython.declare(cython.int, Column.SOBT)
_TOBT = cython.declare(cython.int, Column.TOBT)
_ASAT = cython.declare(cython.int, Column.ASAT)
_PUSHBACK_APPROVAL = cython.declare(cython.int, Column.PUSHBACK_APPROVAL)
_LEFT_AT = cython.declare(cython.int, Column.LEFT_AT)

# An ELDT's nominal error is the constant plus the fraction of its lead time. Logs have no ELDTs to fit it on.
_ELDT_ERROR_S = cython.declare(cython.double, 30)
_ELDT_ERROR_FRACTION = cython.declare(cython.double, 0.1)
# Times round up to a second, so that none precedes its bound. This allows for the rounding error of a sum.
_TIME_TOLERANCE_S = cython.declare(cython.double, 1e-3)
# A TSAT that is later than the TOBT by more than this holds the flight.
_MIN_TSAT_DELAY_S = cython.declare(cython.double, 60)
_SCHEDULE, _INBOUND, _TOBT_EVIDENCE, _TSAT, _READY = OffBlockEvidence

import_datetime()


@cython.final
@cython.cclass
class _InboundTimes:
    """The row of a departure's inbound flight, which is 0 if it has none, and the times of an `InboundLink`."""

    arrival: cython.int
    in_block: cython.double
    earliest_off_block: cython.double


@cython.final
@cython.cclass
class TurnaroundForecaster:
    """A query is a row of `index` and a time. It is answered for that time, and affects no later result."""

    index = cython.declare(object, visibility="readonly")
    predictors = cython.declare(dict, visibility="readonly")
    arrival_features = cython.declare(object, visibility="readonly")
    stand_features = cython.declare(object, visibility="readonly")
    # By key, the time of each ready call.
    ready_times = cython.declare(dict, visibility="public")
    _table: cython.double[:, ::1]
    _has_arrival_forests: cython.bint
    _has_off_block_forests: cython.bint
    _day: cython.double
    _day_start: Any

    def __init__(self, model: Any, index: Any, get_weather: Any, states: Any = None) -> None:
        """`states` replace the online models of `model`."""
        baselines, states = model.turnaround.baselines, model.turnaround.states if states is None else states
        self.index, self.ready_times = index, {}
        self.predictors = {
            target: TargetPredictor(target, states.get(target.name), baselines.get(target.name), model.forests)
            for target in TARGETS
        }
        self._has_arrival_forests = TAXI_IN.name in baselines or ARRIVAL_OCCUPANCY.name in baselines
        self._has_off_block_forests, self._day = OFF_BLOCK_DELAY.name in baselines, INFINITY
        self.arrival_features = ArrivalFeatureExtractor(index, model.feature_builder)
        self.stand_features = StandFeatureExtractor(index, get_weather)

    def predict_arrivals(self, arrivals: list[int], times: list[float]) -> tuple[list[Any], list[Any]]:
        """Return the taxi-in predictions and the occupancy predictions."""
        position: cython.int
        if not arrivals:
            return [], []
        inputs, predictor = self._build_arrival_inputs(arrivals, times), self.predictors[ARRIVAL_OCCUPANCY]
        taxi_ins, occupancies = self.predictors[TAXI_IN].predict_batch(inputs), predictor.predict_batch(inputs)
        # Occupancy is trained up to the landing, so a later query gets the forecast made then.
        landed = [position for position in range(len(arrivals)) if inputs.start_times[position] < times[position]]
        if landed:
            inputs = self._build_arrival_inputs(
                [arrivals[position] for position in landed], [inputs.start_times[position] for position in landed]
            )
            for position, prediction in zip(landed, predictor.predict_batch(inputs), strict=True):
                occupancies[position] = prediction
        return taxi_ins, occupancies

    def forecast_arrivals(self, arrivals: list[int], times: list[float]) -> list[ArrivalForecast]:
        taxi_ins, occupancies = self.predict_arrivals(arrivals, times)
        self._table = self.index.table
        return [
            self._build_arrival_forecast(arrivals[position], times[position], taxi_ins[position], occupancies[position])
            for position in range(len(arrivals))
        ]

    def select_late_inbounds(self, departures: list[int], now: cython.double, link_cache: dict[int, Any]) -> list[int]:
        """Return the waiting `departures` whose aircraft cannot be ready by the TOBT, or else the SOBT."""
        departure: cython.int
        link: _InboundTimes
        self._table = self.index.table
        waiting, late = [], []
        for departure in departures:
            if self._table[departure, _LEFT_AT] == INFINITY and not self._is_ready(departure, now):
                waiting.append(departure)
        self._link_inbounds(waiting, [now] * len(waiting), link_cache)
        for departure in waiting:
            link = link_cache[departure]
            target_column: cython.int = _SOBT if self._table[departure, _TOBT] == INFINITY else _TOBT
            if link.arrival and link.earliest_off_block > self._table[departure, target_column]:
                late.append(departure)
        return late

    def select_ready(self, departures: list[int], now: cython.double) -> set[int]:
        """Return the `departures` that have a ready call or an approval."""
        self._table = self.index.table
        return {departure for departure in departures if self._is_ready(departure, now)}

    def predict_off_blocks(
        self,
        departures: list[int],
        times: list[float],
        tsats: Mapping[str, float],
        pinned_keys: Collection[str],
        link_cache: dict[int, Any],
    ) -> list[tuple[StandQuery, Any]]:
        """Return the query and the prediction of each of `departures`, which must be distinct.

        `link_cache` keeps the inbound flight of each row, for later calls with the same index and times.
        """
        position: cython.int
        self._table = self.index.table
        self._link_inbounds(departures, times, link_cache)
        keys, queries, predictions = self.index.keys, [], {}
        for position, departure in enumerate(departures):
            key = keys[departure]
            tsat: cython.double = tsats.get(key, -INFINITY)
            queries.append(
                self._build_query(departure, times[position], link_cache[departure], tsat, key in pinned_keys)
            )
        for target in (OFF_BLOCK_DELAY, TARGET_DELAY):
            if target_queries := [query for query in queries if query.target is target]:
                inputs = self.stand_features.build_inputs(target, target_queries, not self._has_off_block_forests)
                predictions[target] = iter(self.predictors[target].predict_batch(inputs))
        return [(query, next(predictions[query.target])) for query in queries]

    def forecast_off_blocks(
        self,
        departures: list[int],
        times: list[float],
        tsats: Mapping[str, float],
        pinned_keys: Collection[str],
        link_cache: dict[int, Any],
    ) -> list[OffBlockForecast]:
        """No forecast precedes its flight's TSAT. The flights of `pinned_keys` leave at their TSATs."""
        link: _InboundTimes
        keys, forecasts = self.index.keys, []
        for query, prediction in self.predict_off_blocks(departures, times, tsats, pinned_keys, link_cache):
            key, link = keys[query.departure], link_cache[query.departure]
            min_time: cython.double = tsats.get(key, -INFINITY)
            max_time: cython.double = max(min_time, query.now) if key in pinned_keys else INFINITY
            if query.evidence is _INBOUND:
                min_time = max(min_time, link.earliest_off_block)
            forecasts.append(self._build_off_block_forecast(query, prediction, link, min_time, max_time))
        return forecasts

    @cython.cfunc
    def _build_arrival_inputs(self, arrivals: list[Any], times: list[Any]) -> Any:
        return self.arrival_features.build_inputs(arrivals, times, not self._has_arrival_forests)

    @cython.cfunc
    def _round_up_time(self, time: cython.double) -> Any:
        """Forecasts rarely repeat, so only the date comes from the cache of `to_datetime`."""
        time = ceil(time - _TIME_TOLERANCE_S)
        day: cython.double = floor(time / 86400)
        if day != self._day:
            self._day_start, self._day = to_datetime(86400 * day), day
        second: cython.int = cython.cast(cython.int, time - 86400 * day)
        date = self._day_start
        year, month, day_of_month = datetime_year(date), datetime_month(date), datetime_day(date)
        return datetime_new(year, month, day_of_month, second // 3600, second // 60 % 60, second % 60, 0, UTC)

    @cython.cfunc
    def _is_ready(self, departure: cython.int, now: cython.double) -> cython.bint:
        if min(self._table[departure, _ASAT], self._table[departure, _PUSHBACK_APPROVAL]) <= now:
            return True
        return len(self.ready_times) > 0 and self.ready_times.get(self.index.keys[departure], INFINITY) <= now

    @cython.cfunc
    def _link_inbounds(self, departures: list[Any], times: list[Any], link_cache: dict[Any, Any]) -> cython.int:
        """Add to `link_cache` each of `departures` that it lacks."""
        position: cython.int
        link: _InboundTimes
        finder = InboundFinder(self.index)
        new_departures, moving_links, moving_arrivals, moving_times = [], [], [], []
        for position, departure in enumerate(departures):
            if departure not in link_cache:
                link_cache[departure] = link = _InboundTimes.__new__(_InboundTimes)
                link.arrival = finder.find_inbound(departure, times[position])
                link.in_block = self._table[link.arrival, _AIBT]
                new_departures.append(departure)
                if link.arrival and link.in_block > times[position]:
                    moving_links.append(link)
                    moving_arrivals.append(link.arrival)
                    moving_times.append(times[position])
        if moving_links:
            inputs = self._build_arrival_inputs(moving_arrivals, moving_times)
            for position, taxi_in in enumerate(self.predictors[TAXI_IN].predict_batch(inputs)):
                link = moving_links[position]
                link.in_block = rint(taxi_in.start_time + taxi_in.interval.median_s)
        for departure in new_departures:
            link, row = link_cache[departure], cython.cast(cython.int, departure)
            link.earliest_off_block = link.in_block + self._table[row, _MIN_TURNAROUND_S]
        return 0

    @cython.cfunc
    def _build_query(
        self,
        departure: cython.int,
        now: cython.double,
        link: _InboundTimes,
        tsat: cython.double,
        is_pinned: cython.bint,
    ) -> Any:
        """Select the strongest evidence, its target, and the time at which it says that the flight is due."""
        sobt: cython.double = self._table[departure, _SOBT]
        due_time: cython.double = self._table[departure, _TOBT]
        evidence = _TOBT_EVIDENCE
        if is_pinned:
            evidence, due_time = _TSAT, tsat
        elif self._is_ready(departure, now):
            evidence, due_time = _READY, now
        elif due_time == INFINITY:
            # A TSAT that was planned from the schedule alone says nothing about when the flight will be ready.
            evidence, due_time = _INBOUND if link.arrival else _SCHEDULE, now if sobt == INFINITY else sobt
            return StandQuery(OFF_BLOCK_DELAY, departure, link.arrival, now, due_time, evidence)
        elif link.arrival and link.earliest_off_block > due_time:
            evidence, due_time = _INBOUND, link.earliest_off_block
        if tsat > max(due_time, now) + _MIN_TSAT_DELAY_S:
            evidence, due_time = _TSAT, tsat
        return StandQuery(TARGET_DELAY, departure, link.arrival, now, due_time, evidence)

    @cython.cfunc
    def _build_off_block_forecast(
        self, query: Any, prediction: Any, link: _InboundTimes, min_time: cython.double, max_time: cython.double
    ) -> Any:
        """A median outside the two bounds is moved to the nearer one, and the interval with it."""
        interval, inbound = prediction.interval, None
        start_time: cython.double = prediction.start_time
        median_s: cython.double = interval.median_s
        low_s: cython.double = interval.low_s
        high_s: cython.double = interval.high_s
        shift_s: cython.double = min(max(start_time + median_s, min_time), max_time) - (start_time + median_s)
        if link.arrival:
            departure: cython.int = query.departure
            has_registrations = self._table[link.arrival, _REGISTRATION_ID] and self._table[departure, _REGISTRATION_ID]
            inbound = InboundLink(
                self.index.keys[link.arrival],
                self.index.flights[link.arrival].callsign,
                "registration" if has_registrations else "stand",
                to_datetime(link.in_block),
                to_datetime(link.earliest_off_block),
            )
        return OffBlockForecast(
            self._round_up_time(start_time + median_s + shift_s),
            self._round_up_time(start_time + low_s + shift_s),
            self._round_up_time(start_time + high_s + shift_s),
            query.evidence,
            inbound,
        )

    @cython.cfunc
    def _build_arrival_forecast(self, arrival: cython.int, now: cython.double, taxi_in: Any, occupancy: Any) -> Any:
        flight, names = self.index.flights[arrival], self.index.names[arrival]
        route, interval = self.arrival_features.find_route(arrival), taxi_in.interval
        aldt: cython.double = self._table[arrival, _ALDT]
        aibt: cython.double = self._table[arrival, _AIBT]
        lead_s: cython.double = taxi_in.start_time - now
        is_parked: cython.bint = aldt < aibt <= now
        if is_parked:
            interval = PredictionInterval(aibt - aldt, aibt - aldt, aibt - aldt)
        is_known = bool(names.stand), bool(names.runway), bool(names.wingspan_code), aldt <= now or bool(flight.eldt)
        basis, unknown_inputs = _describe_basis(is_parked, taxi_in.terms is None, occupancy.terms is None, is_known)
        return ArrivalForecast(
            flight.callsign,
            flight.aldt if aldt <= now else None,
            flight.stand,
            flight.runway,
            to_datetime(taxi_in.start_time),
            interval.median_s,
            interval.low_s,
            interval.high_s,
            occupancy.interval.median_s,
            occupancy.interval.low_s,
            occupancy.interval.high_s,
            None if route is None else route.distance_m,
            None if route is None else route.handovers,
            basis,
            unknown_inputs,
            0.0 if aldt <= now else min(_ELDT_ERROR_S + _ELDT_ERROR_FRACTION * lead_s, lead_s),
        )


@lru_cache(128)
def _describe_basis(
    is_parked: bool, is_taxi_in_trained: bool, is_occupancy_trained: bool, is_known: Any
) -> tuple[str, tuple[str, ...]]:
    """Return `basis` and `unknown` of an `ArrivalForecast`. `is_known` has a flag for each input."""
    names = ("stand", "runway", "type", "landing time")
    unknown_inputs = tuple([name for name, flag in zip(names, is_known, strict=True) if not flag])
    methods = ("physics and recent landings", "trained model")
    taxi_in_method = "actual in-block" if is_parked else methods[is_taxi_in_trained]
    basis = f"taxi-in: {taxi_in_method}; occupancy: {methods[is_occupancy_trained]}"
    return f"{basis}; unknown: {', '.join(unknown_inputs)}" if unknown_inputs else basis, unknown_inputs
