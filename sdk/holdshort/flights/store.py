"""The flight store: one record per movement, with indexes for matching and an expiry heap."""

import math
from collections.abc import Container, Mapping
from copy import copy
from datetime import datetime, timedelta
from heapq import heappop, heappush
from typing import Self

from msgspec.structs import replace

from holdshort.errors import UnknownFlightError
from holdshort.flights.events import Flight
from holdshort.flights.matching import (
    MAX_TAXI_S,
    MatchScore,
    get_first_actual_time,
    get_reference_time,
    get_target_time,
    score_query_match,
    score_update_match,
)
from holdshort.flights.record import FlightRecord, mask_future_times
from holdshort.timestamps import compute_timestamp

_MAX_LANDING_SHIFT = timedelta(hours=3)
_MIN_TURNAROUND = timedelta(hours=1)


class FlightStore:
    """Flight records by key: the `flight_id` if unused, otherwise the callsign and a sequence number."""

    def __init__(self, records: Mapping[str, FlightRecord] = {}, sequence_number: int = 0) -> None:
        self.sequence_number = sequence_number
        self.records: dict[str, FlightRecord] = {}
        self.flights: dict[str, Flight] = {}
        self.moving_flights: dict[str, Flight] = {}
        """Departures between off-block and take-off, and arrivals with an `eldt` that have not landed."""
        self.late_value_horizons: dict[str, float] = {}
        """For each record with late values, the time from which no query uses them."""
        self._by_callsign: dict[str, tuple[str, ...]] = {}
        self._by_id: dict[str, tuple[str, ...]] = {}
        self._actual_times: dict[str, float] = {}
        """The latest actual time of each movement that has one."""
        self._max_actual_time = -math.inf
        """An upper bound of `_actual_times`."""
        self._expiry_heap: list[tuple[float, str]] = []
        """Has an item for each record that is no later than its expiry. `pop_expired_keys` skips stale ones."""
        for key, record in records.items():
            self.put_record(key, record)

    def copy(self) -> Self:
        store = copy(self)
        vars(store).update({name: copy(value) for name, value in vars(self).items()})
        return store

    def allocate_key(self, update: Flight) -> str:
        key = update.flight_id
        while key is None or key in self.records:
            self.sequence_number += 1
            key = f"{update.callsign or update.flight_id or ''}#{self.sequence_number}"
        return key

    def match_update(self, update: Flight, key: str | None) -> tuple[str, FlightRecord | None, Flight]:
        """Return the key, stored record and effective update for `update`, which matched `key` or is new."""
        if key is None:
            return self.allocate_key(update), None, update
        record = self.records[key]
        if update.flight_id == key != record.flight.flight_id:
            # A key is accepted in place of a `flight_id`, but does not become one.
            update = replace(update, flight_id=None)
        return key, record, update

    def put_record(self, key: str, record: FlightRecord) -> None:
        old_record, flight = self.records.get(key), record.flight
        if old_record is None or record.expires_at < old_record.expires_at:
            heappush(self._expiry_heap, (record.expires_at, key))
        old_flight = None if old_record is None else old_record.flight
        if old_flight is None or old_flight.callsign != flight.callsign or old_flight.flight_id != flight.flight_id:
            if old_flight is not None:
                # Reinsert at the end, so that a store rebuilt from `records` has the same index order.
                self.remove_record(key)
            for index, name in self._get_index_entries(flight):
                if name:
                    index[name] = (*index.get(name, ()), key)
        if actual_time := flight.atot or flight.aibt or flight.aldt or flight.runway_entry or flight.aobt:
            timestamp = self._actual_times[key] = compute_timestamp(actual_time)
            if timestamp > self._max_actual_time:
                self._max_actual_time = timestamp
        elif old_flight is not None:
            self._actual_times.pop(key, None)
        self.records[key], self.flights[key] = record, flight
        if (flight.aobt or flight.runway_entry or flight.eldt) and not (flight.atot or flight.aldt or flight.cancelled):
            self.moving_flights[key] = flight
        else:
            self.moving_flights.pop(key, None)
        if record.late_values:
            self.late_value_horizons[key] = max(record.field_updated_at[name] for name in record.late_values)
        elif self.late_value_horizons:
            self.late_value_horizons.pop(key, None)

    def remove_record(self, key: str) -> None:
        del self.records[key]
        self._actual_times.pop(key, None)
        self.moving_flights.pop(key, None)
        self.late_value_horizons.pop(key, None)
        for index, name in self._get_index_entries(self.flights.pop(key)):
            if name and (remaining_keys := tuple(other_key for other_key in index.pop(name) if other_key != key)):
                index[name] = remaining_keys

    def pop_expired_keys(self, horizon: float, unfinished_horizon: float, min_record_count: int) -> list[str]:
        """Return the keys of the records that expire before `horizon`, in that order. The caller must remove them.

        A flight that is not airborne, in block or cancelled must also expire before `unfinished_horizon`.
        """
        heap, expiry_times, retained_items = self._expiry_heap, dict[str, float](), set()
        while heap and heap[0][0] < horizon and len(self.records) - len(expiry_times) > min_record_count:
            queued_time, key = heappop(heap)
            if (record := self.records.get(key)) is None:
                continue
            flight = record.flight
            if record.expires_at != queued_time:
                heappush(heap, (record.expires_at, key))
            elif flight.atot or flight.aibt or flight.cancelled or queued_time < unfinished_horizon:
                expiry_times[key] = queued_time
            else:
                retained_items.add((queued_time, key))
        for item in retained_items:
            heappush(heap, item)
        return list(expiry_times)

    def find_matching_key(self, update: Flight, now: float, excluded_keys: Container[str | None] = ()) -> str | None:
        """Return the key of the movement that `update` refers to, or None for a new movement."""
        # The update's own times select the day, so a wrong `now` does not separate it from its flight.
        reference_time = get_reference_time(update)
        min_expiry = (
            compute_timestamp(reference_time)
            if reference_time
            else now
            if update.type and not update.flight_id
            else 0.0
        )
        if (flight_id := update.flight_id) is not None and (keys := self._find_keys_by_id(flight_id)):
            for key in reversed(keys):
                record = self.records[key]
                if record.expires_at >= min_expiry and _is_same_movement(record, update, reference_time):
                    return key
            return None
        best_key, best_score = None, None
        for key in self._by_callsign.get(update.callsign.upper(), ()):
            record = self.records[key]
            if record.expires_at < min_expiry or key in excluded_keys or (flight_id and record.flight.flight_id):
                continue
            if record.returned_at and update.aibt and update.aibt.timestamp() == record.returned_at:
                return key
            score = score_update_match(record.flight, update, now)
            if score is None and reference_time and record.updated_at > now + MAX_TAXI_S:
                score = _score_masked_match(record, update, reference_time.timestamp(), now)
            if score is not None and (best_score is None or score < best_score):
                best_key, best_score = key, score
        return best_key

    def find_keys_moved_after(self, time: float) -> list[str]:
        """Return the keys of the movements that have an actual time from `time` on, in order of that time."""
        if time > self._max_actual_time:
            return []
        self._max_actual_time = max(self._actual_times.values(), default=-math.inf)
        return [key for _, key in sorted((actual, key) for key, actual in self._actual_times.items() if actual >= time)]

    def find_by_callsign(self, callsign: str) -> dict[str, Flight]:
        return {key: self.flights[key] for key in self._by_callsign.get(callsign.upper(), ())}

    def resolve_departure_key(self, name: str, now: float, *, include_expired: bool = False) -> str:
        """Return the key of the departure whose `flight_id`, key or callsign is `name` at `now`."""
        keys = self._find_keys_by_id(name) or self._by_callsign.get(name.strip().upper(), ())
        current_keys = [key for key in keys if include_expired or self.records[key].expires_at >= now]
        departure_keys = [key for key in current_keys if not self.flights[key].is_arrival]
        if not departure_keys:
            raise UnknownFlightError(f"{name[:60]!r} is {'an arrival' if current_keys else 'not a known departure'}")
        if len(departure_keys) == 1:
            return departure_keys[0]
        return min(reversed(departure_keys), key=lambda key: score_query_match(self.flights[key], now))

    def resolve_arrival_key(self, name: str, now: float) -> str:
        """Return the key of the arrival whose `flight_id`, key or callsign is `name`, and that is nearest to `now`."""
        keys = self._find_keys_by_id(name) or self._by_callsign.get(name.strip().upper(), ())
        distances_s = {
            key: abs(time.timestamp() - now) if (time := get_reference_time(flight)) else 0.0
            for key in keys
            if (flight := self.flights[key]).is_arrival and not flight.cancelled and self.records[key].expires_at >= now
        }
        if not distances_s:
            raise UnknownFlightError(f"{name[:60]!r} is not a known arrival")
        return min(distances_s, key=distances_s.__getitem__)

    def _find_keys_by_id(self, flight_id: str) -> tuple[str, ...]:
        return self._by_id.get(flight_id) or ((flight_id,) if flight_id in self.records else ())

    def _get_index_entries(self, flight: Flight) -> tuple[tuple[dict[str, tuple[str, ...]], str | None], ...]:
        return (self._by_callsign, flight.callsign.upper()), (self._by_id, flight.flight_id)


