"""The live engine's public interface: accepts events and returns forecasts, plans and the board."""

import os
import threading
from collections.abc import Callable, Collection, Iterable
from contextlib import suppress
from datetime import datetime
from itertools import islice
from pathlib import Path
from typing import Self

from msgspec.structs import replace

import holdshort
from holdshort.airport.route import Route
from holdshort.engine import archive, commands, queries
from holdshort.engine.aircraft_positions import compute_aircraft_positions
from holdshort.engine.executor import apply_transaction
from holdshort.engine.journal import Journal
from holdshort.engine.journal_format import Checkpoint
from holdshort.engine.planning_adapter import has_runway_changes
from holdshort.engine.queries import StateQuery
from holdshort.engine.recovery import activate_model, recover_state
from holdshort.engine.repeats import compute_digest
from holdshort.engine.results import (
    AircraftPosition,
    AuditEntry,
    Board,
    CommitNotice,
    IgnoredField,
    Stage,
    UpdateResult,
    WhatIfResult,
)
from holdshort.engine.state import EngineState, StateSnapshot, is_at_stand
from holdshort.engine.transactions import TimestampedEvent, TowerEvent, Transaction
from holdshort.engine.undo import find_undo_entry
from holdshort.engine.validation import EventValidator, build_undo_label, is_repeat
from holdshort.errors import ErrorCode, HoldshortError, InputError, JournalError, UnknownFlightError, quote_value
from holdshort.flights.active_controls import ActiveControls
from holdshort.flights.events import Flight, Position
from holdshort.flights.record import IgnoreReason
from holdshort.flights.validation import validate_text
from holdshort.forecast.model import Model
from holdshort.forecast.results import Accuracy, Forecast
from holdshort.forecast.turnaround.results import ArrivalForecast
from holdshort.planning.capacity import RunwayHour
from holdshort.planning.results import Plan
from holdshort.timestamps import validate_timestamp


