# cython: boundscheck=True
"""Links between arrivals and departures: which aircraft serves a departure, and which one is on a stand."""

# mypy: disable-error-code="untyped-decorator, valid-type, no-any-return"

from typing import Any

import cython
from cython.cimports.libc.math import INFINITY

from holdshort.forecast.turnaround.movements import AIRCRAFT_LOOKBACK_S, LOOKBACK_S, Column

_AIRLINE_ID = cython.declare(cython.int, Column.AIRLINE_ID)
_REGISTRATION_ID = cython.declare(cython.int, Column.REGISTRATION_ID)
_FAMILY_ID = cython.declare(cython.int, Column.FAMILY_ID)
_STAND_ID = cython.declare(cython.int, Column.STAND_ID)
_MIN_TURNAROUND_S = cython.declare(cython.int, Column.MIN_TURNAROUND_S)
_SIBT = cython.declare(cython.int, Column.SIBT)
_ELDT = cython.declare(cython.int, Column.ELDT)
_ALDT = cython.declare(cython.int, Column.ALDT)
_AIBT = cython.declare(cython.int, Column.AIBT)
_AOBT = cython.declare(cython.int, Column.AOBT)
_DUE_TIME = cython.declare(cython.int, Column.DUE_TIME)
_LEFT_AT = cython.declare(cython.int, Column.LEFT_AT)

_LOOKBACK_S = cython.declare(cython.double, LOOKBACK_S)
_AIRCRAFT_LOOKBACK_S = cython.declare(cython.double, AIRCRAFT_LOOKBACK_S)


