"""The engine state. It has no clock: each transaction and each query brings its own time."""

import math
from collections.abc import Mapping
from copy import copy
from typing import TYPE_CHECKING, Any, Self

from msgspec import Struct
from msgspec.structs import replace

from holdshort.engine.archive import DEFAULT_ARCHIVE_DAYS, Archive, ArchiveContents, add_chunk
from holdshort.engine.planning_adapter import get_runway_assignment, has_runway_changes
from holdshort.engine.repeats import EventDigests
from holdshort.engine.turnaround_state import TurnaroundContext, TurnaroundState
from holdshort.engine.undo import UndoEntry
from holdshort.flights.active_controls import ActiveControls
from holdshort.flights.events import Flight, Weather
from holdshort.flights.matching import get_first_actual_time, get_reference_time
from holdshort.flights.record import FlightRecord, mask_future_times, resolve_late_values
from holdshort.flights.store import FlightStore
from holdshort.flights.validation import MAX_CLOCK_SKEW_S
from holdshort.forecast.features.weather import MAX_WEATHER_AGE_S
from holdshort.forecast.forecaster import Forecaster
from holdshort.forecast.model import Model
from holdshort.forecast.snapshot import ForecasterSnapshot
from holdshort.forecast.turnaround.learning import TurnaroundSnapshot
from holdshort.planning.results import PreviousPlan

if TYPE_CHECKING:
    from holdshort.engine.aircraft_tracker import AircraftTracker
    from holdshort.engine.surveillance import Surveillance

_EVICTION_SAMPLE_COUNT = 256
_CONFIRMATION_ROUND_COUNT = 12
"""A control or an unfinished flight is evicted only after this many successive samples put its expiry in the past."""
# Eviction only bounds memory. Below these sizes nothing is evicted, whatever the timestamps say.
_MIN_RETAINED_FLIGHTS = 1000
_MIN_RETAINED_CONTROLS = 200
_MIN_RETAINED_OBSERVATIONS = 100
_MAX_CONTROL_TIMESTAMPS = 5000
_ROUTE_STEP_M = 10
_MAX_MASKED_LEAD_S = 86400.0
"""No view shows a flight that is due later, so it needs no masking."""


class StateSnapshot(Struct, frozen=True):
    """`EngineState` without its archive, which changes too rarely to be written each time."""

    revision: int = 0
    last_time: float = 0.0
    last_kind: str = ""
    records: dict[str, FlightRecord] = {}
    sequence_number: int = 0
    reassigned_flights: dict[str, Flight] = {}
    controls: list[dict[str, Any]] = []
    control_timestamps: dict[str, float] = {}
    plan: PreviousPlan = PreviousPlan()
    weather: dict[float, Weather] = {}
    undo_stack: list[UndoEntry] = []
    digests: EventDigests = {}
    eviction_samples: list[float] = []
    forecaster: ForecasterSnapshot = ForecasterSnapshot()
    surveillance: bytes | None = None
    turnaround: TurnaroundSnapshot | None = None
    eviction_horizons: tuple[float, ...] = ()

    def replace_learning(self, source: StateSnapshot | None) -> StateSnapshot:
        """Return a copy with what `source` has learned, or with nothing learned if it is None."""
        source = source or StateSnapshot()
        forecaster = replace(self.forecaster, learning=source.forecaster.learning)
        return replace(self, forecaster=forecaster, turnaround=source.turnaround)


