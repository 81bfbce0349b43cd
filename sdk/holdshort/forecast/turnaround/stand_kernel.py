# cython: boundscheck=True
"""The features of a departure that is still at its stand."""

# mypy: disable-error-code="untyped-decorator, valid-type, no-any-return"

import re
from functools import lru_cache
from typing import Any

import cython
import numpy as np
from cython.cimports.libc.math import INFINITY, NAN

from holdshort.flights.events import WEATHER_CONDITIONS
from holdshort.forecast.turnaround.index_kernel import compute_name_id
from holdshort.forecast.turnaround.movements import AIRCRAFT_LOOKBACK_S, LOOKBACK_S, Column
from holdshort.forecast.turnaround.results import OffBlockEvidence
from holdshort.forecast.turnaround.targets import OFF_BLOCK_DELAY, TARGET_DELAY, TargetInputs

_AIRLINE_ID = cython.declare(cython.int, Column.AIRLINE_ID)
_REGISTRATION_ID = cython.declare(cython.int, Column.REGISTRATION_ID)
_STAND_ID = cython.declare(cython.int, Column.STAND_ID)
_DESTINATION_ID = cython.declare(cython.int, Column.DESTINATION_ID)
_DIRECTION_ID = cython.declare(cython.int, Column.DIRECTION_ID)
_WINGSPAN_INDEX = cython.declare(cython.int, Column.WINGSPAN_INDEX)
_MIN_TURNAROUND_S = cython.declare(cython.int, Column.MIN_TURNAROUND_S)
_SIBT = cython.declare(cython.int, Column.SIBT)
_ALDT = cython.declare(cython.int, Column.ALDT)
_AIBT = cython.declare(cython.int, Column.AIBT)
_SOBT = cython.declare(cython.int, Column.SOBT)
_AOBT = cython.declare(cython.int, Column.AOBT)
_ATOT = cython.declare(cython.int, Column.ATOT)
_DUE_TIME = cython.declare(cython.int, Column.DUE_TIME)
_KNOWN_FROM = cython.declare(cython.int, Column.KNOWN_FROM)
_LEFT_AT = cython.declare(cython.int, Column.LEFT_AT)

_LOOKBACK_S = cython.declare(cython.double, LOOKBACK_S)
_AIRCRAFT_LOOKBACK_S = cython.declare(cython.double, AIRCRAFT_LOOKBACK_S)
_NOMINAL_TAXI_IN_S = cython.declare(cython.double, 360)
# Longer delays have causes of their own, and say no more about other flights.
_MAX_DELAY_S = cython.declare(cython.double, 5400)
# The columns of `TARGET_DELAY`'s features are the first of these.
_FEATURE_COLUMNS = cython.declare(dict, OFF_BLOCK_DELAY.schema.columns)
# By evidence and lead time. Training samples have no evidence.
_CALIBRATION_CLASSES = {
    evidence: [f"{evidence} {lead_class}" for lead_class in range(5)] for evidence in ("", *OffBlockEvidence)
}
_CALLSIGN_PATTERN = re.compile(r"([A-Z]{3})(\d+)")


