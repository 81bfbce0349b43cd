"""A stored flight, and the per-field merging of late, repeated and corrected updates into it."""

from datetime import datetime
from enum import StrEnum
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from holdshort.flights.events import ACTUAL_TIME_FIELDS, APPROVALS, MILESTONES, Flight, get_set_fields
from holdshort.flights.matching import get_first_actual_time, get_reference_time, get_target_time
from holdshort.flights.validation import MAX_CLOCK_SKEW_S
from holdshort.timestamps import compute_timestamp, to_datetime

MOVED_RETENTION_S = 6 * 3600.0
_AT_STAND_RETENTION_S = 3 * 86400.0
"""Real logs contain flights that depart 40 hours late."""
_MAX_LATE_VALUES = 2


class IgnoreReason(StrEnum):
    """Why a field of an update was not applied."""

    REPEATED = "repeated"
    """The same event with the same timestamp was already applied."""
    SUPERSEDED = "superseded"
    """The stored value has a later timestamp."""
    TYPED = "typed"
    """The update contradicts a manually entered value."""
    BEFORE_RETURN = "before_return"
    """The time belongs to the attempt that ended in a return to stand."""
    REASSIGNED = "reassigned"
    """A runway change replaced this value at off-block."""
    UNCHANGED_IN_LIST = "unchanged_in_list"
    """The source's previous list had the same value, and another update has replaced it since."""
    INCONSISTENT = "inconsistent"
    """The time cannot belong to this movement, such as the in-block time of an airborne departure."""
    EMPTY = "empty"
    EXPIRED = "expired"


IgnoredFields = dict[str, IgnoreReason]


class UpdateContext(Struct, frozen=True, gc=False):
    timestamp: float
    """The message's own time, which orders field values."""
    previous_time: float = 0.0
    """The host's clock at the previous transaction."""
    typed: bool = False
    now: float = 0.0
    """The host's clock."""


class TimestampedFlight(Struct, frozen=True, gc=False):
    timestamp: float
    flight: Flight


class FlightRecord(Struct, frozen=True, omit_defaults=True, gc=False):
    """Records and their dicts are never mutated, so state copies and undo entries share them."""

    flight: Flight
    field_updated_at: dict[str, float]
    """The timestamp at which each field was last set or cleared."""
    updated_at: float
    expires_at: float
    """A query for a later time does not see the flight."""
    typed_fields: frozenset[str] = frozenset()
    returned_at: float = 0.0
    """The last reported in-block time of a departure. Milestones up to it are ignored."""
    late_values: dict[str, tuple[TimestampedFlight, ...]] | None = None
    """Each field's values that arrived after its stored value, but have earlier timestamps."""
    clock_gap: tuple[float, float] | None = None
    """The last interval that an update of this flight skipped on the host's clock."""
    filed: Flight | None = None
    """The runway and SID that a runway change replaced at off-block."""
    listed: dict[str, TimestampedFlight] | None = None
    """The flight's row in each source's latest list."""
    dropped: bool = False
    """Whether a newer list no longer has the flight."""


_EMPTY_RECORD = FlightRecord(Flight(), {}, 0.0, 0.0)


def compute_expiry_time(flight: Flight, updated_at: float) -> float:
    if actual_time := flight.atot or flight.aibt or flight.aldt or get_first_actual_time(flight):
        expires_at = compute_timestamp(actual_time) + MOVED_RETENTION_S
    elif reference_time := get_reference_time(flight):
        is_waiting = not flight.cancelled and not flight.is_arrival
        expires_at = compute_timestamp(reference_time) + (_AT_STAND_RETENTION_S if is_waiting else MOVED_RETENTION_S)
    else:
        return updated_at + (MOVED_RETENTION_S if flight.cancelled else _AT_STAND_RETENTION_S)
    # A flight that is reported late stays visible for an hour. The cap bounds the effect of a wrong timestamp.
    return min(updated_at + 3600, expires_at + _AT_STAND_RETENTION_S) if updated_at + 3600 > expires_at else expires_at


def split_turnaround(update: Flight) -> tuple[Flight, ...]:
    """Split a turnaround into an arrival and a departure. Return any other `update` as one movement."""
    arrival_time = update.aldt or update.aibt
    if arrival_time is None or update.is_arrival or (update.direction and not update.aldt):
        return (update,)
    arrival_times = ("sibt", "eldt", "threshold_crossing", "aldt", "runway_exit", "aibt")
    first_actual_time, departure = get_first_actual_time(update), replace(update, **dict.fromkeys(arrival_times))
    if first_actual_time is not None and arrival_time > first_actual_time:
        # Without a landing this is a return to stand. With one, both times are those at the destination.
        return (departure if update.aldt else update,)
    names = ("flight_id", "registration", "type", "wake", "stand", *arrival_times)
    return Flight(update.callsign, **{name: getattr(update, name) for name in names}), departure


