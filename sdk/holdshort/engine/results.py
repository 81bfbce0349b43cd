"""Query result types: the board, aircraft positions and what-if comparisons."""

from datetime import datetime
from enum import StrEnum

from msgspec import Struct

from holdshort.engine.transactions import StoredEvent, TransactionKind
from holdshort.flights.active_controls import ActiveControls
from holdshort.flights.events import Flight, Weather
from holdshort.flights.record import IgnoreReason
from holdshort.forecast.results import Forecast
from holdshort.forecast.turnaround.results import ArrivalForecast, StandConflict
from holdshort.planning.results import Plan, PlannedDeparture


class Stage(StrEnum):
    """A departure's progress. `Tower.mark` accepts any of these values."""

    SCHEDULED = "scheduled"
    NOT_READY = "not ready"
    CLEARED = "cleared"
    READY = "ready"
    START_UP_APPROVED = "start-up approved"
    PUSHBACK_APPROVED = "pushback approved"
    TAXIING = "taxiing"
    LINED_UP = "lined up"
    AIRBORNE = "airborne"
    CANCELLED = "cancelled"


class BoardRow(Struct, frozen=True, gc=False):
    """One departure's data, stage, forecast and planned times."""

    key: str
    """Unique identifier, accepted as a `flight_id`, in controls and in queries."""
    flight: Flight
    stage: Stage
    wake: str | None
    """The flight's `wake`, or else the aircraft type's category."""
    forecast: Forecast | None
    """It starts no earlier than the TSAT. None if airborne, cancelled or not due within three hours."""
    planned: PlannedDeparture | None
    """None if the flight is not in the plan: departed, cancelled, or not due within three hours."""
    typed: frozenset[str]
    """The manually entered fields of `flight`, which no feed or import overwrites."""
    dropped: bool = False
    """Whether a newer list from the flight's source no longer has it."""


class ArrivalStage(StrEnum):
    """An arrival's progress."""

    EXPECTED = "expected"
    LANDED = "landed"
    IN_BLOCK = "in-block"


class ArrivalRow(Struct, frozen=True, gc=False):
    """One arrival on the board."""

    key: str
    flight: Flight
    stage: ArrivalStage
    forecast: ArrivalForecast | None
    """None once it is in-block."""
    stand_conflict: StandConflict | None
    """Set as an alert if its stand is forecast to be occupied."""
    departure_key: str | None
    """The aircraft's next departure, if it is known."""
    departure_callsign: str | None


class Board(Struct, frozen=True):
    """The plan and each departure's state at `time`."""

    time: datetime
    rows: tuple[BoardRow, ...]
    """Ordered: recently airborne, planned (in plan order), due later, cancelled."""
    plan: Plan
    controls: ActiveControls
    weather: Weather | None
    weather_time: datetime | None
    landings: tuple[Flight, ...]
    """The arrivals of the last hour."""
    undo: str | None
    """Label of the change that `Tower.undo` would revert."""
    left_out_rows: tuple[BoardRow, ...] = ()
    """The flights of `plan.left_out` that were due in the last six hours, for a controller to correct."""
    revision: int = 0
    """The number of the last transaction that the board reflects."""
    arrivals: tuple[ArrivalRow, ...] = ()
    """By landing time: in-block in the last five minutes, taxiing in, and expected within three hours."""


class AircraftPosition(Struct, frozen=True):
    """An aircraft's position, with `x` and `y` in metres in the airport's projection."""

    key: str | None
    """None if the aircraft matches no taxiing flight."""
    callsign: str
    x: float
    y: float
    latitude: float
    longitude: float
    heading_deg: float | None
    live: bool
    """True for a surveillance position, false for one estimated from the route."""
    arrival: bool = False
    off_route: bool = False
    """Whether the estimate is rough, because the layout has no route between the flight's stand and runway."""


class FlightDifference(Struct, frozen=True):
    """A flight's live and what-if rows. A row is None if the flight is absent from that board."""

    key: str
    callsign: str
    live: BoardRow | None
    changed: BoardRow | None
    tsat_s: float | None
    """The what-if value minus the live value, as in the following fields."""
    ttot_s: float | None
    taxi_out_s: float | None
    occupancy_s: float | None


class WhatIfResult(Struct, frozen=True):
    """The live board, the board after hypothetical events, and their differences."""

    live: Board
    changed: Board
    differences: tuple[FlightDifference, ...]
    """Every flight that has not departed on either board, in what-if order."""


class IgnoredField(Struct, frozen=True):
    """A field of an event that was not applied, and the reason."""

    event_index: int
    key: str | None
    """The flight's key, or None for weather, a control or a repeat."""
    field: str
    reason: IgnoreReason


class UpdateResult(Struct, frozen=True):
    """The outcome of applying an event, a batch or a flight list."""

    revision: int
    """The transaction's number, or the current one if every event was a repeat."""
    key: str | None = None
    """The key of the last flight that an event referred to."""
    ignored: tuple[IgnoredField, ...] = ()
    event_count: int = 0
    dropped: tuple[str, ...] = ()
    """The keys of the flights that a list no longer has."""


class CommitNotice(Struct, frozen=True):
    """What a listener receives. The kind is `positions` only if no flight changed."""

    revision: int
    kind: TransactionKind


class IssuedTimes(Struct, frozen=True):
    """The TSAT and TTOT that a plan issued to one departure."""

    key: str
    callsign: str
    tsat: datetime | None
    ttot: datetime | None


class AuditEntry(Struct, frozen=True):
    """One transaction in the audit log."""

    revision: int
    time: datetime
    source: str
    kind: TransactionKind
    typed: bool = False
    label: str | None = None
    """The change's undo label. For an undo, that of the change that it reverted."""
    events: tuple[StoredEvent, ...] = ()
    """For positions, the flight updates that were detected from them."""
    targets: tuple[IssuedTimes, ...] = ()
    """The TSATs and TTOTs that a plan changed."""
