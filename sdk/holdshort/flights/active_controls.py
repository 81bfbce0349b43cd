"""The set of active controls."""

import math
from collections.abc import Container, Hashable, Iterable, Iterator
from datetime import datetime
from functools import cached_property
from typing import Any, Self

from msgspec.structs import replace

from holdshort.airport.wake import WakeTable, get_wake_table
from holdshort.errors import InputError
from holdshort.flights.controls import (
    FLIGHT_FIELDS,
    ConfigurationChange,
    Control,
    DepartureStop,
    ExpectedArrival,
    Ready,
    RunwayChange,
    Setting,
    TaxiwayClosure,
    TimedControl,
    WakeScheme,
    parse_control,
)
from holdshort.flights.plan_settings import HORIZON_S, MAX_SETTING_S, PlanSettings
from holdshort.timestamps import to_datetime

type _Subject = tuple[Hashable, ...]

_IMMEDIATE_KEY = "immediate"


class ActiveControls:
    """An immutable set of controls, oldest first."""

    def __init__(self, controls: Iterable[Control] = (), immediate_subjects: Container[_Subject] = ()) -> None:
        """A `DepartureStop` in `controls` with `lift` set is one that was lifted at its `until`."""
        self._by_subject: dict[_Subject, Control] = {}
        self._lifted_stops: dict[_Subject, DepartureStop] = {}
        """Retained because the flights that waited through a stop are not overdue."""
        for control in controls:
            if isinstance(control, DepartureStop) and control.lift:
                self._lifted_stops[control.subject] = control
            else:
                self._by_subject[control.subject] = control
        self._immediate_subjects = {subject for subject in self._by_subject if subject in immediate_subjects}
        """Those of the controls that were issued without a start time, which is therefore their timestamp."""

    def __iter__(self) -> Iterator[Control]:
        return iter(self._by_subject.values())

    def __len__(self) -> int:
        return len(self._by_subject)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, ActiveControls) and self._by_subject == other._by_subject

    def filter_by_type[T: Control](self, control_type: type[T]) -> list[T]:
        """Return the controls of exactly `control_type`, oldest first."""
        return list(self._by_type.get(control_type, ()))

    def apply_control(self, control: Control, now: float) -> Self:
        """Return the active controls after applying `control` at `now`."""
        return self.apply_controls([(control, now)])

    def apply_controls(self, controls: Iterable[tuple[Control, float]]) -> Self:
        """Return the active controls after applying each (control, time) in turn."""
        updated = type(self)()
        updated._by_subject, updated._lifted_stops = dict(self._by_subject), dict(self._lifted_stops)
        updated._immediate_subjects = set(self._immediate_subjects)
        for control, now in controls:
            updated._apply_in_place(control, to_datetime(now))
        return updated

    def get_view(self, now: float) -> Self:
        """Return the set for a query at `now`. An immediate control or lift applies even if its timestamp is later."""
        if now >= self._last_immediate_time:
            return self
        view, time = self.apply_controls(()), to_datetime(now)
        view._advance_start_times(self, time)
        view._lifted_stops = {
            subject: replace(stop, until=min(stop.until or time, time))
            for subject, stop in self._lifted_stops.items()
            if stop.start and stop.start < time
        }
        return view

    def build_undo_controls(self, control: Control, now: float) -> tuple[Control, ...]:
        """Return the controls that revert `apply_control(control, now)`."""
        control = self._apply_default_time(control, to_datetime(now))
        previous = tuple(self._find_replaced_controls(control, to_datetime(now)))
        return previous if previous or control.lift else (replace(control, lift=True),)

    def prune_controls(self, flights: Container[str], now: float) -> Self:
        """Return the set without expired controls and those that refer to a key not in `flights`."""
        past_changes = [
            change.at
            for change in self.filter_by_type(ConfigurationChange)
            if change.at and change.at.timestamp() < now - HORIZON_S
        ]

        def is_relevant(control: Control) -> bool:
            if any((key := getattr(control, name, None)) and key not in flights for name in FLIGHT_FIELDS):
                return False
            if isinstance(control, ExpectedArrival):
                return control.eldt is not None and control.eldt.timestamp() > now - MAX_SETTING_S
            if isinstance(control, TimedControl) and control.until is not None:
                return control.until.timestamp() > now - HORIZON_S
            if isinstance(control, ConfigurationChange) and control.at and past_changes:
                return control.at >= max(past_changes)
            return True

        controls = [*self, *self._lifted_stops.values()]
        retained = list(filter(is_relevant, controls))
        return self if len(retained) == len(controls) else type(self)(retained, self._immediate_subjects)

    @cached_property
    def types(self) -> frozenset[type[Control]]:
        """The types of the active controls."""
        return frozenset(self._by_type)

    @cached_property
    def closed_taxiways(self) -> frozenset[str]:
        """The names of the closed taxiways."""
        return frozenset(closure.taxiway for closure in self.filter_by_type(TaxiwayClosure))

    @cached_property
    def stops(self) -> list[DepartureStop]:
        """The active stops, and those that were lifted recently, which end at the time of lifting."""
        return [*self.filter_by_type(DepartureStop), *self._lifted_stops.values()]

    @cached_property
    def wake(self) -> WakeTable:
        """The wake turbulence table in use."""
        for scheme_control in self.filter_by_type(WakeScheme):
            return scheme_control.table or get_wake_table(scheme_control.scheme or "icao")
        return get_wake_table()

    @cached_property
    def settings(self) -> PlanSettings:
        """The planner's settings, with each `Setting` applied."""
        return PlanSettings(
            **{setting.name: math.ceil(setting.seconds or 0) for setting in self.filter_by_type(Setting)}
        )

    def to_snapshot(self) -> list[dict[str, Any]]:
        return [
            control.to_json() | ({_IMMEDIATE_KEY: True} if subject in self._immediate_subjects else {})
            for subject, control in (*self._by_subject.items(), *self._lifted_stops.items())
        ]

    @classmethod
    def from_snapshot(cls, snapshot: Iterable[dict[str, Any]]) -> Self:
        items = [(item.pop(_IMMEDIATE_KEY, False), parse_control(item)) for item in map(dict, snapshot)]
        return cls(
            [control for _, control in items], {control.subject for is_immediate, control in items if is_immediate}
        )

    @cached_property
    def _last_immediate_time(self) -> float:
        start_times = [_get_start_time(self._by_subject[subject]) for subject in self._immediate_subjects]
        lift_times = [stop.until for stop in self._lifted_stops.values() if stop.until]
        return max((time.timestamp() for time in (*start_times, *lift_times)), default=-math.inf)

    @cached_property
    def _by_type(self) -> dict[type[Control], list[Any]]:
        by_type: dict[type[Control], list[Any]] = {}
        for control in self:
            by_type.setdefault(type(control), []).append(control)
        return by_type

    def _apply_in_place(self, control: Control, now: datetime) -> None:
        if isinstance(control, TimedControl) and control.start is None:
            self._advance_start_times(self._find_by_scope(control), now)
        issued_control, control = control, self._apply_default_time(control, now)
        for previous in self._find_replaced_controls(control, now):
            del self._by_subject[previous.subject]
            self._immediate_subjects.discard(previous.subject)
            if control.lift and isinstance(previous, DepartureStop) and previous.start and previous.start < now:
                until = min(previous.until or now, now)
                self._lifted_stops[previous.subject] = replace(previous, until=until, lift=True)
        if not control.lift:
            self._by_subject[control.subject] = control
            self._lifted_stops.pop(control.subject, None)
            if control is not issued_control:
                self._immediate_subjects.add(control.subject)

    def _advance_start_times(self, controls: Iterable[Control], now: datetime) -> None:
        """Start each of `controls` at `now`, if it is immediate and has a later timestamp."""
        for control in controls:
            if control.subject in self._immediate_subjects and _get_start_time(control) > now:
                del self._by_subject[control.subject]
                self._immediate_subjects.remove(control.subject)
                advanced = replace(control, **{_get_start_field(control): now})
                self._by_subject[advanced.subject] = advanced
                self._immediate_subjects.add(advanced.subject)

    def _find_replaced_controls(self, control: Control, now: datetime) -> list[Control]:
        if control.lift and isinstance(control, TimedControl) and control.start is None:
            matches = self._find_by_scope(control)
            pending = [match for match in matches if match.until is None or now < match.until]
            return [*([match for match in pending if match.is_in_force(now)] or pending or matches)]
        if control.lift and isinstance(control, ConfigurationChange) and control.at is None:
            changes = [c for c in self if isinstance(c, ConfigurationChange) and control.name in (None, c.name)]
            return [*sorted(changes, key=lambda change: change.at or now)[-1:]]
        previous = self._by_subject.get(control.subject)
        if previous is None or (control.lift and previous.kind != control.kind):
            return []
        return [previous]

    def _find_by_scope(self, control: TimedControl) -> list[TimedControl]:
        scope = control.scope
        return [other for other in self if isinstance(other, TimedControl) and other.scope[: len(scope)] == scope]

    def _apply_default_time(self, control: Control, now: datetime) -> Control:
        """Default an unset time to `now`. A restriction issued while an equal one is in force replaces it."""
        if control.lift:
            return control
        if isinstance(control, Ready | RunwayChange | ConfigurationChange) and control.at is None:
            return replace(control, at=now)
        if isinstance(control, TimedControl) and control.start is None:
            if control.until is not None and control.until <= now:
                raise InputError(f"{control.kind}: until must be in the future")
            starts = (other.start for other in self._find_by_scope(control) if other.is_in_force(now))
            return replace(control, start=next(starts, now))
        return control


def _get_start_field(control: Control) -> str:
    return "start" if isinstance(control, TimedControl) else "at"


def _get_start_time(control: Control) -> datetime:
    start_time: datetime = getattr(control, _get_start_field(control))
    return start_time