@cython.final
@cython.cclass
class StandFeatureExtractor:
    """Belongs to one engine, because it keeps the current query in its attributes."""

    _index: Any
    _get_weather: Any
    _table: cython.double[:, ::1]
    _output: cython.double[:, ::1]
    _position: cython.int
    _departure: cython.int
    _now: cython.double
    _start_time: cython.double
    # These three describe the airport at `_now`.
    _recent_departures: list[Any]
    _backlog: list[Any]
    _has_arrivals: cython.bint

    def __init__(self, index: Any, get_weather: Any) -> None:
        self._index, self._get_weather = index, get_weather

    def build_inputs(self, target: Any, queries: list[Any], terms_only: cython.bint = False) -> TargetInputs:
        """Return the features of `OFF_BLOCK_DELAY` or `TARGET_DELAY` for each `StandQuery`.

        The duration starts at the query's `due_time`, or at its `now` if that is later. With `terms_only`, the
        features and category keys that no regression reads are left out.
        """
        position: cython.int
        rows = np.empty((len(queries), len(target.schema)))
        self._table, self._output, self._now = self._index.table, rows, NAN
        start_times, category_keys, calibration_classes = [], [], []
        for position, query in enumerate(queries):
            now: cython.double = query.now
            due_time: cython.double = query.due_time
            is_new_time: cython.bint = now != self._now
            self._position, self._departure = position, query.departure
            self._now, self._start_time = now, max(due_time, now)
            keys = self._index.get_category_keys(self._departure)
            if target is not TARGET_DELAY:
                if is_new_time:
                    self._put_airport_values(terms_only)
                else:
                    self._copy_previous_row()
                self._put_group_values(_AIRLINE_ID, "delay_airline_s", "backlog_airline")
                self._put_group_values(_DESTINATION_ID, "delay_destination_s", "backlog_destination")
                self._put_inbound_values(query.inbound)
                self._put_previous_leg_values(query.inbound != 0)
                if not terms_only:
                    keys += self._put_flight_values(query.inbound)
            self._put_value("elapsed_s", now - self._start_time)
            self._put_value("overdue_s", self._start_time - due_time)
            start_times.append(self._start_time)
            category_keys.append(keys)
            calibration_classes.append(_CALIBRATION_CLASSES[query.evidence][_classify_lead_time(due_time - now)])
        return TargetInputs(rows, start_times, category_keys, calibration_classes)

    @cython.cfunc
    def _put_value(self, name: Any, value: cython.double) -> cython.int:
        column: cython.int = _FEATURE_COLUMNS[name]
        self._output[self._position, column] = value
        return 0

    @cython.cfunc
    def _copy_previous_row(self) -> cython.int:
        column: cython.int
        for column in range(self._output.shape[1]):
            self._output[self._position, column] = self._output[self._position - 1, column]
        return 0

    @cython.cfunc
    def _get_delay_s(self, row: cython.int) -> cython.double:
        return min(max(self._table[row, _AOBT] - self._table[row, _SOBT], -900.0), _MAX_DELAY_S)

    @cython.cfunc
    def _put_airport_values(self, terms_only: cython.bint) -> cython.int:
        """Set the features that all departures share at one time."""
        self._put_delay_values()
        self._put_backlog_values()
        if terms_only:
            return 0
        weather = self._get_weather(self._now)
        visibility_m, condition = (None, None) if weather is None else (weather.visibility_m, weather.condition)
        # Exact weather values identify the date, which causes overfitting.
        self._put_value("visibility_m", NAN if visibility_m is None else min(visibility_m // 1500, 3))
        self._put_value("condition", WEATHER_CONDITIONS.index(condition) if condition in WEATHER_CONDITIONS else NAN)
        self._put_landing_values()
        return 0

    @cython.cfunc
    def _put_delay_values(self) -> cython.int:
        row: cython.int
        now: cython.double = self._now
        total_delay_s = recent_delay_s = recent_count = taxi_out_s = takeoff_count = taxiing_count = 0.0
        self._recent_departures = []
        for row in self._index.off_blocks.select_rows(now - 7200, now):
            aobt: cython.double = self._table[row, _AOBT]
            atot: cython.double = self._table[row, _ATOT]
            if atot > now:
                taxiing_count += aobt > now - 3600
            elif atot > now - 1800:
                taxi_out_s, takeoff_count = taxi_out_s + (atot - aobt), takeoff_count + 1
            if self._table[row, _SOBT] != INFINITY:
                self._recent_departures.append(row)
                total_delay_s += self._get_delay_s(row)
                if aobt > now - 1800:
                    recent_delay_s, recent_count = recent_delay_s + self._get_delay_s(row), recent_count + 1
        self._put_value("delay_30min_s", _compute_mean(recent_delay_s, recent_count))
        self._put_value("delay_2h_s", _compute_mean(total_delay_s, len(self._recent_departures)))
        self._put_value("off_blocks_30min", recent_count)
        self._put_value("departures_taxiing", taxiing_count)
        self._put_value("taxi_out_recent_s", _compute_mean(taxi_out_s, takeoff_count))
        return 0

    @cython.cfunc
    def _put_backlog_values(self) -> cython.int:
        row: cython.int
        now: cython.double = self._now
        overdue_s = overdue_count = due_count = 0.0
        self._backlog = self._index.schedules.select_waiting(now - 10800, now - 300, 0, now)
        for row in self._backlog:
            overdue_s += now - self._table[row, _DUE_TIME]
            overdue_count += now - self._table[row, _DUE_TIME] < 3600
        for row in self._index.schedules.select_rows(now - 3600, now - 300):
            due_count += self._table[row, _KNOWN_FROM] <= now
        self._put_value("backlog", len(self._backlog))
        self._put_value("backlog_s", _compute_mean(overdue_s, len(self._backlog)))
        self._put_value("backlog_fraction", overdue_count / (due_count + 2))
        return 0

    @cython.cfunc
    def _put_landing_values(self) -> cython.int:
        row: cython.int
        delay_s = scheduled_count = 0.0
        landings: list[Any] = self._index.landings.select_rows(self._now - 7200, self._now)
        for row in landings:
            if self._table[row, _SIBT] != INFINITY:
                delay_s += min(self._table[row, _ALDT] - self._table[row, _SIBT], _MAX_DELAY_S)
                scheduled_count += 1
        self._has_arrivals = self._index.landings.get_latest_time(self._now) != -INFINITY
        self._put_value("landings_2h", len(landings))
        self._put_value("arrival_delay_s", _compute_mean(delay_s, scheduled_count))
        return 0

    @cython.cfunc
    def _put_flight_values(self, inbound: cython.int) -> tuple[str, ...]:
        """Return the keys of the target's own category groups."""
        names, start_time = self._index.names[self._departure], self._start_time
        neighbours = self._index.schedules.select_waiting(start_time - 1200, start_time + 600, 0, self._now)
        self._put_value("time_of_day_s", start_time % 86400)
        self._put_value("wingspan_code", self._table[self._departure, _WINGSPAN_INDEX])
        self._put_value("demand", len(neighbours))
        self._put_group_values(_DIRECTION_ID, "delay_direction_s", "backlog_direction")
        self._put_stand_values(names.callsign)
        if not inbound and not self._has_arrivals:
            return "", ""
        suffix = " landed" if inbound else " unseen"
        return names.callsign and names.callsign + suffix, names.airline and names.airline + suffix

    @cython.cfunc
    def _put_group_values(self, column: cython.int, delay_name: Any, backlog_name: Any) -> cython.int:
        """Flights with the same id in `column` share causes of delay."""
        row: cython.int
        group_id: cython.double = self._table[self._departure, column]
        delay_s = delay_count = backlog_count = 0.0
        for row in self._recent_departures:
            if self._table[row, column] == group_id:
                delay_s, delay_count = delay_s + self._get_delay_s(row), delay_count + 1
        for row in self._backlog:
            backlog_count += self._table[row, column] == group_id
        self._put_value(delay_name, _compute_mean(delay_s, delay_count))
        self._put_value(backlog_name, backlog_count)
        return 0

    @cython.cfunc
    def _compute_ready_time(self, in_block: cython.double) -> cython.double:
        return in_block + 1.5 * self._table[self._departure, _MIN_TURNAROUND_S]

    @cython.cfunc
    def _compare_ids(self, inbound: cython.int, column: cython.int) -> cython.double:
        return self._table[inbound, column] == self._table[self._departure, column] if inbound else NAN

    @cython.cfunc
    def _put_inbound_values(self, inbound: cython.int) -> cython.int:
        landing_time: cython.double = NAN
        in_block: cython.double = NAN
        sibt: cython.double = NAN
        match_level = late_s = 0.0
        if inbound:
            aibt: cython.double = self._table[inbound, _AIBT]
            landing_time = self._index.get_landing_time(inbound, self._now)
            in_block = aibt if aibt <= self._now else max(landing_time + _NOMINAL_TAXI_IN_S, self._now)
            landing_time = min(landing_time, aibt)
            sibt = NAN if self._table[inbound, _SIBT] == INFINITY else self._table[inbound, _SIBT]
            match_level = 1 + (self._table[inbound, _REGISTRATION_ID] != 0) * self._compare_ids(
                inbound, _REGISTRATION_ID
            )
            late_s = max(self._compute_ready_time(in_block) - self._start_time, 0.0)
        self._put_value("inbound_match", match_level)
        self._put_value("inbound_late_s", late_s)
        self._put_value("inbound_landed_s", self._start_time - landing_time)
        self._put_value("inbound_parked_s", self._start_time - in_block)
        self._put_value("inbound_delay_s", in_block - sibt)
        self._put_value("scheduled_ground_s", self._table[self._departure, _DUE_TIME] - sibt)
        self._put_value("inbound_same_stand", self._compare_ids(inbound, _STAND_ID))
        self._put_value("inbound_same_airline", self._compare_ids(inbound, _AIRLINE_ID))
        return 0

    @cython.cfunc
    def _put_stand_values(self, callsign: Any) -> cython.int:
        row: cython.int
        index, now = self._index, self._now
        stand_id = cython.cast(cython.longlong, self._table[self._departure, _STAND_ID])
        stand_landing: cython.double = index.stand_arrivals.get_latest_time(now, stand_id)
        paired_landing: cython.double = -INFINITY
        vacated_at: cython.double = -INFINITY
        for callsign_id in _list_paired_callsign_ids(callsign):
            landing_time: cython.double = index.callsign_landings.get_latest_time(now, callsign_id)
            paired_landing = max(paired_landing, landing_time)
        for row in index.stand_departures.select_known(now - _LOOKBACK_S, now + _LOOKBACK_S, stand_id, now):
            if self._table[row, _AOBT] <= now:
                vacated_at = max(vacated_at, self._table[row, _AOBT])
        due_time: cython.double = self._table[self._departure, _DUE_TIME]
        earlier_departures = index.stand_departures.select_waiting(now - _LOOKBACK_S, due_time - 1, stand_id, now)
        self._put_value("paired_landed_s", min(self._start_time - paired_landing, 2 * _LOOKBACK_S))
        self._put_value("since_stand_landing_s", min(self._start_time - stand_landing, 2 * _LOOKBACK_S))
        self._put_value("since_stand_vacated_s", min(self._start_time - vacated_at, 2 * _LOOKBACK_S))
        self._put_value("stand_queue", len(earlier_departures))
        return 0

    @cython.cfunc
    def _put_previous_leg_values(self, has_inbound: cython.bint) -> cython.int:
        """Describe the aircraft's last departure from here, which says when an unseen inbound flight is due back."""
        row: cython.int
        index, now = self._index, self._now
        registration_id = cython.cast(cython.longlong, self._table[self._departure, _REGISTRATION_ID])
        leg: cython.int = 0
        waiting_count: cython.double = 0 if registration_id else NAN
        aobt: cython.double = NAN
        round_trip_s: cython.double = NAN
        if registration_id:
            start_time: cython.double = now - _AIRCRAFT_LOOKBACK_S
            for row in index.aircraft_departures.select_known(start_time, now + _LOOKBACK_S, registration_id, now):
                if now < self._table[row, _LEFT_AT]:
                    waiting_count += self._table[row, _DUE_TIME] < self._table[self._departure, _DUE_TIME]
                elif not leg or self._table[row, _AOBT] > aobt:
                    leg, aobt = row, self._table[row, _AOBT]
        if leg and not has_inbound:
            round_trip_s = index.typical_times.round_trip_s.get(index.names[leg].route_key, NAN)
        sobt: cython.double = self._table[leg, _SOBT] if leg else INFINITY
        self._put_value("since_aircraft_left_s", self._start_time - aobt)
        self._put_value("previous_delay_s", NAN if sobt == INFINITY else aobt - sobt)
        self._put_value("return_late_s", self._compute_ready_time(aobt + round_trip_s) - self._start_time)
        self._put_value("aircraft_queue", waiting_count)
        return 0


@cython.cfunc
def _compute_mean(total: cython.double, count: cython.double) -> cython.double:
    return total / count if count else NAN


@cython.cfunc
def _classify_lead_time(lead_s: cython.double) -> cython.int:
    return (lead_s > 0) + (lead_s > 900) + (lead_s > 1800) + (lead_s > 3600)


@lru_cache(4096)
def _list_paired_callsign_ids(callsign: Any) -> list[int]:
    """Return the probable inbound callsigns: airlines number a return flight next to the outward one."""
    if (match := _CALLSIGN_PATTERN.fullmatch(callsign)) is None:
        return [compute_name_id(callsign)]
    airline, digits = match.groups()
    return [compute_name_id(airline + str(int(digits) + offset).zfill(len(digits))) for offset in (-1, 0, 1)]