def merge_update(
    record: FlightRecord | None, update: Flight, context: UpdateContext, ignored: IgnoredFields
) -> FlightRecord:
    """Return `record` merged with `update`, and add the fields that were not applied to `ignored`."""
    timestamp, values = context.timestamp, get_set_fields(update)
    record = record or _EMPTY_RECORD
    stored = record.flight
    if not update.callsign or update.callsign.upper() == stored.callsign.upper():
        del values["callsign"]
    for name in update.clear:
        values[name] = None
    if stored.cancelled and not context.typed and record.field_updated_at.get("cancelled", 0.0) > context.now:
        # The host's clock does not confirm the cancellation's timestamp, so a reinstatement becomes a late value.
        values |= {"cancelled": None} if _is_reinstated(record, update, values, context, 0.0) else {}
    if context.typed:
        # Clearing a field lets feeds update it again.
        record = replace(record, typed_fields=record.typed_fields.union(values) - {"flight_id", *update.clear})
    elif timestamp < record.updated_at or record.typed_fields or record.filed or stored.returned_to_stand:
        record = _filter_fields(record, update, values, context, ignored)
    if stored.cancelled and _is_reinstated(
        record, update, values, context, record.field_updated_at.get("cancelled", 0.0)
    ):
        values["cancelled"] = None
        record = replace(record, typed_fields=record.typed_fields - {"cancelled"})
    if timestamp - context.previous_time > MAX_CLOCK_SKEW_S and context.previous_time:
        record = replace(record, clock_gap=(context.previous_time, timestamp))
    record = set_fields(record, values, timestamp)
    flight = record.flight
    if flight.aibt and (stored.returned_to_stand or not flight.is_arrival):
        if flight.atot:
            ignored["aibt"] = IgnoreReason.INCONSISTENT
            return set_fields(record, {"aibt": None}, timestamp)
        record = replace(record, returned_at=max(record.returned_at, flight.aibt.timestamp()))
        return _apply_return_to_stand(record, flight.aibt, values, timestamp)
    if stored.aobt and not flight.cancelled and get_first_actual_time(flight) is None:
        return _apply_return_to_stand(record, to_datetime(timestamp), values, timestamp)
    if update.clear and stored.is_arrival and not flight.is_arrival and get_reference_time(flight) is None:
        return set_fields(record, {"direction": "arrival"}, timestamp)
    return record


def set_fields(record: FlightRecord, values: dict[str, Any], timestamp: float) -> FlightRecord:
    """Return `record` with `values`, unconditionally."""
    flight, field_updated_at = replace(record.flight, **values), record.field_updated_at.copy()
    for name in values:
        field_updated_at[name] = timestamp
    updated_at = timestamp if timestamp > record.updated_at else record.updated_at
    late_values = record.late_values and {name: late for name, late in record.late_values.items() if name not in values}
    return replace(
        record,
        flight=flight,
        field_updated_at=field_updated_at,
        updated_at=updated_at,
        expires_at=compute_expiry_time(flight, updated_at),
        late_values=late_values or None,
    )


def resolve_late_values(record: FlightRecord, now: float) -> FlightRecord:
    """Return `record` as of `now`: a value with a later timestamp yields to one that arrived after it."""
    for name, late_values in (record.late_values or {}).items():
        known_values = [late for late in late_values if late.timestamp <= now]
        if known_values and record.field_updated_at[name] > now:
            latest = max(reversed(known_values), key=lambda late: late.timestamp)
            if (value := getattr(latest.flight, name)) != (stored_value := getattr(record.flight, name)):
                record = set_fields(record, {name: value}, latest.timestamp)
                if name in MILESTONES and stored_value and stored_value.timestamp() > now + MAX_CLOCK_SKEW_S:
                    # The replaced time came from a wrong clock, and so did the flight's other future times.
                    record = mask_future_times(record, now)
    return record


def mask_future_times(record: FlightRecord, now: float) -> FlightRecord:
    """Return `record` without the actual times that are in the future at `now`."""
    flight, max_time = record.flight, to_datetime(now + MAX_CLOCK_SKEW_S)
    names = [name for name in ACTUAL_TIME_FIELDS if (time := getattr(flight, name)) and time > max_time]
    if "aobt" in names:
        # These were recorded at that off-block.
        names += [name for name in ("tsat", "ttot") if record.field_updated_at.get(name, now) > now]
    return set_fields(record, dict.fromkeys(names), now) if names else record


