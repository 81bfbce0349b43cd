"""Response bodies. `wire_types` derives the JSON form of the results in them."""

import traceback
from typing import Any, Self, get_type_hints

from msgspec import UNSET, Struct, UnsetType, defstruct

from holdshort.airport.route import ROUTE_COLUMNS, Route, Waypoint
from holdshort.engine import AircraftPosition, AuditEntry, IgnoredField
from holdshort.errors import ErrorCode, HoldshortError, InputError, JournalError, NoRouteError, UnknownFlightError
from holdshort.flights.events import Flight, Time
from holdshort.planning.capacity import RunwayHour
from holdshort.protocol.access import Role
from holdshort.protocol.patches import Patch
from holdshort.tracking.sbs_feed import FeedStatus

PROTOCOL_VERSION = 1
"""Increases only with an incompatible change. Clients must ignore fields that they do not know."""

_ERROR_TYPES: dict[ErrorCode, type[HoldshortError]] = {
    ErrorCode.INVALID_INPUT: InputError,
    ErrorCode.LIMIT_EXCEEDED: InputError,
    ErrorCode.REQUEST_TOO_LARGE: InputError,
    ErrorCode.TIME_AHEAD: InputError,
    ErrorCode.WRONG_AIRPORT: InputError,
    ErrorCode.UNKNOWN_FLIGHT: UnknownFlightError,
    ErrorCode.NO_ROUTE: NoRouteError,
    ErrorCode.JOURNAL_IO: JournalError,
}


class ErrorResponse(Struct, frozen=True, omit_defaults=True):
    error: str
    code: ErrorCode
    event_index: int | None = None
    """The index of the rejected event in a batch."""

    @classmethod
    def from_error(cls, error: Exception) -> Self:
        if isinstance(error, HoldshortError):
            return cls(str(error), error.code, error.event_index)
        traceback.print_exception(error)
        return cls(f"internal error: {error!a:.200}", ErrorCode.INTERNAL_ERROR)

    def to_error(self) -> HoldshortError:
        error = _ERROR_TYPES.get(self.code, HoldshortError)(self.error, self.code)
        if self.event_index is not None:
            error.event_index, error.detail = self.event_index, self.error.partition(": ")[2]
        return error


class UpdateResponse(Struct, frozen=True, kw_only=True, omit_defaults=True):
    key: str | None = None
    """The key of the flight that changed."""
    revision: int
    """A board with at least this revision includes the change."""
    ignored: tuple[IgnoredField, ...] = ()
    event_count: int = 1
    dropped: tuple[str, ...] = ()
    """The keys of the flights that the source's previous list had, and this one has not."""


class UndoResponse(Struct, frozen=True):
    undone: str | None
    revision: int


class CapacityResponse(Struct, frozen=True):
    hours: tuple[RunwayHour, ...]


class AircraftResponse(Struct, frozen=True):
    aircraft: tuple[AircraftPosition, ...]


class MovementsResponse(Struct, frozen=True):
    movements: list[Flight]


class AuditResponse(Struct, frozen=True):
    entries: list[AuditEntry]


class AirportResponse(Struct, frozen=True):
    airport: dict[str, Any] | None
    """The airport file, as GeoJSON."""


class SourceStatus(Struct, frozen=True):
    """The latest outcomes of one sender of events: a client or a watched directory."""

    name: str
    last_success: Time | None = None
    last_error: str | None = None
    last_error_time: Time | None = None


class TowerStatus(Struct, frozen=True):
    """The state of a served tower and its sources, and the identity of the requesting client."""

    model: str
    simulated: bool
    notice: str | None
    """A journal recovery message."""
    feed: FeedStatus | None
    sources: tuple[SourceStatus, ...]
    protocol_version: int
    revision: int
    time: Time | None
    client: str | None
    role: Role | None
    undo: str | None
    """The label of the change that this client's undo would revert."""


class BoardChange(Struct, frozen=True):
    """The data of the stream's `change` event."""

    revision: int
    changes: Patch


_ROUTE_FIELD_TYPES = get_type_hints(Route)
RouteResponse: Any = defstruct(
    "RouteResponse",
    [
        *((name, _ROUTE_FIELD_TYPES[name]) for name in ROUTE_COLUMNS),
        ("problem", None, None),
        ("geometry", tuple[Waypoint, ...] | UnsetType, UNSET),
        ("handover_distances_m", tuple[float, ...] | UnsetType, UNSET),
        ("details", Route | UnsetType, UNSET),
    ],
    module=__name__,
)
