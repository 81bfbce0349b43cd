# cython: boundscheck=True
"""A table of movements, with timelines of its rows for the airport and for each stand and aircraft.

Like the traffic index, it has no clock: it holds every time, and a query ignores those later than its `now`.
"""

# mypy: disable-error-code="untyped-decorator, valid-type, no-any-return"

from operator import attrgetter
from typing import Any

import cython
import numpy as np
from cython.cimports.libc.math import INFINITY, NAN, rint

from holdshort.forecast.features.flight import build_category_keys, get_airline
from holdshort.forecast.features.identifiers import hash_name, identify_runway
from holdshort.forecast.turnaround.movements import (
    LOOKBACK_S,
    Column,
    MovementNames,
    describe_aircraft,
    get_valid_arrival_occupancy_s,
    get_valid_taxi_in_s,
    identify_stand_and_apron,
)
from holdshort.timestamps import compute_timestamp

_CALLSIGN_ID = cython.declare(cython.int, Column.CALLSIGN_ID)
_AIRLINE_ID = cython.declare(cython.int, Column.AIRLINE_ID)
_REGISTRATION_ID = cython.declare(cython.int, Column.REGISTRATION_ID)
_FAMILY_ID = cython.declare(cython.int, Column.FAMILY_ID)
_STAND_ID = cython.declare(cython.int, Column.STAND_ID)
_APRON_ID = cython.declare(cython.int, Column.APRON_ID)
_RUNWAY_ID = cython.declare(cython.int, Column.RUNWAY_ID)
_DESTINATION_ID = cython.declare(cython.int, Column.DESTINATION_ID)
_DIRECTION_ID = cython.declare(cython.int, Column.DIRECTION_ID)
_WINGSPAN_INDEX = cython.declare(cython.int, Column.WINGSPAN_INDEX)
_MIN_TURNAROUND_S = cython.declare(cython.int, Column.MIN_TURNAROUND_S)
_SIBT = cython.declare(cython.int, Column.SIBT)
_ELDT = cython.declare(cython.int, Column.ELDT)
_THRESHOLD_CROSSING = cython.declare(cython.int, Column.THRESHOLD_CROSSING)
_ALDT = cython.declare(cython.int, Column.ALDT)
_RUNWAY_EXIT = cython.declare(cython.int, Column.RUNWAY_EXIT)
_AIBT = cython.declare(cython.int, Column.AIBT)
_ARRIVAL_TIME = cython.declare(cython.int, Column.ARRIVAL_TIME)
_UNPARKED_TIME = cython.declare(cython.int, Column.UNPARKED_TIME)
_TAXI_IN_S = cython.declare(cython.int, Column.TAXI_IN_S)
_OCCUPANCY_S = cython.declare(cython.int, Column.OCCUPANCY_S)
_EXCESS_S = cython.declare(cython.int, Column.EXCESS_S)
_RECORDED_ALDT = cython.declare(cython.int, Column.RECORDED_ALDT)
_SOBT = cython.declare(cython.int, Column.SOBT)
_TOBT = cython.declare(cython.int, Column.TOBT)
_AOBT = cython.declare(cython.int, Column.AOBT)
_RUNWAY_ENTRY = cython.declare(cython.int, Column.RUNWAY_ENTRY)
_ATOT = cython.declare(cython.int, Column.ATOT)
_DUE_TIME = cython.declare(cython.int, Column.DUE_TIME)
_DEPARTURE_TIME = cython.declare(cython.int, Column.DEPARTURE_TIME)
_KNOWN_FROM = cython.declare(cython.int, Column.KNOWN_FROM)
_LEFT_AT = cython.declare(cython.int, Column.LEFT_AT)
_SAMPLE_ID = cython.declare(cython.int, Column.SAMPLE_ID)

_FNV_OFFSET = cython.declare(cython.ulonglong, 0xCBF29CE484222325)
_FNV_PRIME = cython.declare(cython.ulonglong, 0x100000001B3)
_NO_GROUP = cython.declare(cython.int, -1)
_LOOKBACK_S = cython.declare(cython.double, LOOKBACK_S)
# A longer wait is for the flight's own stand, and says nothing about other flights.
_MAX_EXCESS_S = cython.declare(cython.double, 300)
# In the order of their columns.
_get_arrival_times = attrgetter("sibt", "eldt", "threshold_crossing", "aldt", "runway_exit", "aibt")
_get_departure_times = attrgetter("sobt", "tobt", "asat", "pushback_approval", "aobt", "runway_entry", "atot")


