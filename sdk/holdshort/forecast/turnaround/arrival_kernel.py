# cython: boundscheck=True
"""The features of an arrival as of any time: before it lands, at landing, or while it taxis in."""

# mypy: disable-error-code="untyped-decorator, valid-type, no-any-return"

from typing import Any

import cython
import numpy as np
from cython.cimports.libc.math import INFINITY, NAN, isnan

from holdshort.forecast.turnaround.inbound_kernel import InboundFinder
from holdshort.forecast.turnaround.locations import describe_runway, describe_stand, find_arrival_route
from holdshort.forecast.turnaround.movements import LOOKBACK_S, Column
from holdshort.forecast.turnaround.targets import TAXI_IN, TargetInputs

_STAND_ID = cython.declare(cython.int, Column.STAND_ID)
_APRON_ID = cython.declare(cython.int, Column.APRON_ID)
_RUNWAY_ID = cython.declare(cython.int, Column.RUNWAY_ID)
_WINGSPAN_INDEX = cython.declare(cython.int, Column.WINGSPAN_INDEX)
_SIBT = cython.declare(cython.int, Column.SIBT)
_THRESHOLD_CROSSING = cython.declare(cython.int, Column.THRESHOLD_CROSSING)
_ALDT = cython.declare(cython.int, Column.ALDT)
_RUNWAY_EXIT = cython.declare(cython.int, Column.RUNWAY_EXIT)
_AIBT = cython.declare(cython.int, Column.AIBT)
_OCCUPANCY_S = cython.declare(cython.int, Column.OCCUPANCY_S)
_EXCESS_S = cython.declare(cython.int, Column.EXCESS_S)
_AOBT = cython.declare(cython.int, Column.AOBT)
_ATOT = cython.declare(cython.int, Column.ATOT)
_DUE_TIME = cython.declare(cython.int, Column.DUE_TIME)

_LOOKBACK_S = cython.declare(cython.double, LOOKBACK_S)
_FEATURE_COLUMNS = cython.declare(dict, TAXI_IN.schema.columns)