@cython.final
@cython.cclass
class InboundFinder:
    """Arguments and results are rows of a `MovementIndex`, and 0 is none. Valid until the index next changes."""

    _index: Any
    _table: cython.double[:, ::1]

    def __init__(self, index: Any) -> None:
        self._index, self._table = index, index.table

    @cython.ccall
    def find_inbound(self, departure: cython.int, now: cython.double) -> cython.int:
        """Return the arrival that brings the aircraft of `departure`: by registration, or else by stand."""
        index = self._index
        return self._search_group(
            departure, now, _REGISTRATION_ID, index.aircraft_arrivals, index.aircraft_departures, _AIRCRAFT_LOOKBACK_S
        ) or self._search_group(departure, now, _STAND_ID, index.stand_arrivals, index.stand_departures, _LOOKBACK_S)

    def find_occupant(self, arrival: cython.int, now: cython.double) -> int:
        """Return the waiting departure whose aircraft is on the stand of `arrival`."""
        departure: cython.int
        landing_time: cython.double = self._index.get_landing_time(arrival, now)
        for departure in self._list_waiting(self._index.stand_departures, arrival, _STAND_ID, now):
            if self._has_same_registration(arrival, departure):
                return 0
            inbound: cython.int = self.find_inbound(departure, now)
            if not inbound:
                # Its aircraft is assumed to be on the stand, unless this arrival could leave before it is due.
                if self._table[departure, _DUE_TIME] <= landing_time + self._table[arrival, _MIN_TURNAROUND_S]:
                    return departure
            elif (
                self._table[inbound, _STAND_ID] == self._table[arrival, _STAND_ID]
                and self._index.get_landing_time(inbound, now) < landing_time
            ):
                return departure
        return 0

    def find_outbound(self, arrival: cython.int, now: cython.double) -> int:
        """Return the waiting departure whose inbound flight is `arrival`."""
        departures = self._list_waiting(self._index.aircraft_departures, arrival, _REGISTRATION_ID, now)
        for departure in departures + self._list_waiting(self._index.stand_departures, arrival, _STAND_ID, now):
            if self.find_inbound(departure, now) == arrival:
                return departure
        return 0

    @cython.cfunc
    def _list_waiting(self, timeline: Any, row: cython.int, group_column: cython.int, now: cython.double) -> list[Any]:
        group_id: cython.longlong = cython.cast(cython.longlong, self._table[row, group_column])
        return timeline.select_waiting(now - _LOOKBACK_S, now + _LOOKBACK_S, group_id, now)

    @cython.cfunc
    def _search_group(
        self,
        departure: cython.int,
        now: cython.double,
        group_column: cython.int,
        arrivals: Any,
        departures: Any,
        lookback_s: cython.double,
    ) -> cython.int:
        """The aircraft on the ground, and then each expected one, serve the waiting departures in order."""
        other: cython.int
        group_id: cython.longlong = cython.cast(cython.longlong, self._table[departure, group_column])
        if not group_id:
            return 0
        candidates: list[Any] = arrivals.select_rows(now - lookback_s, now + _LOOKBACK_S, group_id)
        if not candidates:
            return 0
        others: list[Any] = departures.select_known(now - lookback_s, now + _LOOKBACK_S, group_id, now)
        due_time: cython.double = min(self._table[departure, _DUE_TIME], now + _LOOKBACK_S)
        last_off_block: cython.double = -INFINITY
        for other in others:
            if other != departure and self._table[other, _AOBT] <= now:
                last_off_block = max(last_off_block, self._table[other, _AOBT])
        queue = self._build_queue(departure, candidates, due_time, last_off_block, now)
        for other in others:
            if not queue:
                return 0
            is_earlier: cython.bint = now - _LOOKBACK_S < self._table[other, _DUE_TIME] < due_time
            if is_earlier and now < self._table[other, _LEFT_AT] and self._can_serve_departure(queue[0], other):
                del queue[0]
        return queue[0] if queue and self._can_serve_departure(queue[0], departure) else 0

    @cython.cfunc
    def _build_queue(
        self,
        departure: cython.int,
        candidates: list[Any],
        due_time: cython.double,
        last_off_block: cython.double,
        now: cython.double,
    ) -> list[Any]:
        """Return the last of `candidates` that is on the ground, and then the expected ones in landing order."""
        arrival: cython.int
        landed: cython.int = 0
        queue: list[Any] = []
        for arrival in candidates:
            if not self._can_be_same_aircraft(arrival, departure):
                continue
            sibt: cython.double = self._table[arrival, _SIBT]
            if min(self._table[arrival, _ALDT], self._table[arrival, _AIBT]) > now:
                if self._table[arrival, _ELDT] != INFINITY and (sibt == INFINITY or sibt <= due_time):
                    position: cython.int = len(queue)
                    while position and self._is_landing_later(queue[position - 1], arrival):
                        position -= 1
                    queue.insert(position, arrival)
            elif not self._has_left_stand(arrival, last_off_block, now) and (
                not landed or self._is_landing_later(arrival, landed)
            ):
                landed = arrival
        if landed:
            queue.insert(0, landed)
        return queue

    @cython.cfunc
    def _get_reported_landing(self, arrival: cython.int) -> cython.double:
        return self._table[arrival, _ELDT if self._table[arrival, _ALDT] == INFINITY else _ALDT]

    @cython.cfunc
    def _is_landing_later(self, arrival: cython.int, other: cython.int) -> cython.bint:
        if self._get_reported_landing(arrival) == self._get_reported_landing(other):
            return self._index.names[arrival].callsign > self._index.names[other].callsign
        return self._get_reported_landing(arrival) > self._get_reported_landing(other)

    @cython.cfunc
    def _has_same_registration(self, arrival: cython.int, departure: cython.int) -> cython.bint:
        return 0 != self._table[arrival, _REGISTRATION_ID] == self._table[departure, _REGISTRATION_ID]

    @cython.cfunc
    def _can_be_same_aircraft(self, arrival: cython.int, departure: cython.int) -> cython.bint:
        """Compare the most specific id that both flights have."""
        column: cython.int
        for column in (_REGISTRATION_ID, _FAMILY_ID, _AIRLINE_ID):
            if self._table[arrival, column] and self._table[departure, column]:
                return self._table[arrival, column] == self._table[departure, column]
        return True

    @cython.cfunc
    def _can_serve_departure(self, arrival: cython.int, departure: cython.int) -> cython.bint:
        """An `arrival` that is too late is more probably the stand's next user than the aircraft of `departure`."""
        if not self._can_be_same_aircraft(arrival, departure):
            return False
        if self._has_same_registration(arrival, departure):
            return True
        if self._table[arrival, _SIBT] != INFINITY:
            return self._table[arrival, _SIBT] <= self._table[departure, _DUE_TIME]
        return (
            self._table[arrival, _AIRLINE_ID] == self._table[departure, _AIRLINE_ID]
            or self._get_reported_landing(arrival) <= self._table[departure, _DUE_TIME] - 600
        )

    @cython.cfunc
    def _has_left_stand(self, arrival: cython.int, last_off_block: cython.double, now: cython.double) -> cython.bint:
        """Return whether the off-block at `last_off_block` took the aircraft. One before it parked did not."""
        if self._table[arrival, _AIBT] <= now:
            return last_off_block > self._table[arrival, _AIBT]
        return last_off_block > self._table[arrival, _ALDT] + self._table[arrival, _MIN_TURNAROUND_S]
