# cython: boundscheck=True
"""Records turnaround forecasts and learns from their outcomes, in one batch per `UPDATE_PERIOD_S`.

The online models are constant between updates, so a landing's forecast can be computed at the next update and
still equal the one that a query at the landing returned.
"""

# mypy: disable-error-code="untyped-decorator, valid-type, no-any-return"

from collections.abc import Mapping
from typing import Any

import cython
from cython.cimports.libc.math import INFINITY, NAN, fabs, isnan
from msgspec.structs import replace

from holdshort.forecast.turnaround.learning import UPDATE_PERIOD_S, ArrivalRecord, TurnaroundSnapshot, score_records
from holdshort.forecast.turnaround.movements import LOOKBACK_S, MAX_TAXI_IN_S, Column
from holdshort.forecast.turnaround.results import ArrivalAccuracy
from holdshort.forecast.turnaround.targets import ARRIVAL_OCCUPANCY, OFF_BLOCK_DELAY, TARGET_DELAY, TARGETS, TAXI_IN

_ALDT = cython.declare(cython.int, Column.ALDT)
_AIBT = cython.declare(cython.int, Column.AIBT)
_TAXI_IN_S = cython.declare(cython.int, Column.TAXI_IN_S)
_OCCUPANCY_S = cython.declare(cython.int, Column.OCCUPANCY_S)
_RECORDED_ALDT = cython.declare(cython.int, Column.RECORDED_ALDT)
_TOBT = cython.declare(cython.int, Column.TOBT)
_AOBT = cython.declare(cython.int, Column.AOBT)
_DUE_TIME = cython.declare(cython.int, Column.DUE_TIME)
_LEFT_AT = cython.declare(cython.int, Column.LEFT_AT)
_SAMPLE_ID = cython.declare(cython.int, Column.SAMPLE_ID)

_LOOKBACK_S = cython.declare(cython.double, LOOKBACK_S)
_MAX_TAXI_IN_S = cython.declare(cython.double, MAX_TAXI_IN_S)
_UPDATE_PERIOD_S = cython.declare(cython.double, UPDATE_PERIOD_S)
# Most wrong times are corrected within this time, before they are learned.
_UPDATE_DELAY_S = cython.declare(cython.double, 120)
_MAX_CORRECTION_S = cython.declare(cython.double, 300)
# Each departure is recorded once, within one period after one of these lead times.
_SAMPLE_LEADS_S = cython.declare(tuple, (-600.0, 300.0, 900.0, 2100.0, 4200.0))
# More than a day's arrivals at any airport. The limit is a count, so that no timestamp evicts a record.
_MAX_RECORD_COUNT = cython.declare(cython.int, 2000)


