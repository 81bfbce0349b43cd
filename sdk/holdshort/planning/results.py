"""Result types of the departure plan."""

from datetime import datetime
from enum import StrEnum
from itertools import islice

from msgspec import Struct

from holdshort.runway.rules import SeparationRule

PLAN_COLUMNS = ("callsign", "runway", "tobt", "tsat", "ttot", "ctot", "reason")


class Alert(StrEnum):
    """Alerts for the controller, in descending order of urgency. The values are display text."""

    PIN_CONFLICT = "Pin conflict"
    CTOT_MISSED = "CTOT can't be met"
    CTOT_AT_RISK = "CTOT at risk"
    NO_ROUTE = "No open route"
    OLD_RUNWAY = "On the old runway"
    UNKNOWN_RUNWAY = "Runway unknown"
    SID_NOT_MAPPED = "SID not mapped"
    STOPPED = "Departures stopped"
    NO_TAKEOFF = "No take-off reported"
    INBOUND_LATE = "Inbound late"
    OVERDUE = "Overdue"
    NOT_READY = "Not ready"
    NO_TOBT = "No TOBT"
    NO_RUNWAY = "Runway assumed"
    UNKNOWN_TYPE = "Type unknown"

    @property
    def is_violation(self) -> bool:
        """Whether a constraint is already violated. The other alerts are warnings."""
        return self in (Alert.PIN_CONFLICT, Alert.CTOT_MISSED, Alert.NO_ROUTE)


class PlannedDeparture(Struct, frozen=True, gc=False):
    """Target times of one departure. After off-block, `tsat` is set only if it was complied with."""

    key: str
    callsign: str
    runway: str | None
    """The planned runway, which differs from the flight's assigned runway after a runway change."""
    tobt: datetime | None
    tsat: datetime | None
    ttot: datetime | None
    """None, like `tsat`, if the flight cannot be planned; `reason` gives the cause."""
    ctot: datetime | None
    """The CTOT or EDCT."""
    reason: str
    attention: tuple[Alert, ...]
    wake: str
    """Wake category in the plan's scheme: several letters if ambiguous, empty if unknown."""
    occupancy_s: int
    """Runway occupancy time, ending at `ttot`."""
    spacing_s: int
    """Minimum separation from the preceding departure on the same runway."""
    limit: SeparationRule | None
    """The rule that sets `spacing_s`."""
    stand_hold_s: int
    runway_wait_s: int
    pinned: tuple[str, ...]
    """Any of `tsat`, `ttot` and `order`."""
    sid: str | None = None
    """The planned SID, which differs from the flight's after a runway change that maps it."""


class RunwayReservation(Struct, frozen=True, gc=False):
    """An interval in which a landing or a stop makes a runway unavailable for departures."""

    runway: str | None
    """None for a stop on all runways."""
    start: datetime
    end: datetime | None
    callsign: str | None = None
    """The arrival's callsign; None for a stop."""
    eldt: datetime | None = None


class ExcludedFlight(Struct, frozen=True):
    """A departure that is so overdue that it is assumed to have departed or been cancelled."""

    key: str
    callsign: str
    reason: str


class IssuedTargets(Struct, frozen=True, array_like=True, gc=False):
    """The targets last issued to one flight, as Unix timestamps."""

    input_fingerprint: str
    """The flight's target times, de-icing and pins. A change can cause it to be resequenced."""
    assigned_runway: str
    """The assigned or assumed runway, before any runway change."""
    runway: str
    tsat: int | None
    ttot: int | None
    """Under an open-ended stop, `INFINITE_TIME` plus the flight's position in the sequence."""
    started: bool
    overdue_since: int
    """0 unless it was overdue."""
    priority: int = -1
    """The flight's `Priority`, or -1 in a plan of journal version 1."""
    position_shift: int = 0
    """How many positions the optimiser has moved the flight back; negative if forward."""
    held_until: int = 0
    """The time until which landings, flow restrictions or an occupied runway kept the flight waiting."""
    unmapped_sid: str = ""
    """The flight's SID, if it belongs to a runway that has been replaced."""
    ttot_shift_s: int = 0
    """How far the forecasts delayed `ttot`."""


class PreviousPlan(Struct, frozen=True):
    """State carried between plans. Equal state and inputs produce equal plans."""

    flights: dict[str, IssuedTargets] = {}
    controls: int = 0
    """Checksum of the controls that were active for the plan."""

    def has_other_controls(self, checksum: int) -> bool:
        """Journal version 1 computed its checksum differently, so its controls count as unchanged."""
        is_version_1 = any(issued.priority < 0 for issued in islice(self.flights.values(), 1))
        return checksum != self.controls and not is_version_1


class Plan(Struct, frozen=True):
    """The start-up and take-off times of all departures, as of `time`."""

    time: datetime
    departures: tuple[PlannedDeparture, ...]
    """Sorted by TTOT across all runways; departures without a TTOT are last."""
    blocks: tuple[RunwayReservation, ...]
    left_out: tuple[ExcludedFlight, ...]
    wake_scheme: str
    tsat_window_s: int
    memory: PreviousPlan = PreviousPlan()
    """The seed of the next plan. It is not part of the protocol."""