@cython.final
@cython.cclass
class Timeline:
    """Rows sorted by one time column, for each id of `group_column`. A missing time or id is not indexed.

    Equal times are sorted by callsign id and key, so that no result depends on the order of updates.
    """

    table: cython.double[:, ::1]
    keys: list[Any]
    groups: dict[Any, Any]
    time_column: cython.int
    group_column: cython.int

    def __init__(self, time_column: cython.int, group_column: cython.int = -1) -> None:
        self.time_column, self.group_column, self.groups = time_column, group_column, {}

    @cython.ccall
    def select_rows(
        self, start_time: cython.double, end_time: cython.double, group_id: cython.longlong = 0
    ) -> list[Any]:
        """Return the rows whose time is in (`start_time`, `end_time`]. A timeline with no groups has the id 0."""
        rows: list[Any] | None = self.groups.get(group_id)
        if rows is None:
            return []
        end: cython.int = self._find_after(rows, end_time, len(rows))
        start: cython.int = self._find_after(rows, start_time, end)
        return rows[start:end]

    def get_latest_time(self, now: cython.double, group_id: cython.longlong = 0) -> float:
        """Return the latest time up to `now` within `LOOKBACK_S`, or minus infinity."""
        rows: list[Any] | None = self.groups.get(group_id)
        if rows is None:
            return -INFINITY
        index: cython.int = self._find_after(rows, now, len(rows))
        time: cython.double = self._get_time(rows[index - 1]) if index else -INFINITY
        return time if time > now - _LOOKBACK_S else -INFINITY

    def select_known(
        self, start_time: cython.double, end_time: cython.double, group_id: cython.longlong, now: cython.double
    ) -> list[int]:
        """Return the departures of `select_rows` that are waiting at `now`, or left since `start_time`."""
        return [row for row in self.select_rows(start_time, end_time, group_id) if self._is_known(row, start_time, now)]

    def select_waiting(
        self, start_time: cython.double, end_time: cython.double, group_id: cython.longlong, now: cython.double
    ) -> list[int]:
        """Return the departures of `select_rows` that are known and at their stands at `now`."""
        return [row for row in self.select_rows(start_time, end_time, group_id) if self._is_waiting(row, now)]

    @cython.cfunc
    def _is_waiting(self, row: cython.int, now: cython.double) -> cython.bint:
        return self.table[row, _KNOWN_FROM] <= now < self.table[row, _LEFT_AT]

    @cython.cfunc
    def _is_known(self, row: cython.int, start_time: cython.double, now: cython.double) -> cython.bint:
        return self._is_waiting(row, now) or start_time < self.table[row, _AOBT] <= now

    @cython.cfunc
    def _get_time(self, row: cython.int) -> cython.double:
        return self.table[row, self.time_column]

    @cython.cfunc
    def _find_after(self, rows: list[Any], time: cython.double, high: cython.int) -> cython.int:
        """Return the first index before `high` with a later time. Steps double from the end, where most times are."""
        step: cython.int = 1
        while step <= high and self._get_time(rows[high - step]) > time:
            high, step = high - step, 2 * step
        low: cython.int = max(high - step + 1, 0)
        while low < high:
            middle: cython.int = (low + high) // 2
            if self._get_time(rows[middle]) <= time:
                low = middle + 1
            else:
                high = middle
        return low

    @cython.cfunc
    def _get_group_id(self, row: cython.int) -> cython.longlong:
        """Return -1 for a row that is not indexed."""
        if self._get_time(row) == INFINITY:
            return -1
        if self.group_column == _NO_GROUP:
            return 0
        return cython.cast(cython.longlong, self.table[row, self.group_column]) or -1

    @cython.cfunc
    def insert_row(self, boxed_row: Any) -> cython.int:
        """All timelines share `boxed_row`, which keeps their searches in the CPU's cache."""
        row: cython.int = boxed_row
        group_id: cython.longlong = self._get_group_id(row)
        if group_id < 0:
            return 0
        rows: list[Any] | None = self.groups.get(group_id)
        if rows is None:
            self.groups[group_id] = [boxed_row]
            return 0
        index: cython.int = self._find_after(rows, self._get_time(row), len(rows))
        while index and self._get_time(rows[index - 1]) == self._get_time(row):
            other: cython.int = rows[index - 1]
            difference: cython.double = self.table[row, _CALLSIGN_ID] - self.table[other, _CALLSIGN_ID]
            if difference > 0 or (difference == 0 and self.keys[row] > self.keys[other]):
                break
            index -= 1
        rows.insert(index, boxed_row)
        return 0

    @cython.cfunc
    def remove_row(self, row: cython.int) -> cython.int:
        group_id: cython.longlong = self._get_group_id(row)
        if group_id < 0:
            return 0
        rows: list[Any] = self.groups[group_id]
        index: cython.int = self._find_after(rows, self._get_time(row), len(rows)) - 1
        while rows[index] != row:
            index -= 1
        del rows[index]
        if not rows:
            del self.groups[group_id]
        return 0

    @cython.cfunc
    def is_equal(self, row: cython.int, other: cython.int) -> cython.bint:
        """Return whether the two rows have the same group and sort order."""
        return (
            self._get_time(row) == self._get_time(other)
            and self._get_group_id(row) == self._get_group_id(other)
            and self.table[row, _CALLSIGN_ID] == self.table[other, _CALLSIGN_ID]
        )