def _filter_fields(
    record: FlightRecord, update: Flight, values: dict[str, Any], context: UpdateContext, ignored: IgnoredFields
) -> FlightRecord:
    """Remove from `values` the fields that a feed may not change. Return `record` with the late ones."""
    timestamp = context.timestamp
    for name, value in list(values.items()):
        reason, stored_timestamp = _find_conflict(record, update, name, value), record.field_updated_at.get(name, 0.0)
        if reason is None and timestamp < stored_timestamp <= context.now:
            # The host's clock confirms the stored timestamp, so this value can never replace the stored one.
            reason = IgnoreReason.SUPERSEDED
        elif reason is None and timestamp < stored_timestamp:
            late_values = (record.late_values or {}).get(name, ())
            if _is_stored_timestamp_refuted(record, name, [*(late.timestamp for late in late_values), timestamp]):
                continue
            reason = IgnoreReason.SUPERSEDED
            late_values = (*late_values, TimestampedFlight(timestamp, update))[-_MAX_LATE_VALUES:]
            record = replace(record, late_values=(record.late_values or {}) | {name: late_values})
        if reason is not None:
            del values[name]
            if value != getattr(record.flight, name):
                ignored[name] = reason
    return record


def _find_conflict(record: FlightRecord, update: Flight, name: str, value: Any) -> IgnoreReason | None:
    stored, typed_fields = record.flight, record.typed_fields
    if name in typed_fields:
        return IgnoreReason.TYPED
    if value is None:
        return None
    if name in MILESTONES or name in APPROVALS:
        if (stored.atot and "atot" in typed_fields and value > stored.atot) or (
            stored.cancelled and "cancelled" in typed_fields
        ):
            return IgnoreReason.TYPED
        if name != "clearance" and value.timestamp() <= record.returned_at:
            return IgnoreReason.BEFORE_RETURN
    elif name == "tobt":
        if stored.returned_to_stand and value < stored.returned_to_stand:
            return IgnoreReason.BEFORE_RETURN
    elif record.filed and name in ("runway", "sid", "entry") and value == getattr(record.filed, name):
        # A report from the runway itself is an observation. Any other only repeats the flight plan.
        return None if update.runway_entry or update.atot else IgnoreReason.REASSIGNED
    return None


def _is_stored_timestamp_refuted(record: FlightRecord, name: str, late_timestamps: list[float]) -> bool:
    """Return whether the field's updates continue in order through the interval that its stored value skipped."""
    return (
        record.clock_gap is not None
        and record.clock_gap[1] == record.field_updated_at[name]
        and len(late_timestamps) > _MAX_LATE_VALUES
        and [record.clock_gap[0], *late_timestamps] == sorted([record.clock_gap[0], *late_timestamps])
    )


def _is_reinstated(
    record: FlightRecord, update: Flight, values: dict[str, Any], context: UpdateContext, cancelled_at: float
) -> bool:
    """Return whether `update` moves a flight that was cancelled at `cancelled_at`, or files it again."""
    is_outranked = "cancelled" in record.typed_fields or context.timestamp < cancelled_at
    if "cancelled" in values or update.cancelled or (is_outranked and not context.typed):
        return False
    if milestone_times := [time for name in MILESTONES if (time := values.get(name))]:
        return not context.typed and max(milestone_times).timestamp() > cancelled_at
    return bool(update.type and (update.sobt or update.stand or update.destination)) or bool(
        update.stand and get_target_time(update)
    )


def _apply_return_to_stand(
    record: FlightRecord, return_time: datetime, update_values: dict[str, Any], timestamp: float
) -> FlightRecord:
    """Record a return to stand, and clear the aborted attempt's times and its TOBT."""
    flight = record.flight
    values: dict[str, Any] = {"aibt": None} if flight.aibt else {}
    if flight.returned_to_stand is None or return_time > flight.returned_to_stand or not flight.aibt:
        values["returned_to_stand"] = return_time
        values |= {
            name: None for name in ("tsat", "ttot", "ardt") if getattr(flight, name) and name not in update_values
        }
        # A person who sets the stage back to an approval has stated that the approval holds.
        for name in (*MILESTONES, "tobt", *(("asat", "pushback_approval") if flight.aibt else ())):
            if (
                (time := getattr(flight, name))
                and time <= return_time
                and (name != "tobt" or name not in update_values)
            ):
                values[name] = None
    if flight.tobt and "tobt" not in update_values and record.field_updated_at["tobt"] < return_time.timestamp():
        values["tobt"] = None
    return set_fields(replace(record, typed_fields=record.typed_fields.difference(values)), values, timestamp)