@cython.final
@cython.cclass
class TurnaroundLog:
    period = cython.declare(cython.double, visibility="readonly")
    _forecaster: Any
    _index: Any
    _table: cython.double[:, ::1]
    _records: dict[Any, Any]
    # By target and flight key, the predictions that have no outcome yet.
    _predictions: dict[Any, Any]

    def __init__(self, forecaster: Any, snapshot: Any = None) -> None:
        self._forecaster, self._index = forecaster, forecaster.index
        self.period = snapshot.period if snapshot else 0.0
        self._records = dict(snapshot.records) if snapshot else {}
        entries = snapshot.pending if snapshot else ()
        self._predictions = {
            target: {key: prediction for name, key, prediction in entries if name == target.name} for target in TARGETS
        }

    def update_models(self, now: float, tsats: Mapping[str, float], *, departures: bool = True) -> None:
        """Call it before the first flight update of each period. `tsats` are those of the last plan, by key."""
        self.period, self._table = now // UPDATE_PERIOD_S, self._index.table
        update_time: cython.double = self.period * _UPDATE_PERIOD_S - 1
        self._record_landings(update_time)
        if departures:
            self._record_off_blocks(update_time, tsats)
        self._learn_arrivals(TAXI_IN, _TAXI_IN_S, update_time - _UPDATE_DELAY_S)
        self._learn_arrivals(ARRIVAL_OCCUPANCY, _OCCUPANCY_S, update_time - _UPDATE_DELAY_S)
        self._learn_departures(OFF_BLOCK_DELAY, update_time - _UPDATE_DELAY_S)
        self._learn_departures(TARGET_DELAY, update_time - _UPDATE_DELAY_S)

    def close_record(self, key: Any) -> None:
        """Keep the actual times of flight `key`, which is about to be removed."""
        if key in self._records:
            self._table = self._index.table
            self._records[key] = self._add_actual_times(key, self._records[key])

    def compute_accuracy(self, now: float) -> ArrivalAccuracy:
        """Score the forecasts at landing of the flights that parked in the 24 hours up to `now`."""
        self._table = self._index.table
        records = self._records | {key: record for key, record, _, _ in self._predict_landings(now)}
        return score_records({key: self._add_actual_times(key, record) for key, record in records.items()}, now)

    def to_snapshot(self) -> TurnaroundSnapshot:
        return TurnaroundSnapshot(
            {target.name: predictor.to_state() for target, predictor in self._forecaster.predictors.items()},
            self.period,
            [(target.name, key, value) for target in TARGETS for key, value in self._predictions[target].items()],
            dict(self._records),
        )

    @cython.cfunc
    def _is_same_landing(self, aldt: cython.double, arrival: cython.int) -> cython.bint:
        return fabs(aldt - self._table[arrival, _ALDT]) <= _MAX_CORRECTION_S

    @cython.cfunc
    def _get_duration_s(self, row: cython.int, column: cython.int) -> Any:
        return None if isnan(self._table[row, column]) else self._table[row, column]

    @cython.cfunc
    def _add_actual_times(self, key: Any, record: Any) -> Any:
        arrival: cython.int = self._index.arrivals.get(key, 0)
        if not arrival or not self._is_same_landing(record.aldt, arrival):
            return record
        taxi_in_s, occupancy_s = self._get_duration_s(arrival, _TAXI_IN_S), self._get_duration_s(arrival, _OCCUPANCY_S)
        return replace(record, aldt=self._table[arrival, _ALDT], taxi_in_s=taxi_in_s, occupancy_s=occupancy_s)

    @cython.cfunc
    def _sort_rows(self, rows: list[Any], time_column: cython.int) -> list[Any]:
        """Return `rows` by time and callsign, which is the order in which their outcomes are learned."""
        row: cython.int
        names, entries = self._index.names, []
        for position, row in enumerate(rows):
            entries.append((self._table[row, time_column], names[row].callsign, position))
        entries.sort()
        return [rows[position] for _, _, position in entries]

    @cython.cfunc
    def _predict_landings(self, now: cython.double) -> list[Any]:
        """Return the key, the record and both predictions of each arrival with no record for its landing time."""
        arrival: cython.int
        position: cython.int
        keys: list[Any] = self._index.keys
        arrivals, results = [], []
        for arrival in self._index.landings.select_rows(now - _LOOKBACK_S, now):
            if not self._is_same_landing(self._table[arrival, _RECORDED_ALDT], arrival):
                record = self._records.get(keys[arrival])
                if record is not None and self._is_same_landing(record.aldt, arrival):
                    self._table[arrival, _RECORDED_ALDT] = record.aldt
                else:
                    arrivals.append(arrival)
        arrivals = self._sort_rows(arrivals, _ALDT)
        times = [self._table[arrival, _ALDT] for arrival in arrivals]
        taxi_ins, occupancies = self._forecaster.predict_arrivals(arrivals, times)
        for position, arrival in enumerate(arrivals):
            callsign, taxi_in, occupancy = (
                self._index.flights[arrival].callsign,
                taxi_ins[position],
                occupancies[position],
            )
            record = ArrivalRecord(callsign, times[position], taxi_in.interval, occupancy.interval.median_s)
            results.append((keys[arrival], record, taxi_in, occupancy))
        return results

    @cython.cfunc
    def _record_landings(self, now: cython.double) -> cython.int:
        for key, record, taxi_in, occupancy in self._predict_landings(now):
            self._remove_record(key)
            self._records[key] = record
            self._predictions[TAXI_IN][key], self._predictions[ARRIVAL_OCCUPANCY][key] = taxi_in, occupancy
            if len(self._records) > _MAX_RECORD_COUNT:
                self._remove_record(next(iter(self._records)))
        return 0

    @cython.cfunc
    def _remove_record(self, key: Any) -> cython.int:
        if self._records.pop(key, None) is not None and key in self._index.arrivals:
            arrival: cython.int = self._index.arrivals[key]
            self._table[arrival, _RECORDED_ALDT] = INFINITY
        return 0

    @cython.cfunc
    def _record_off_blocks(self, now: cython.double, tsats: Any) -> cython.int:
        end_time: cython.double = now + max(_SAMPLE_LEADS_S) + _UPDATE_PERIOD_S
        waiting = self._index.schedules.select_waiting(now - 7200, end_time, 0, now)
        ready = self._forecaster.select_ready(waiting, now)
        departures = self._sort_rows(
            [row for row in waiting if row in ready or self._is_sample_due(row, now)], _DUE_TIME
        )
        if departures:
            times = [now] * len(departures)
            for query, prediction in self._forecaster.predict_off_blocks(departures, times, tsats, (), {}):
                self._predictions[query.target].setdefault(self._index.keys[query.departure], prediction)
        return 0

    @cython.cfunc
    def _is_sample_due(self, departure: cython.int, now: cython.double) -> cython.bint:
        due_time: cython.double = self._table[departure, _DUE_TIME]
        tobt: cython.double = self._table[departure, _TOBT]
        sample_id: cython.longlong = cython.cast(cython.longlong, self._table[departure, _SAMPLE_ID])
        sample_lead_s: cython.double = _SAMPLE_LEADS_S[sample_id % len(_SAMPLE_LEADS_S)]
        return 0 < (due_time if tobt == INFINITY else tobt) - now - sample_lead_s <= _UPDATE_PERIOD_S

    @cython.cfunc
    def _learn_arrivals(self, target: Any, column: cython.int, end_time: cython.double) -> cython.int:
        """Learn the durations in `column` that are known by `end_time`, and drop those that never will be."""
        predictions: dict[Any, Any] = self._predictions[target]
        rows: dict[Any, Any] = self._index.arrivals
        for key in list(predictions):
            row: cython.int = rows.get(key, 0)
            if not row or min(self._table[row, _AIBT], self._table[row, _ALDT] + _MAX_TAXI_IN_S) <= end_time:
                prediction = predictions.pop(key)
                if row and not isnan(self._table[row, column]):
                    self._forecaster.predictors[target].learn_outcome(prediction, self._table[row, column])
        return 0

    @cython.cfunc
    def _learn_departures(self, target: Any, end_time: cython.double) -> cython.int:
        predictions: dict[Any, Any] = self._predictions[target]
        rows: dict[Any, Any] = self._index.departures
        for key in list(predictions):
            row: cython.int = rows.get(key, 0)
            start_time: cython.double = predictions[key].start_time
            if not row or min(self._table[row, _LEFT_AT], start_time + _LOOKBACK_S) <= end_time:
                prediction = predictions.pop(key)
                delay_s: cython.double = self._table[row, _AOBT] - start_time if row else NAN
                if fabs(delay_s) <= _LOOKBACK_S:
                    self._forecaster.predictors[target].learn_outcome(prediction, delay_s)
        return 0