class Tower:
    """One airport's live state. Methods are thread-safe, and a call that raises changes nothing.

    `now` is the host's clock, as an aware datetime. `timestamp` is a message's own time, which orders updates
    and defaults to `now`. `source` names the sender. A flight is identified by its `flight_id`, key or
    callsign. With a `journal`, each change is written before its call returns, and a new tower on that file
    resumes from it. A power failure can lose only the latest positions that gave no milestone.
    """

    def __init__(
        self,
        model: Model,
        journal: str | os.PathLike[str] | None = None,
        *,
        archive_days: int = archive.DEFAULT_ARCHIVE_DAYS,
    ) -> None:
        _validate_model(model)
        if not isinstance(archive_days, int) or archive_days < 1:
            raise InputError(f"archive_days must be a positive integer; got {quote_value(archive_days)}")
        self.notice: str | None = None
        """A journal recovery message to show to the user."""
        self.lock = threading.RLock()
        """Serialises calls. Hold it to make several calls atomic."""
        self._closed = False
        self._cached_query: tuple[int, StateQuery] | None = None
        self._listeners: tuple[Callable[[CommitNotice], object], ...] = ()
        self._journal: Journal | None = None
        self._inactive_models: dict[str, bytes] = {}
        if journal is None:
            self._state = EngineState(model, StateSnapshot(), {}, archive_days)
        else:
            self._open_journal(model, Path(journal), archive_days)

    @property
    def model(self) -> Model:
        """The model in use."""
        return self._state.model

    @property
    def controls(self) -> ActiveControls:
        """The active controls."""
        return self._state.controls

    @property
    def revision(self) -> int:
        """The number of transactions so far, which continues across restarts."""
        return self._state.revision

    def update(
        self,
        event: TowerEvent,
        now: datetime,
        *,
        typed: bool = False,
        source: str = "",
        timestamp: datetime | None = None,
    ) -> str | None:
        """Apply a `Flight`, `Weather`, `Position` or control, and return the changed flight's key.

        A `typed` (manually entered) event can be undone, and only another typed value overwrites it.
        """
        return self.apply_event(event, now, typed=typed, source=source, timestamp=timestamp).key

    def apply_event(
        self,
        event: TowerEvent,
        now: datetime,
        *,
        typed: bool = False,
        source: str = "",
        timestamp: datetime | None = None,
    ) -> UpdateResult:
        """Apply `event` as `update` does, and return the revision and each ignored field as well."""
        now_s, typed = validate_timestamp(now), bool(typed)
        with self.lock:
            validator = EventValidator(self._state, now_s, typed)
            validator.add_event(event, now_s if timestamp is None else validate_timestamp(timestamp, "timestamp"))
            return self._commit_events(validator, now_s, typed, source, undoable=typed)

    def update_all(
        self, events: Iterable[TowerEvent | TimestampedEvent], now: datetime, *, typed: bool = False, source: str = ""
    ) -> UpdateResult:
        """Apply `events` atomically, as one transaction that `undo` reverts."""
        now_s, typed = validate_timestamp(now), bool(typed)
        with self.lock:
            validator = EventValidator(self._state, now_s, typed)
            validator.add_events(events, now_s)
            return self._commit_events(validator, now_s, typed, source, undoable=True)

    def import_flights(
        self,
        flights: Iterable[Flight],
        now: datetime,
        *,
        source: str = "",
        timestamp: datetime | None = None,
        columns: Collection[str] | None = None,
    ) -> int:
        """Apply a flight list as `apply_flight_list` does, and return the number of imported rows."""
        return self.apply_flight_list(flights, now, source=source, timestamp=timestamp, columns=columns).event_count

    def apply_flight_list(
        self,
        flights: Iterable[Flight],
        now: datetime,
        *,
        source: str = "",
        timestamp: datetime | None = None,
        columns: Collection[str] | None = None,
    ) -> UpdateResult:
        """Import `flights` in one transaction, replacing the previous list of `source`.

        Actual times after `now` are ignored, but a landing within a day becomes an expected arrival. A value that
        the previous list gave and this one omits is cleared, if its field is in `columns` (default: inferred).
        """
        now_s = validate_timestamp(now)
        timestamp_s = now_s if timestamp is None else validate_timestamp(timestamp, "timestamp")
        with self.lock:
            validator = EventValidator(self._state, now_s, False, skip_repeats=False)
            validator.add_events(commands.iter_import_events(flights, now), timestamp_s)
            events, source = tuple(validator.accepted), _validate_source(source)
            if not events:
                return UpdateResult(self.revision)
            if is_repeat(self._state, digest := compute_digest(events, timestamp_s, False), timestamp_s, False):
                return UpdateResult(
                    self.revision, None, (IgnoredField(0, None, "list", IgnoreReason.REPEATED),), len(events)
                )
            label = f"import of {len(events):,} flight{'s' * (len(events) > 1)}"
            column_set = None if columns is None else frozenset(map(str, columns))
            return self._commit(
                Transaction("list", now_s, events, False, source, label, None, column_set, (digest, timestamp_s))
            )

    def mark(
        self, flight: str, stage: Stage | str, now: datetime, *, source: str = "", timestamp: datetime | None = None
    ) -> None:
        """Set the departure `flight` to `stage` at `now`, as a typed change. `timestamp` identifies a resent call."""
        if stage not in tuple(Stage):
            raise InputError(f"the stages are {', '.join(Stage)}")
        with self.lock:
            state, key, now_s = self._resolve_flight(flight, now)
            sent_at = now_s if timestamp is None else validate_timestamp(timestamp, "timestamp")
            digest = compute_digest((flight, Stage(stage)), sent_at, True)
            if is_repeat(state, digest, sent_at, sent_at == now_s):
                return
            stored_flight = state.store.flights[key]
            validator = EventValidator(self._state, now_s, True, skip_repeats=False)
            validator.add_events(commands.build_stage_events(key, stored_flight, Stage(stage), now), now_s)
            events, label = tuple(validator.accepted), f"{stored_flight.callsign or key} {stage}"
            self._commit(
                Transaction("events", now_s, events, True, _validate_source(source), label, digest=(digest, sent_at))
            )

    def undo(self, now: datetime, *, source: str | None = None, timestamp: datetime | None = None) -> str | None:
        """Revert the last typed event, batch or import of `source` (default: anyone), and return its label."""
        now_s, source = validate_timestamp(now), source and _validate_source(source)
        with self.lock:
            sent_at = now_s if timestamp is None else validate_timestamp(timestamp, "timestamp")
            digest, label = compute_digest(("undo", source), sent_at, True), self.get_undo_label(now, source)
            if label is None or is_repeat(self._state, digest, sent_at, sent_at == now_s):
                return None
            self._commit(Transaction("undo", now_s, source=source, digest=(digest, sent_at)))
            return label

    def get_undo_label(self, now: datetime, source: str | None = None) -> str | None:
        """Return the label of the change that `undo` would revert."""
        entry = find_undo_entry(self._state.undo_stack, validate_timestamp(now), source)
        return entry.label if entry else None

    def replace_model(self, model: Model) -> None:
        """Continue with `model`, keeping the flights and controls. Each model keeps its own learning."""
        _validate_model(model)
        with self.lock:
            self._require_open()
            state, inactive_models = activate_model(
                model, self._state, self._inactive_models, self.model.identity, Checkpoint(self._state.to_snapshot())
            )
            state.revision += 1
            if self._journal is not None:
                self._journal.write_snapshot(state, inactive_models)
            self._state, self._inactive_models = state, inactive_models
            self._notify_listeners(CommitNotice(state.revision, "events"))

    def forecast(self, flight: str, now: datetime, *, issue: bool = True) -> Forecast:
        """Forecast the departure `flight`. With `issue` false, the call never stores a plan."""
        with self.lock:
            state, key, now_s = self._resolve_flight(flight, now)
            if state.store.flights[key].cancelled:
                raise UnknownFlightError(f"{flight} is cancelled")
            if not is_at_stand(state.store.flights[key]):
                return StateQuery(state, now_s).compute_forecasts([key])[0]
            # During a runway change the plan assigns the runway, which every other view must then show.
            return self._query_plan(now_s, issue and has_runway_changes(state.controls)).compute_forecasts([key])[0]

    def forecast_arrival(self, flight: str, now: datetime) -> ArrivalForecast:
        """Forecast the runway occupancy, taxi-in and in-block time of the arrival `flight`."""
        with self.lock:
            state, key, now_s = self._resolve_flight(flight, now, arrival=True)
            return StateQuery(state, now_s).turnaround.forecast_arrivals([key])[0]

    def route(self, flight: str, now: datetime | None = None) -> Route | None:
        """Return the expected route of `flight`, avoiding closures, or None if there is no route."""
        with self.lock:
            with suppress(UnknownFlightError):
                state, key, _ = self._resolve_flight(flight, now)
                return state.forecaster.get_route(key)
            try:
                state, key, now_s = self._resolve_flight(flight, now, arrival=True)
            except UnknownFlightError:
                raise UnknownFlightError(f"{flight[:60]!r} is not a known departure or arrival") from None
            forecaster = state.turnaround.get_forecaster(state.get_context(now_s))
            route: Route | None = forecaster.arrival_features.find_route(forecaster.index.arrivals[key])
            return route

    def plan(self, now: datetime, *, issue: bool = True) -> Plan:
        """Compute the plan. If `issue` is true it is stored, and the next plan keeps its times where it can."""
        now_s = validate_timestamp(now)
        with self.lock:
            return self._query_plan(now_s, issue).plan

    def board(self, now: datetime, *, issue: bool = True) -> Board:
        """Compute the plan and return it with each departure's details, stage and forecast."""
        with self.lock:
            return self._query_plan(validate_timestamp(now), issue).build_board()

    def what_if(self, events: Iterable[TowerEvent], now: datetime) -> WhatIfResult:
        """Compare the live board with the board after `events`, without changing the state."""
        now_s = validate_timestamp(now)
        with self.lock:
            state = self._state.get_view(now_s).copy()
            validator = EventValidator(state, now_s, False, skip_repeats=False)
            validator.add_events(events, now_s)
            boards = []
            for scenario_events in ((), tuple(validator.accepted)):
                apply_transaction(state, Transaction("events", now_s, scenario_events, True))
                previous_plan, query = state.previous_plan, StateQuery(state, now_s)
                # Each board shows its own plan's runways, but both plans start from the live one.
                state.set_plan(query.plan.memory, now_s)
                query.discard_forecasts()
                boards.append(query.build_board())
                state.set_plan(previous_plan, now_s)
            return queries.diff_boards(*boards)

    def capacity(self, now: datetime) -> tuple[RunwayHour, ...]:
        """Return demand and capacity per runway and hour, from 3 hours before `now` to 24 hours after."""
        hour_start = (now_s := validate_timestamp(now)) // 3600 * 3600
        with self.lock:
            planning = StateQuery(self._state.get_view(now_s), now_s).planning
            return tuple(planning.compute_capacity(hour_start - 3 * 3600, hour_start + 24 * 3600))

    def accuracy(self, now: datetime) -> Accuracy:
        """Return the errors of the forecasts of the 24 hours before `now`."""
        now_s = validate_timestamp(now)
        with self.lock:
            state = self._state
            arrival_accuracy = state.turnaround.compute_accuracy(state.get_context(now_s), now_s)
            return replace(state.forecaster.compute_accuracy(now_s), arrivals=arrival_accuracy)

    def aircraft(self, now: datetime) -> tuple[AircraftPosition, ...]:
        """Return surveillance positions, and an estimated position for every other taxiing flight."""
        now_s = validate_timestamp(now)
        with self.lock:
            return compute_aircraft_positions(self._state.get_view(now_s), now_s)

    def movements(self, since: datetime | None = None) -> list[Flight]:
        """Return the archived, current and future flights in time order, as input for `fit`."""
        if since is not None:
            validate_timestamp(since)
        with self.lock:
            flight_archive, live_flights = self._state.archive, list(self._state.get_flights().values())
        return archive.list_movements(flight_archive, live_flights, since)

    def find_flights(self, callsign: str) -> dict[str, Flight]:
        """Return each stored movement with `callsign` by its key. Past days' flights can be among them."""
        with self.lock:
            return {key: self._state.get_flight(key) for key in self._state.store.find_by_callsign(callsign.strip())}

    def read_audit_log(self, since: datetime | None = None, limit: int = 1000) -> list[AuditEntry]:
        """Return the last `limit` changes from `since`, oldest first. Only a tower with a journal has any."""
        since_s = 0.0 if since is None else validate_timestamp(since)
        with self.lock:
            entries = self._journal.iter_audit_entries(int(since_s // 86400)) if self._journal else ()
            return list(islice((entry for entry in entries if entry.time.timestamp() >= since_s), max(limit, 0)))[::-1]

    def add_listener(self, listener: Callable[[CommitNotice], object]) -> None:
        """Call `listener` after each transaction, with `lock` held. It must not raise."""
        with self.lock:
            self._listeners = (*self._listeners, listener)

    def remove_listener(self, listener: Callable[[CommitNotice], object]) -> None:
        """Stop calling `listener`."""
        with self.lock:
            self._listeners = tuple(other for other in self._listeners if other != listener)

    def follow(self, address: str, clock: Callable[[], datetime]) -> holdshort.SbsFeedClient:
        """Start reading the BaseStation feed at `address` (HOST:PORT). The caller must close the result.

        `clock` provides each position's timestamp.
        """
        # Many hosts send no positions, and need not import the tracking package.
        from holdshort.tracking import SbsFeedClient

        if self.model.airport is None:
            raise InputError("a feed needs an airport, and this pack was fitted without one")
        reader = SbsFeedClient(address, lambda position: self.update(position, clock(), source="surveillance"))
        reader.start()
        return reader

    def copy(self) -> Self:
        """Return an independent tower with the same state and no journal."""
        tower = type(self)(self.model)
        with self.lock:
            tower._state, tower._inactive_models = self._state.copy(), self._inactive_models
        return tower

    def close(self) -> None:
        """Close the journal and release its lock."""
        with self.lock:
            if self._journal is not None and not self._closed:
                # With a snapshot, the next start replays nothing. Without one, nothing is lost.
                with suppress(JournalError):
                    self._journal.write_snapshot(self._state)
                self._journal.close()
            self._closed = True

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _query_plan(self, now: float, issue: bool) -> StateQuery:
        """Return the query for `now`. Calls at one revision and time share a plan, so their times agree."""
        revision, query = self._cached_query or (None, None)
        if query is None or revision != self.revision or query.now != now:
            query = StateQuery(self._state.get_view(now), now)
        # An empty plan has no times to preserve, and can result from a wrong `now`.
        if issue and (plan := query.plan).departures:
            resolves_late_values = now >= self._state.last_time and self._state.has_late_values(now)
            if (
                plan.memory != self._state.previous_plan
                or resolves_late_values
                or self._state.has_stale_assignments(now)
            ):
                # A full disk must not make the query fail: the plan is then returned but not stored.
                with suppress(HoldshortError):
                    self._commit(Transaction("plan", now, plan=plan.memory))
                if query.state is not self._state:
                    query = StateQuery(self._state.get_view(now), now)
                elif has_runway_changes(self.controls):
                    # The plan has reassigned runways, which changes the traffic that every forecast depends on.
                    query.discard_forecasts()
        self._cached_query = self.revision, query
        return query

    def _open_journal(self, model: Model, path: Path, archive_days: int) -> None:
        self._journal = journal = Journal(path)
        try:
            self._state, self._inactive_models = recover_state(model, journal, archive_days)
        except BaseException:
            journal.close()
            raise
        self.notice = " ".join(journal.notices[:3]) or None

    def _resolve_flight(
        self, name: str, now: datetime | None, *, arrival: bool = False
    ) -> tuple[EngineState, str, float]:
        if not isinstance(name, str):
            raise InputError(f"a flight is named by its callsign or flight_id, not by a {type(name).__name__}")
        now_s = self._state.last_time if now is None else validate_timestamp(now)
        state = self._state if now is None else self._state.get_view(now_s)
        if arrival:
            return state, state.store.resolve_arrival_key(name, now_s), now_s
        return state, state.store.resolve_departure_key(name, now_s, include_expired=now is None), now_s

    def _commit_events(
        self, validator: EventValidator, now: float, typed: bool, source: str, *, undoable: bool
    ) -> UpdateResult:
        events, source = tuple(validator.accepted), source and _validate_source(source)
        if not events:
            self._require_open()
            return UpdateResult(self.revision, validator.repeated_key, tuple(validator.repeats))
        has_only_positions = type(events[0].event) is Position and all(type(item.event) is Position for item in events)
        label = build_undo_label(self._state, events) if undoable and not has_only_positions else None
        # Feeds send hundreds of positions a second, so only their milestones are synced.
        transaction = Transaction("positions" if has_only_positions else "events", now, events, typed, source, label)
        result = self._commit(transaction, durable=not has_only_positions)
        return replace(result, ignored=(*validator.repeats, *result.ignored)) if validator.repeats else result

    def _commit(self, transaction: Transaction, durable: bool = True) -> UpdateResult:
        self._require_open()
        state, journal = self._state, self._journal
        if journal is None:
            result = apply_transaction(state, transaction)
        else:
            if journal.is_snapshot_due:
                journal.write_snapshot(state)
            journal.append_transaction(state.revision + 1, transaction, durable)
            result = apply_transaction(state, transaction, journal.audit_entries)
            if not durable and result.key is not None:
                # An empty durable transaction syncs the positions that the milestone was detected from.
                with suppress(JournalError):
                    self._commit(Transaction("positions", transaction.now))
        if self._listeners:
            has_milestone = transaction.kind == "positions" and result.key is not None
            self._notify_listeners(CommitNotice(state.revision, "events" if has_milestone else transaction.kind))
        return result

    def _notify_listeners(self, notice: CommitNotice) -> None:
        for listener in self._listeners:
            listener(notice)

    def _require_open(self) -> None:
        if self._closed:
            raise HoldshortError("this tower is closed", ErrorCode.TOWER_CLOSED)


def _validate_model(model: object) -> None:
    if not isinstance(model, Model):
        raise InputError("a Tower needs a model, as holdshort.load returns it")


def _validate_source(source: object) -> str:
    return validate_text("source", source) or ""
