"""Application of a validated transaction to the engine state."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any

from msgspec.structs import replace

from holdshort.engine import undo
from holdshort.engine.repeats import add_digest
from holdshort.engine.results import AuditEntry, IgnoredField, IssuedTimes, UpdateResult
from holdshort.engine.state import EngineState, is_at_stand
from holdshort.engine.transactions import Transaction, TransactionEvent
from holdshort.flights.controls import Control, Pin, Ready
from holdshort.flights.events import Flight, Position, Weather, get_set_fields
from holdshort.flights.flight_lists import FlightList
from holdshort.flights.matching import get_first_actual_time, get_reference_time, is_expected
from holdshort.flights.record import (
    FlightRecord,
    IgnoredFields,
    IgnoreReason,
    UpdateContext,
    merge_update,
    set_fields,
    split_turnaround,
)
from holdshort.forecast.features.weather import MAX_WEATHER_AGE_S
from holdshort.planning.results import PreviousPlan
from holdshort.runway.transitions import INFINITE_TIME
from holdshort.timestamps import to_datetime

_EMPTY_WEATHER = Weather()


def apply_transaction(
    state: EngineState, transaction: Transaction, audit_entries: list[AuditEntry] | None = None
) -> UpdateResult:
    """Apply `transaction`, which cannot be rejected, and append what it changed to `audit_entries`."""
    executor, previous_plan = _TransactionExecutor(state, transaction), state.previous_plan
    result = executor.run_transaction()
    if audit_entries is not None and (audit_entry := executor.build_audit_entry(previous_plan)):
        audit_entries.append(audit_entry)
    return result


def _to_target_time(timestamp: int | None) -> datetime | None:
    return to_datetime(timestamp) if timestamp and timestamp < INFINITE_TIME else None


class _TransactionExecutor:
    def __init__(self, state: EngineState, transaction: Transaction) -> None:
        self._state, self._transaction, self._now = state, transaction, transaction.now
        self._label = transaction.label
        self._undo_entry = (
            undo.UndoEntry(self._label, self._now, transaction.source, state.previous_plan) if self._label else None
        )
        self._key: str | None = None
        self._ignored: list[IgnoredField] = []
        self._pending_controls: list[tuple[Control, float]] = []
        self._detected_updates: list[Flight] = []
        self._dropped_keys: tuple[str, ...] = ()

    def run_transaction(self) -> UpdateResult:
        state, transaction = self._state, self._transaction
        state.revision += 1
        if transaction.plan is not None:
            self._issue_plan(transaction.plan)
            return UpdateResult(state.revision)
        if transaction.digest is not None:
            add_digest(state.digests, *transaction.digest)
        if transaction.kind == "undo":
            self._undo_last_change()
        else:
            state.evict_expired(self._now)
            self._apply_events(self._apply_list() if transaction.kind == "list" else transaction.events)
        state.last_time, state.last_kind = self._now, transaction.kind
        return UpdateResult(
            state.revision, self._key, tuple(self._ignored), len(transaction.events), self._dropped_keys
        )

    def build_audit_entry(self, previous_plan: PreviousPlan) -> AuditEntry | None:
        transaction, flights = self._transaction, self._state.store.flights
        events = [item.event for item in transaction.events if not isinstance(item.event, Position)]
        targets = [
            IssuedTimes(
                key,
                flights[key].callsign,
                *map(_to_target_time, times),
            )
            for key, issued in (transaction.plan.flights.items() if transaction.plan else ())
            for times, previous in [((issued.tsat, issued.ttot), previous_plan.flights.get(key))]
            if key in flights and (previous is None or (previous.tsat, previous.ttot) != times)
        ]
        if not (events or self._detected_updates or targets or self._label):
            return None
        return AuditEntry(
            self._state.revision,
            to_datetime(self._now),
            transaction.source or "",
            transaction.kind,
            transaction.typed,
            self._label,
            (*events, *self._detected_updates),
            tuple(targets),
        )

    def _issue_plan(self, plan: PreviousPlan) -> None:
        # The plan was computed from the values as of its time, so they become the stored ones. A plan for a
        # time before the last event is no evidence of the present.
        if self._now >= self._state.last_time:
            self._state.resolve_late_values(self._now)
        self._state.set_plan(plan, self._now)

    def _apply_events(self, items: Sequence[TransactionEvent]) -> None:
        state, undo_entry, now = self._state, self._undo_entry, self._now
        for item in items:
            # A message cannot be newer than its arrival.
            event, timestamp = item.event, item.timestamp if item.timestamp < now else now
            if item.digest is not None:
                add_digest(state.digests, item.digest, item.timestamp)
            if isinstance(event, Flight):
                self._apply_flight(event, timestamp, item.index, self._transaction.typed)
            elif isinstance(event, Position):
                self._apply_position(event, timestamp, item.index)
            elif isinstance(event, Weather):
                self._apply_weather(event, timestamp, item.index)
            else:
                self._queue_control(event, timestamp, item.index)
        if self._pending_controls:
            controls = state.controls
            state.set_controls(controls.apply_controls(self._pending_controls), self._now)
            if undo_entry is not None:
                undo_entry.controls = undo.build_inverse_controls(controls, state.controls)
        if undo_entry is not None and (self._transaction.kind != "list" or undo_entry.has_changes()):
            state.undo_stack = undo.push_undo_entry(state.undo_stack, undo_entry)

    def _apply_flight(self, event: Flight, timestamp: float, index: int, typed: bool) -> None:
        store, context = self._state.store, UpdateContext(timestamp, self._state.last_time, typed, self._now)
        for movement in split_turnaround(event):
            key, old_record, update = store.match_update(movement, store.find_matching_key(movement, timestamp))
            ignored: IgnoredFields = {}
            self._store_update(key, old_record, merge_update(old_record, update, context, ignored), update)
            if ignored:
                self._report_ignored(index, key, ignored)

    def _apply_list(self) -> list[TransactionEvent]:
        """Apply the list's flights, and return its other events."""
        transaction, store = self._transaction, self._state.store
        rows = [
            (item.index, row)
            for item in transaction.events
            if isinstance(item.event, Flight)
            for row in split_turnaround(item.event)
        ]
        timestamp = min(transaction.events[0].timestamp, self._now)
        context, updated_keys = UpdateContext(timestamp, self._state.last_time, now=self._now), set()
        flight_list = FlightList(
            store, [row for _, row in rows], transaction.source or "", timestamp, self._now, transaction.columns
        )
        for (index, row), matched_key in zip(rows, flight_list.keys, strict=True):
            if matched_key is None and row.flight_id is not None:
                # An earlier row of this list can have added the flight.
                matched_key = store.find_matching_key(replace(row, callsign=""), timestamp)
            key, old_record, row = store.match_update(row, matched_key)
            ignored: IgnoredFields = {}
            is_continuation = key in updated_keys
            update = row if is_continuation else flight_list.build_update(old_record, row, ignored)
            record = merge_update(old_record, update, context, ignored)
            self._store_update(key, old_record, record if is_continuation else flight_list.record_row(record, row), row)
            self._report_ignored(index, key, ignored)
            updated_keys.add(key)
        self._dropped_keys = tuple(flight_list.iter_dropped_keys(updated_keys))
        for key in self._dropped_keys:
            self._put_record(key, store.records[key], replace(store.records[key], dropped=True))
        return [item for item in transaction.events if not isinstance(item.event, Flight)]

    def _store_update(self, key: str, old_record: FlightRecord | None, record: FlightRecord, update: Flight) -> None:
        self._key, flight = key, record.flight
        if old_record is None:
            reference_time = get_reference_time(flight)
            self._state.eviction_samples.append(
                min(reference_time.timestamp(), self._now) if reference_time else self._now
            )
        elif flight.returned_to_stand != old_record.flight.returned_to_stand:
            self._pending_controls += [(Ready(key, lift=True), self._now), (Pin(key, lift=True), self._now)]
        elif get_first_actual_time(flight) and is_at_stand(old_record.flight):
            record = self._record_issued_times(key, self._fix_assigned_runway(key, old_record.flight, record, update))
        self._put_record(key, old_record, record)

    def _record_issued_times(self, key: str, record: FlightRecord) -> FlightRecord:
        """Write the last TSAT, TTOT and ready call into the `record` of a flight that has just left its stand."""
        issued, values = self._state.previous_plan.flights.get(key), {}
        if issued is not None:
            values = {"tsat": _to_target_time(issued.tsat), "ttot": _to_target_time(issued.ttot)}
        for control in self._state.controls.filter_by_type(Ready):
            if control.flight == key and control.at and control.at.timestamp() <= self._now:
                values["ardt"] = control.at
        values = {name: time for name, time in values.items() if time and getattr(record.flight, name) is None}
        return set_fields(record, values, record.updated_at) if values else record

    def _fix_assigned_runway(self, key: str, filed: Flight, record: FlightRecord, update: Flight) -> FlightRecord:
        """Write the runway of a runway change into the `record` of a flight that has just left its stand."""
        assigned = self._state.assign_runway(key, filed, self._now)
        if assigned is filed or update.runway == filed.runway:
            return record
        if update.runway in (None, assigned.runway):
            values: dict[str, Any] = {
                name: getattr(assigned, name)
                for name in ("runway", "sid", "entry")
                if getattr(update, name) is None and getattr(assigned, name) != getattr(filed, name)
            }
            record = set_fields(record, values, record.updated_at)
        return replace(record, filed=Flight(runway=filed.runway, sid=filed.sid, entry=filed.entry))

    def _put_record(self, key: str, old_record: FlightRecord | None, record: FlightRecord) -> None:
        self._state.put_record(key, record, self._now)
        if (undo_entry := self._undo_entry) is not None:
            undo_entry.records[key] = (undo_entry.records.get(key, (old_record,))[0], record)

    def _apply_position(self, position: Position, timestamp: float, index: int) -> None:
        state = self._state
        if state.surveillance is None:
            if state.model.airport is None:
                return
            from holdshort.engine.surveillance import Surveillance

            state.surveillance = Surveillance(state.model.airport)

        def is_planned(callsign: str) -> bool:
            return any(is_expected(flight, timestamp) for flight in state.store.find_by_callsign(callsign).values())

        for update in state.surveillance.select_tracker(timestamp).process_position(position, timestamp, is_planned):
            self._detected_updates.append(update)
            self._apply_flight(update, timestamp, index, False)

    def _apply_weather(self, weather: Weather, timestamp: float, index: int) -> None:
        state = self._state
        if weather == _EMPTY_WEATHER:
            self._report_ignored(index, None, {"weather": IgnoreReason.EMPTY})
        elif self._now - timestamp > MAX_WEATHER_AGE_S:
            self._report_ignored(index, None, dict.fromkeys(get_set_fields(weather), IgnoreReason.EXPIRED))
        else:
            if timestamp < (state.find_weather_time(self._now) or 0.0) <= self._now:
                self._report_ignored(index, None, dict.fromkeys(get_set_fields(weather), IgnoreReason.SUPERSEDED))
            if self._undo_entry is not None:
                self._undo_entry.weather.append((timestamp, state.weather.get(timestamp)))
            state.set_weather(weather, timestamp)
            state.eviction_samples.append(timestamp)

    def _queue_control(self, control: Control, timestamp: float, index: int) -> None:
        state, subject = self._state, "|".join(str(part) for part in control.subject if part)
        # A stored timestamp that is ahead of the host's clock was wrong, and must not block a control.
        if timestamp < state.control_timestamps.get(subject, 0.0) <= self._now:
            self._report_ignored(index, None, {control.kind: IgnoreReason.SUPERSEDED})
            return
        state.control_timestamps.pop(subject, None)
        state.control_timestamps[subject] = timestamp
        state.eviction_samples.append(timestamp)
        self._pending_controls.append((control, timestamp))

    def _undo_last_change(self) -> None:
        state, now = self._state, self._now
        if (entry := undo.find_undo_entry(state.undo_stack, now, self._transaction.source)) is None:
            return
        is_last_change, self._label = entry is state.undo_stack[-1], entry.label
        state.undo_stack = [other for other in state.undo_stack if other is not entry]
        for key, (before, after) in entry.records.items():
            if (current := state.store.records.get(key)) is None:
                continue
            if (record := undo.revert_record(current, before, after)) is not None:
                state.put_record(key, record, now)
            else:
                # Clearing the times first withdraws what was learned from them.
                state.forecaster.observe_flight(key, Flight(current.flight.callsign), now)
                state.remove_record(key)
        controls = state.controls.apply_controls((control, entry.time) for control in entry.controls)
        state.set_controls(controls.prune_controls(state.store.records, 0.0), now)
        for time, weather in reversed(entry.weather):
            state.set_weather(weather, time)
        if entry.plan is not None and is_last_change and now - entry.time <= undo.MAX_PLAN_RESTORE_AGE_S:
            state.set_plan(entry.plan, now)

    def _report_ignored(self, index: int, key: str | None, ignored: IgnoredFields) -> None:
        self._ignored += (IgnoredField(index, key, name, reason) for name, reason in ignored.items())