@cython.final
@cython.cclass
class ArrivalFeatureExtractor:
    """Belongs to one engine, because it keeps the current query in its attributes."""

    closed_taxiways = cython.declare(object, visibility="public")
    _index: Any
    _feature_builder: Any
    _table: cython.double[:, ::1]
    _output: cython.double[:, ::1]
    _position: cython.int
    _arrival: cython.int
    _now: cython.double
    _nearby_ids: Any
    # One bit for each of `_nearby_ids` modulo 64, which saves most lookups in the set.
    _nearby_mask: cython.ulonglong

    def __init__(self, index: Any, feature_builder: Any) -> None:
        self._index, self._feature_builder, self.closed_taxiways = index, feature_builder, frozenset()

    @cython.ccall
    def find_route(self, arrival: cython.int) -> Any:
        flight, wingspan_code = self._index.flights[arrival], self._index.names[arrival].wingspan_code
        airport = self._feature_builder.airport
        return find_arrival_route(airport, flight.stand, flight.runway, wingspan_code, self.closed_taxiways)

    def build_inputs(self, arrivals: list[int], times: list[float], terms_only: cython.bint = False) -> TargetInputs:
        """Return the `ARRIVAL_FEATURES` of each row at its time. The duration starts at the landing.

        With `terms_only`, the features and category keys that no regression reads are left out.
        """
        position: cython.int
        index, rows = self._index, np.empty((len(arrivals), len(_FEATURE_COLUMNS)))
        self._table, self._output, finder = index.table, rows, InboundFinder(index)
        start_times, category_keys, phases = [], [], []
        for position in range(len(arrivals)):
            self._position, self._arrival, self._now = position, arrivals[position], times[position]
            names = index.names[self._arrival]
            landing_time: cython.double = index.get_landing_time(self._arrival, self._now)
            self._set_nearby_stands(names.stand)
            self._put_flight_values(landing_time)
            self._put_recent_values()
            self._put_pushback_values()
            route, keys = self.find_route(self._arrival), index.get_category_keys(self._arrival)
            occupant: cython.int = finder.find_occupant(self._arrival, self._now)
            self._put_value("no_route", route is None)
            self._put_value("route_s", NAN if route is None else route.estimated_taxi_s)
            self._put_value("stand_occupied", occupant != 0)
            if not terms_only:
                keys += self._put_location_values(names, route)
                self._put_landing_values()
                self._put_departure_values()
                self._put_stand_values(landing_time, occupant)
            start_times.append(landing_time)
            category_keys.append(keys)
            phases.append(
                "landing" if self._now == landing_time else "taxiing" if self._now > landing_time else "expected"
            )
        return TargetInputs(rows, start_times, category_keys, phases)

    @cython.cfunc
    def _put_value(self, name: Any, value: cython.double) -> cython.int:
        column: cython.int = _FEATURE_COLUMNS[name]
        self._output[self._position, column] = value
        return 0

    @cython.cfunc
    def _set_nearby_stands(self, stand: Any) -> cython.int:
        stand_id: cython.ulonglong
        self._nearby_ids, self._nearby_mask = self._feature_builder.get_nearby_stand_ids(stand), 0
        for stand_id in self._nearby_ids:
            self._nearby_mask |= cython.cast(cython.ulonglong, 1) << (stand_id & 63)
        return 0

    @cython.cfunc
    def _is_nearby(self, row: cython.int) -> cython.bint:
        stand_id: cython.longlong = cython.cast(cython.longlong, self._table[row, _STAND_ID])
        return (self._nearby_mask >> (stand_id & 63)) & 1 != 0 and stand_id in self._nearby_ids

    @cython.cfunc
    def _has_same_id(self, row: cython.int, column: cython.int) -> cython.bint:
        return self._table[row, column] == self._table[self._arrival, column]

    @cython.cfunc
    def _put_flight_values(self, landing_time: cython.double) -> cython.int:
        sibt: cython.double = self._table[self._arrival, _SIBT]
        crossing: cython.double = self._table[self._arrival, _THRESHOLD_CROSSING]
        has_crossed: cython.bint = max(crossing, self._table[self._arrival, _ALDT]) <= self._now
        self._put_value("elapsed_s", self._now - landing_time)
        self._put_value("time_of_day_s", landing_time % 86400)
        self._put_value("earliness_s", NAN if sibt == INFINITY else sibt - landing_time)
        self._put_value("since_threshold_s", landing_time - crossing if has_crossed else NAN)
        self._put_value("wingspan_code", self._table[self._arrival, _WINGSPAN_INDEX])
        return 0

    @cython.cfunc
    def _put_location_values(self, names: Any, route: Any) -> tuple[str, ...]:
        """Return the keys of the target's own category groups."""
        heading_deg, side = describe_runway(names.runway)
        number, x_m, y_m, stand_block = describe_stand(self._feature_builder.airport, names.stand)
        self._put_value("runway_heading_deg", heading_deg)
        self._put_value("runway_side", side)
        self._put_value("stand_number", number)
        self._put_value("stand_x_m", x_m)
        self._put_value("stand_y_m", y_m)
        self._put_value("distance_m", NAN if route is None else route.distance_m)
        self._put_value("turning_deg", NAN if route is None else route.turning_deg)
        self._put_value("handovers", NAN if route is None else route.handovers)
        self._put_value("runway_crossings", NAN if route is None else route.runway_crossings)
        self._put_value("exit_distance_m", NAN if route is None else route.entry_distance_m)
        return (
            stand_block and f"{stand_block} {names.runway}",
            names.designator and f"{names.designator} {names.runway}",
        )

    @cython.cfunc
    def _put_recent_values(self) -> cython.int:
        """Each mean excess is shrunk towards 0 by two samples."""
        other: cython.int
        now: cython.double = self._now
        airport_s = runway_s = apron_s = stand_s = occupancy_s = 0.0
        airport_count = runway_count = apron_count = stand_count = occupancy_count = 0.0
        has_excess: cython.bint = bool(self._index.typical_times.taxi_in_s)
        for other in self._index.in_blocks.select_rows(now - 7200, now) if has_excess else ():
            excess_s: cython.double = self._table[other, _EXCESS_S]
            if isnan(excess_s):
                continue
            if self._table[other, _AIBT] > now - 1800:
                airport_s, airport_count = airport_s + excess_s, airport_count + 1
            if self._has_same_id(other, _RUNWAY_ID):
                if self._table[other, _AIBT] > now - 2700:
                    runway_s, runway_count = runway_s + excess_s, runway_count + 1
                    if self._table[other, _RUNWAY_EXIT] <= now and not isnan(self._table[other, _OCCUPANCY_S]):
                        occupancy_s += self._table[other, _OCCUPANCY_S]
                        occupancy_count += 1
                if self._has_same_id(other, _APRON_ID):
                    apron_s, apron_count = apron_s + excess_s, apron_count + 1
            if self._is_nearby(other):
                stand_s, stand_count = stand_s + excess_s, stand_count + 1
        self._put_value("excess_airport_s", airport_s / (airport_count + 2))
        self._put_value("excess_runway_s", runway_s / (runway_count + 2))
        self._put_value("excess_apron_s", apron_s / (apron_count + 2))
        self._put_value("excess_stand_s", stand_s / (stand_count + 2))
        self._put_value("recent_occupancy_s", occupancy_s / occupancy_count if occupancy_count else NAN)
        return 0

    @cython.cfunc
    def _put_landing_values(self) -> cython.int:
        other: cython.int
        now: cython.double = self._now
        runway_count = airport_count = taxiing_count = apron_count = max_taxiing_s = 0.0
        last_landing: cython.double = now - 900
        for other in self._index.landings.select_rows(now - 1800, now):
            if other == self._arrival:
                continue
            aldt: cython.double = self._table[other, _ALDT]
            if aldt > now - 900:
                airport_count += 1
                if self._has_same_id(other, _RUNWAY_ID):
                    runway_count, last_landing = runway_count + 1, aldt
            if self._table[other, _AIBT] > now:
                taxiing_count += 1
                if self._has_same_id(other, _APRON_ID):
                    apron_count, max_taxiing_s = apron_count + 1, max(max_taxiing_s, now - aldt)
        self._put_value("landings_runway_15min", runway_count)
        self._put_value("landings_15min", airport_count)
        self._put_value("since_landing_s", now - last_landing)
        self._put_value("arrivals_taxiing", taxiing_count)
        self._put_value("arrivals_taxiing_apron", apron_count)
        self._put_value("arrivals_overdue_s", max_taxiing_s)
        return 0

    @cython.cfunc
    def _put_pushback_values(self) -> cython.int:
        departure: cython.int
        now: cython.double = self._now
        taxiing_count = apron_count = nearby_count = 0.0
        last_pushback: cython.double = now - 900
        for departure in self._index.off_blocks.select_rows(now - 2400, now):
            taxiing_count += self._table[departure, _ATOT] > now
            if self._table[departure, _AOBT] > now - 480:
                apron_count += self._has_same_id(departure, _APRON_ID)
                if self._is_nearby(departure):
                    nearby_count, last_pushback = nearby_count + 1, self._table[departure, _AOBT]
        self._put_value("departures_taxiing", taxiing_count)
        self._put_value("pushbacks_apron", apron_count)
        self._put_value("pushbacks_nearby", nearby_count)
        self._put_value("since_nearby_pushback_s", now - last_pushback)
        return 0

    @cython.cfunc
    def _put_departure_values(self) -> cython.int:
        departure: cython.int
        now: cython.double = self._now
        recent_count = runway_count = waiting_count = 0.0
        last_takeoff: cython.double = -INFINITY
        for departure in self._index.takeoffs.select_rows(now - 1800, now):
            last_takeoff = self._table[departure, _ATOT]
            recent_count += last_takeoff > now - 600
            runway_count += self._has_same_id(departure, _RUNWAY_ID)
        for departure in self._index.schedules.select_waiting(now - 1800, now + 900, 0, now):
            waiting_count += self._is_nearby(departure)
        self._put_value("waiting_nearby", waiting_count)
        self._put_value("takeoffs_10min", recent_count)
        self._put_value("takeoffs_runway_30min", runway_count)
        self._put_value("since_takeoff_s", min(now - last_takeoff, 900.0))
        return 0

    @cython.cfunc
    def _put_stand_values(self, landing_time: cython.double, occupant: cython.int) -> cython.int:
        other: cython.int
        now: cython.double = self._now
        stand_id = cython.cast(cython.longlong, self._table[self._arrival, _STAND_ID])
        vacated_at: cython.double = -INFINITY
        next_due_time: cython.double = NAN
        parked_at: cython.double = NAN
        for other in self._index.stand_departures.select_known(now - _LOOKBACK_S, now + _LOOKBACK_S, stand_id, now):
            if self._table[other, _AOBT] <= now:
                vacated_at = max(vacated_at, self._table[other, _AOBT])
            elif not next_due_time <= self._table[other, _DUE_TIME]:
                next_due_time = self._table[other, _DUE_TIME]
        for other in self._index.stand_arrivals.select_rows(now - 4 * 3600, now, stand_id):
            if vacated_at < self._table[other, _AIBT] <= now and not parked_at >= self._table[other, _AIBT]:
                parked_at = self._table[other, _AIBT]
        self._put_value("occupant_due_s", self._table[occupant, _DUE_TIME] - landing_time if occupant else NAN)
        self._put_value("occupant_parked_s", landing_time - parked_at)
        self._put_value("since_stand_vacated_s", min(landing_time - vacated_at, 3600.0))
        self._put_value("next_departure_due_s", next_due_time - landing_time)
        return 0