def _score_masked_match(record: FlightRecord, update: Flight, update_time: float, now: float) -> MatchScore | None:
    """Score a flight that is due at `update_time`, as it was before a clock that is hours ahead moved it."""
    flight = mask_future_times(record, max(now, update_time) + MAX_TAXI_S).flight
    if (time := get_reference_time(flight)) is None or abs(time.timestamp() - update_time) > MAX_TAXI_S:
        return None
    return score_update_match(flight, update, now)


def _is_same_movement(record: FlightRecord, update: Flight, update_time: datetime | None) -> bool:
    """Return whether `update`, whose reference time is `update_time`, refers to `record`, which has its `flight_id`.

    Some hosts reuse one `flight_id` for an arrival and its departure, or for each day's flight.
    """
    stored = record.flight
    if update.is_arrival:
        first_actual_time = get_first_actual_time(stored)
        if stored.is_arrival or not (
            first_actual_time or get_target_time(stored) or stored.returned_to_stand or stored.direction
        ):
            landing_time = stored.aldt or stored.aibt
            return not (landing_time and update_time) or abs(update_time - landing_time) < _MAX_LANDING_SHIFT
        if update.aibt is None or update.aldt or update.direction:
            return False
        return update.aibt.timestamp() <= record.returned_at or bool(
            first_actual_time and first_actual_time <= update.aibt
        )
    if stored.is_arrival:
        return not (update.direction or get_first_actual_time(update) or get_target_time(update)) or (
            "aldt" in update.clear
        )
    off_block_time = update.aobt or update.sobt
    return stored.atot is None or off_block_time is None or off_block_time - stored.atot < _MIN_TURNAROUND