class EngineState:
    """Deterministic state: equal transactions always give equal results, as journal recovery requires."""

    def __init__(
        self, model: Model, snapshot: StateSnapshot, archive: Archive, archive_days: int = DEFAULT_ARCHIVE_DAYS
    ) -> None:
        self.model, self.archive, self.archive_days = model, archive, archive_days
        self.revision = snapshot.revision
        self.last_time, self.last_kind = snapshot.last_time, snapshot.last_kind
        """Those of the last transaction other than a plan."""
        self.store = FlightStore(snapshot.records, snapshot.sequence_number)
        self.reassigned_flights = dict(snapshot.reassigned_flights)
        """The flights at their stands as a runway change assigns them. The store has them as filed."""
        self.controls = ActiveControls.from_snapshot(snapshot.controls)
        self.control_timestamps = dict(snapshot.control_timestamps)
        self.previous_plan = snapshot.plan
        self.weather = dict(snapshot.weather)
        self.undo_stack = snapshot.undo_stack
        self.digests = {hour: set(digests) for hour, digests in snapshot.digests.items()}
        self.eviction_samples = list(snapshot.eviction_samples)
        """The time of each flight, control and observation that was added since the last eviction."""
        self._eviction_horizons = snapshot.eviction_horizons
        self.forecaster = Forecaster.from_snapshot(model, snapshot.forecaster, self.get_flights())
        self.turnaround = TurnaroundState.from_snapshot(model, snapshot.turnaround, self.get_flights())
        self.surveillance = _restore_surveillance(model, snapshot.surveillance)
        self._has_runway_change = has_runway_changes(self.controls)

    def to_snapshot(self) -> StateSnapshot:
        """Return a snapshot that shares containers with this state, for immediate encoding or restoring."""
        return StateSnapshot(
            self.revision,
            self.last_time,
            self.last_kind,
            self.store.records,
            self.store.sequence_number,
            self.reassigned_flights,
            self.controls.to_snapshot(),
            self.control_timestamps,
            self.previous_plan,
            self.weather,
            self.undo_stack,
            self.digests,
            self.eviction_samples,
            self.forecaster.to_snapshot(),
            self.surveillance.to_snapshot() if self.surveillance else None,
            self.turnaround.to_snapshot(),
            self._eviction_horizons,
        )

    def copy(self) -> Self:
        state = copy(self)
        for name in ("store", "forecaster", "reassigned_flights", "control_timestamps", "weather", "eviction_samples"):
            setattr(state, name, getattr(self, name).copy())
        state.turnaround = self.turnaround.copy()
        state.digests = {hour: digests.copy() for hour, digests in self.digests.items()}
        state.surveillance = self.surveillance and _restore_surveillance(self.model, self.surveillance.to_snapshot())
        return state

    def get_view(self, now: float) -> Self:
        """Return the state for a query at `now`: itself, unless a value's timestamp is still in the future."""
        controls = self.controls.get_view(now)
        if not self.has_late_values(now) and not self._find_masked_records(now):
            if controls is self.controls:
                return self
            if not self._has_runway_change:
                view = copy(self)
                view.controls = controls
                return view
        view = self.copy()
        if controls is not self.controls:
            view.set_controls(controls, now)
        view.resolve_late_values(now)
        for key, record in view._find_masked_records(now).items():
            view.put_record(key, record, now)
        return view

    def has_late_values(self, now: float) -> bool:
        return bool(self.store.late_value_horizons and self._find_resolved_records(now))

    def resolve_late_values(self, now: float) -> None:
        for key, record in self._find_resolved_records(now).items():
            self.put_record(key, record, now)

    def get_flight(self, key: str) -> Flight:
        return self.reassigned_flights.get(key) or self.store.flights[key]

    def get_flights(self) -> Mapping[str, Flight]:
        return self.store.flights | self.reassigned_flights if self.reassigned_flights else self.store.flights

    def find_weather_time(self, now: float) -> float | None:
        """Return the time of the latest observation at `now`, or else of one within the clock skew after it."""
        times = [time for time in self.weather if time <= now + MAX_CLOCK_SKEW_S]
        return max(times, key=lambda time: (now - MAX_WEATHER_AGE_S <= time <= now, time), default=None)

    def get_context(self, now: float) -> TurnaroundContext:
        return self.controls, self.previous_plan, self.forecaster.get_weather(now)

    def find_tracker(self, now: float) -> AircraftTracker | None:
        return self.surveillance.find_tracker(now) if self.surveillance else None

    def put_record(self, key: str, record: FlightRecord, now: float) -> None:
        self.store.put_record(key, record)
        self._observe_flight(key, record.flight, now)

    def remove_record(self, key: str) -> None:
        self.store.remove_record(key)
        self.reassigned_flights.pop(key, None)
        self.forecaster.remove_flight(key)
        self.turnaround.remove_flight(key)

    def set_weather(self, weather: Weather | None, time: float) -> None:
        if weather is None:
            self.weather.pop(time, None)
        else:
            self.weather[time] = weather
        self.forecaster.observe_weather(weather, time)

    def set_controls(self, controls: ActiveControls, now: float) -> None:
        previous_controls, self.controls = self.controls, controls
        if controls.closed_taxiways != previous_controls.closed_taxiways:
            self.forecaster.close_taxiways(controls.closed_taxiways, now, self._measure_taxied_distances(now))
        if has_runway_changes(controls) or self._has_runway_change:
            self._has_runway_change = has_runway_changes(controls)
            self._reassign_flights(now)

    def set_plan(self, plan: PreviousPlan, now: float) -> None:
        self.previous_plan = plan
        if self._has_runway_change:
            self._reassign_flights(now)

    def assign_runway(self, key: str, flight: Flight, now: float) -> Flight:
        """Return `flight`, which is at its stand, with the runway that the active runway changes give it."""
        if not self._has_runway_change:
            return flight
        issued_targets = self.previous_plan.flights.get(key)
        assignment = get_runway_assignment(flight, self.model.airport, self.controls, now, issued_targets)
        return replace(flight, runway=assignment.runway, sid=assignment.sid, entry=None) if assignment else flight

    def has_stale_assignments(self, now: float) -> bool:
        """Return whether a flight's runway was assigned for a time at which it differs from that at `now`."""
        return self._has_runway_change and any(
            self.assign_runway(key, flight, now) != self.get_flight(key)
            for key, flight in self.store.flights.items()
            if is_at_stand(flight)
        )

    def evict_expired(self, now: float) -> None:
        """Move old flights and weather to the archive, once enough recent additions agree on the time."""
        if len(self.eviction_samples) < _EVICTION_SAMPLE_COUNT:
            return
        # The lower quartile is not moved by a minority of timestamps that are too early or too late.
        horizon = sorted(self.eviction_samples)[len(self.eviction_samples) // 4]
        self.eviction_samples = []
        horizons = self._eviction_horizons = (*self._eviction_horizons, horizon)[-_CONFIRMATION_ROUND_COUNT:]
        confirmed_horizon = min(horizons) if len(horizons) == _CONFIRMATION_ROUND_COUNT else 0.0
        flights = []
        for key in self.store.pop_expired_keys(horizon, confirmed_horizon, _MIN_RETAINED_FLIGHTS):
            flights.append(self.get_flight(key))
            self.remove_record(key)
        weather = [(time, self.weather.pop(time)) for time in list(self.weather)[:-_MIN_RETAINED_OBSERVATIONS]]
        if flights or weather:
            self.archive = add_chunk(self.archive, ArchiveContents(flights, weather), horizon, self.archive_days)
        controls_horizon = confirmed_horizon if len(self.controls) > _MIN_RETAINED_CONTROLS else 0.0
        self.set_controls(self.controls.prune_controls(self.store.records, controls_horizon), now)
        self.control_timestamps = dict(list(self.control_timestamps.items())[-_MAX_CONTROL_TIMESTAMPS:])

    def _measure_taxied_distances(self, now: float) -> dict[str, float]:
        """Return how far each tracked departure is along its route."""
        if (tracker := self.find_tracker(now)) is None:
            return {}
        distances_m = {}
        for key, flight in self.store.moving_flights.items():
            position = tracker.get_position(flight.callsign, now) if flight.aobt else None
            if position and (route := self.forecaster.get_route(key)) and route.links:
                _, distances_m[key] = min(
                    (math.dist(route.get_point_at(distance_m), (position.x, position.y)), distance_m)
                    for distance_m in map(float, range(0, int(route.distance_m) + 1, _ROUTE_STEP_M))
                )
        return distances_m

    def _find_resolved_records(self, now: float) -> dict[str, FlightRecord]:
        records = self.store.records
        return {
            key: record
            for key, horizon in self.store.late_value_horizons.items()
            if now < horizon
            and now <= records[key].expires_at
            and (record := resolve_late_values(records[key], now)) is not records[key]
        }

    def _find_masked_records(self, now: float) -> dict[str, FlightRecord]:
        """Return the flights that are known at `now` without their actual times that are still in the future."""
        return {
            key: record
            for key in self.store.find_keys_moved_after(now + MAX_CLOCK_SKEW_S)
            if (record := mask_future_times(self.store.records[key], now)) is not self.store.records[key]
            and (time := get_reference_time(record.flight))
            and time.timestamp() <= now + _MAX_MASKED_LEAD_S
        }

    def _observe_flight(self, key: str, flight: Flight, now: float) -> None:
        if self._has_runway_change or self.reassigned_flights:
            self.reassigned_flights.pop(key, None)
            if is_at_stand(flight) and (assigned_flight := self.assign_runway(key, flight, now)) is not flight:
                flight = self.reassigned_flights[key] = assigned_flight
        self.forecaster.observe_flight(key, flight, now)
        self.turnaround.observe_flight(key, flight, now, self.get_context)

    def _reassign_flights(self, now: float) -> None:
        for key, flight in self.store.flights.items():
            if is_at_stand(flight):
                self._observe_flight(key, flight, now)


def is_at_stand(flight: Flight) -> bool:
    return get_first_actual_time(flight) is None and not flight.is_arrival


def _restore_surveillance(model: Model, snapshot: bytes | None) -> Surveillance | None:
    if snapshot is None or model.airport is None:
        return None
    # Many hosts send no positions, and need not import the detector.
    from holdshort.engine.surveillance import Surveillance

    return Surveillance.from_snapshot(model.airport, snapshot)