@cython.final
@cython.cclass
class MovementIndex:
    """`arrivals` and `departures` map each key to its row of `table`, `keys`, `flights` and `names`."""

    typical_times = cython.declare(object, visibility="readonly")
    table = cython.declare(object, visibility="readonly")
    arrivals = cython.declare(dict, visibility="readonly")
    departures = cython.declare(dict, visibility="readonly")
    keys = cython.declare(list, visibility="readonly")
    flights = cython.declare(list, visibility="readonly")
    names = cython.declare(list, visibility="readonly")
    landings = cython.declare(Timeline, visibility="readonly")
    in_blocks = cython.declare(Timeline, visibility="readonly")
    unparked_arrivals = cython.declare(Timeline, visibility="readonly")
    callsign_landings = cython.declare(Timeline, visibility="readonly")
    stand_arrivals = cython.declare(Timeline, visibility="readonly")
    aircraft_arrivals = cython.declare(Timeline, visibility="readonly")
    schedules = cython.declare(Timeline, visibility="readonly")
    off_blocks = cython.declare(Timeline, visibility="readonly")
    takeoffs = cython.declare(Timeline, visibility="readonly")
    stand_departures = cython.declare(Timeline, visibility="readonly")
    aircraft_departures = cython.declare(Timeline, visibility="readonly")
    _arrival_timelines: list[Any]
    _departure_timelines: list[Any]
    _free_rows: list[Any]
    # Row 0 holds a flight's new values while the timelines still have its old ones.
    _table: cython.double[:, ::1]

    def __init__(self, typical_times: Any) -> None:
        self.typical_times = typical_times
        self.arrivals, self.departures, self._free_rows = {}, {}, []
        self.keys, self.flights, self.names = [None], [None], [None]
        self.landings, self.in_blocks = Timeline(_ALDT), Timeline(_AIBT)
        self.unparked_arrivals, self.callsign_landings = Timeline(_UNPARKED_TIME), Timeline(_ALDT, _CALLSIGN_ID)
        self.stand_arrivals = Timeline(_ARRIVAL_TIME, _STAND_ID)
        self.aircraft_arrivals = Timeline(_ARRIVAL_TIME, _REGISTRATION_ID)
        self.schedules, self.off_blocks, self.takeoffs = Timeline(_DUE_TIME), Timeline(_AOBT), Timeline(_ATOT)
        self.stand_departures = Timeline(_DEPARTURE_TIME, _STAND_ID)
        self.aircraft_departures = Timeline(_DEPARTURE_TIME, _REGISTRATION_ID)
        self._arrival_timelines = [self.landings, self.in_blocks, self.unparked_arrivals, self.callsign_landings]
        self._arrival_timelines += [self.stand_arrivals, self.aircraft_arrivals]
        self._departure_timelines = [self.schedules, self.off_blocks, self.takeoffs]
        self._departure_timelines += [self.stand_departures, self.aircraft_departures]
        self._set_table(np.zeros((256, len(Column))))

    def copy(self) -> Any:
        source: Timeline
        target: Timeline
        index: MovementIndex = MovementIndex(self.typical_times)
        index.arrivals, index.departures = self.arrivals.copy(), self.departures.copy()
        index.keys, index.flights, index.names = self.keys[:], self.flights[:], self.names[:]
        index._free_rows = self._free_rows[:]
        index._set_table(self.table.copy())
        for source, target in zip(self._list_timelines(), index._list_timelines(), strict=True):
            target.groups = {group_id: rows[:] for group_id, rows in source.groups.items()}
        return index

    def put_flight(
        self, key: Any, flight: Any, known_from: cython.double = -INFINITY, known_until: cython.double = INFINITY
    ) -> None:
        """Add or replace flight `key`. Queries see a departure as waiting only between the two times."""
        timeline: Timeline
        is_arrival: cython.bint = flight.is_arrival
        rows: dict[Any, Any] = self.arrivals if is_arrival else self.departures
        row: cython.int = rows.get(key, 0)
        is_new: cython.bint = row == 0
        if is_new:
            self.remove_flight(key)
            rows[key] = row = self._allocate_row(key)
        self._copy_row(row, 0)
        if is_new or not _has_same_names(flight, self.flights[row]):
            self.names[row] = self._read_names(flight, is_arrival)
        self.flights[row] = flight
        if is_arrival:
            self._read_arrival_times(flight, self.names[row])
        else:
            self._read_departure_times(flight, known_from, known_until)
            if is_new or not self.schedules.is_equal(row, 0):
                due_time: cython.double = self._table[0, _DUE_TIME]
                due_second = cython.cast(cython.longlong, 0 if due_time == INFINITY else rint(due_time))
                self._table[0, _SAMPLE_ID] = hash_name(f"{self.names[row].callsign}{due_second}")
        changed_timelines = []
        for timeline in self._arrival_timelines if is_arrival else self._departure_timelines:
            if is_new or not timeline.is_equal(row, 0):
                changed_timelines.append(timeline)
                if not is_new:
                    timeline.remove_row(row)
        self._copy_row(0, row)
        for timeline in changed_timelines:
            timeline.insert_row(rows[key])

    @cython.ccall
    def remove_flight(self, key: Any) -> cython.void:
        timeline: Timeline
        timelines = self._arrival_timelines if key in self.arrivals else self._departure_timelines
        row: cython.int = self.arrivals.pop(key, 0) or self.departures.pop(key, 0)
        if row:
            for timeline in timelines:
                timeline.remove_row(row)
            self.keys[row] = self.flights[row] = self.names[row] = None
            self._free_rows.append(row)

    def get_category_keys(self, row: cython.int) -> tuple[str, ...]:
        names = self.names[row]
        if names.category_keys is None:
            names.category_keys = build_category_keys(
                names.callsign, names.stand, names.runway, names.designator, names.airport, names.sid
            )
        return names.category_keys

    def get_landing_time(self, row: cython.int, now: cython.double) -> float:
        """Return the landing time as known at `now`: the actual one, else the ELDT or SIBT, else `now`."""
        if self._table[row, _ALDT] <= now:
            return self._table[row, _ALDT]
        expected_time: cython.double = _select_time(self._table[row, _ELDT], self._table[row, _SIBT])
        return now if expected_time == INFINITY else max(expected_time, now)

    @cython.cfunc
    def _list_timelines(self) -> list[Any]:
        return self._arrival_timelines + self._departure_timelines

    @cython.cfunc
    def _set_table(self, table: Any) -> cython.int:
        timeline: Timeline
        self._table = self.table = table
        for timeline in self._list_timelines():
            timeline.table, timeline.keys = self._table, self.keys
        return 0

    @cython.cfunc
    def _allocate_row(self, key: Any) -> cython.int:
        row: cython.int = self._free_rows.pop() if self._free_rows else len(self.keys)
        if row == len(self.keys):
            self.keys.append(None)
            self.flights.append(None)
            self.names.append(None)
        if row == self._table.shape[0]:
            self._set_table(np.concatenate([self.table, self.table]))
        self.keys[row], self._table[row, _RECORDED_ALDT] = key, INFINITY
        return row

    @cython.cfunc
    def _copy_row(self, source: cython.int, target: cython.int) -> cython.int:
        column: cython.int
        for column in range(self._table.shape[1]):
            self._table[target, column] = self._table[source, column]
        return 0

    @cython.cfunc
    def _read_names(self, flight: Any, is_arrival: cython.bint) -> Any:
        values: cython.double[::1] = self._table[0]
        callsign, registration = flight.callsign.upper(), flight.registration
        airport = ((flight.origin if is_arrival else flight.destination) or "").upper()
        sid = "" if is_arrival else (flight.sid or "").upper()
        designator, wingspan_code, values[_FAMILY_ID], values[_WINGSPAN_INDEX], values[_MIN_TURNAROUND_S] = (
            describe_aircraft(flight.type, flight.wake)
        )
        stand, values[_STAND_ID], apron, values[_APRON_ID] = identify_stand_and_apron(flight.stand)
        runway, values[_RUNWAY_ID], _ = identify_runway(flight.runway)
        airline = get_airline(callsign)
        values[_CALLSIGN_ID], values[_AIRLINE_ID] = compute_name_id(callsign), compute_name_id(airline)
        values[_REGISTRATION_ID] = (
            compute_name_id(registration.upper().replace("-", "").replace(" ", "")) if registration else 0
        )
        if not is_arrival:
            values[_DESTINATION_ID], values[_DIRECTION_ID] = (
                compute_name_id(airport),
                compute_name_id(sid[:3] or airport[:2]),
            )
        return MovementNames(callsign, airline, designator, wingspan_code, stand, apron, runway, airport, sid)

    @cython.cfunc
    def _read_times(self, times: tuple[Any, ...], column: cython.int) -> cython.int:
        for time in times:
            self._table[0, column] = INFINITY if time is None else compute_timestamp(time)
            column += 1
        return 0

    @cython.cfunc
    def _read_arrival_times(self, flight: Any, names: Any) -> cython.int:
        values: cython.double[::1] = self._table[0]
        self._read_times(_get_arrival_times(flight), _SIBT)
        aldt: cython.double = values[_ALDT]
        aibt: cython.double = values[_AIBT]
        values[_ARRIVAL_TIME] = _select_time(aldt, _select_time(aibt, values[_ELDT]))
        values[_UNPARKED_TIME] = _select_time(values[_ARRIVAL_TIME], values[_SIBT]) if aibt == INFINITY else INFINITY
        values[_TAXI_IN_S] = values[_OCCUPANCY_S] = values[_EXCESS_S] = NAN
        if values[_RUNWAY_EXIT] != INFINITY:
            values[_OCCUPANCY_S] = (
                get_valid_arrival_occupancy_s(values[_THRESHOLD_CROSSING], values[_RUNWAY_EXIT]) or NAN
            )
        if aibt != INFINITY and (taxi_in_s := get_valid_taxi_in_s(aldt, aibt)):
            values[_TAXI_IN_S] = taxi_in_s
            typical_times_s = self.typical_times.taxi_in_s
            if typical_times_s and (typical_s := typical_times_s.get(names.location_key)) is not None:
                values[_EXCESS_S] = min(taxi_in_s - typical_s, _MAX_EXCESS_S)
        return 0

    @cython.cfunc
    def _read_departure_times(self, flight: Any, known_from: cython.double, known_until: cython.double) -> cython.int:
        values: cython.double[::1] = self._table[0]
        self._read_times(_get_departure_times(flight), _SOBT)
        values[_DUE_TIME] = _select_time(values[_SOBT], values[_TOBT])
        values[_DEPARTURE_TIME] = _select_time(values[_DUE_TIME], values[_AOBT])
        values[_KNOWN_FROM] = known_from
        values[_LEFT_AT] = min(values[_AOBT], values[_RUNWAY_ENTRY], values[_ATOT], known_until)
        return 0


@cython.ccall
def compute_name_id(name: str) -> cython.longlong:
    """Return the FNV-1a hash of `name` folded to 48 bits, which a double holds exactly, or 0 if it is empty."""
    character: cython.Py_UCS4
    digest: cython.ulonglong = _FNV_OFFSET
    for character in name:
        digest = (digest ^ ord(character)) * _FNV_PRIME
    return (digest ^ digest >> 16) & 0xFFFF_FFFF_FFFF if name else 0


@cython.cfunc
def _has_same_names(flight: Any, other: Any) -> cython.bint:
    for name in ("runway", "stand", "callsign", "registration", "type", "wake", "origin", "destination", "sid"):
        value, other_value = getattr(flight, name), getattr(other, name)
        if value is not other_value and value != other_value:
            return False
    return True


@cython.cfunc
def _select_time(time: cython.double, fallback_time: cython.double) -> cython.double:
    return fallback_time if time == INFINITY else time
