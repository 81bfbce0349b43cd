"""Forecast result types."""

from copy import replace
from datetime import datetime, timedelta
from functools import lru_cache
from typing import Any, Literal, NamedTuple

from msgspec import Struct

from holdshort.forecast.features.priors import NOMINAL_PUSHBACK_S
from holdshort.forecast.turnaround.results import ArrivalAccuracy, OffBlockForecast

ACTUAL_TAKEOFF = "actual take-off"
FORECAST_OUTPUT_COLUMNS = (
    "callsign", "aobt", "stand", "runway", "taxi_out_s", "taxi_out_low_s", "taxi_out_high_s", "takeoff",
    "occupancy_s", "occupancy_low_s", "occupancy_high_s", "occupancy_at_entry_s", "distance_m", "handovers",
    "estimated_taxi_s", "basis",
)  # fmt: skip

_MIN_PUSHBACK_S, _MAX_MIN_PUSHBACK_FRACTION = 90.0, 0.25
"""The least time for pushback and engine start, and its limit as a fraction of the time before the runway."""


def compute_max_taxi_s(taxi_out_s: float, occupancy_s: float) -> float:
    """Return the longest taxi time that leaves a part of `taxi_out_s` for the pushback and the runway."""
    ground_s = taxi_out_s - min(occupancy_s, taxi_out_s / 2)
    return ground_s - min(_MIN_PUSHBACK_S, _MAX_MIN_PUSHBACK_FRACTION * ground_s)


class TaxiOutComponents(NamedTuple):
    """The four components that sum to a taxi-out time."""

    pushback_s: float
    """Pushback, engine start, de-icing and any other time that is not spent moving, queueing or on the runway."""
    taxi_s: float
    """The route's `estimated_taxi_s`, or less if the flight is forecast to be faster than that."""
    queue_s: float
    runway_s: float


class Provenance(Struct, frozen=True, gc=False):
    """The models and inputs that produced a forecast."""

    taxi_out: str
    """`trained model`, `physics and recent take-offs`, or `actual take-off` once airborne."""
    occupancy: str
    """`trained network`, `tuned physics` or `physics`."""
    estimated_distance: bool = False
    """Whether the layout has no route, so that the taxi distance is an estimate."""
    unknown: tuple[str, ...] = ()
    """The inputs that were missing."""
    aircraft_ahead: int | None = None
    """The queue ahead of the aircraft's live position, or None without a position."""
    position_runway: str | None = None
    """The runway that `aircraft_ahead` refers to."""
    departure_stop: Literal["delayed", "open_ended"] | None = None
    typed: tuple[str, ...] = ()
    """The fields that a person entered."""
    slot: str | None = None
    """`CTOT` or `EDCT`, if that slot bounds the take-off."""
    follows_plan: bool = False
    """Whether the take-off is at its TTOT, because of a constraint that the models do not represent."""

    def format_phrases(self, *, include_unknown: bool) -> list[str]:
        """Return one phrase for each model and input used and, if `include_unknown`, for the missing inputs."""
        if self.taxi_out == ACTUAL_TAKEOFF:
            phrases = [ACTUAL_TAKEOFF]
        else:
            phrases = [f"taxi-out: {self.taxi_out}", f"occupancy: {self.occupancy}"]
            if self.estimated_distance:
                phrases.append("no route: estimated distance")
            if include_unknown and self.unknown:
                phrases.append(f"unknown: {', '.join(self.unknown)}")
        if self.aircraft_ahead is not None:
            phrases.append(f"live position, {self.aircraft_ahead} ahead for runway {self.position_runway}")
        if self.slot:
            phrases.append(f"allows for the {self.slot}")
        if self.follows_plan:
            phrases.append("follows the plan")
        if self.departure_stop == "delayed":
            phrases.append("allows for the departure stop")
        if self.typed:
            phrases.append(f"typed in: {', '.join(self.typed)}")
        return phrases


@lru_cache(256)
def _format_basis(provenance: Provenance) -> str:
    return "; ".join(provenance.format_phrases(include_unknown=True))


class Forecast(Struct, frozen=True, gc=False):
    """One departure's forecast. Low and high are the 10th and 90th percentiles."""

    callsign: str
    aobt: datetime | None
    stand: str | None
    runway: str | None
    off_block: datetime
    """The start of `taxi_out_s`: `aobt`, or else the forecast off-block time."""
    taxi_out_s: float
    taxi_out_low_s: float
    taxi_out_high_s: float
    unimpeded_s: float
    occupancy_s: float
    occupancy_low_s: float
    occupancy_high_s: float
    occupancy_at_entry_s: float | None
    distance_m: float | None
    handovers: int | None
    estimated_taxi_s: float | None
    """The route's taxi time. It is less only if the flight is forecast to be faster than that."""
    provenance: Provenance
    queue_free_s: float | None = None
    """The taxi-out time without the wait for traffic, a slot or a restriction. None means `unimpeded_s`."""
    off_block_forecast: OffBlockForecast | None = None
    """Set while the flight is at its stand."""
    takeoff_low_s: float | None = None
    takeoff_high_s: float | None = None
    """The take-off interval from `off_block`, including the uncertainty of that. None means the taxi-out interval."""

    @property
    def basis(self) -> str:
        """`provenance` as text."""
        return _format_basis(self.provenance)

    @property
    def unknown(self) -> tuple[str, ...]:
        """The inputs that were missing."""
        return self.provenance.unknown

    @property
    def is_stopped(self) -> bool:
        """Whether an open-ended stop holds the flight. The taxi-out times then ignore that stop."""
        return self.provenance.departure_stop == "open_ended"

    @property
    def takeoff(self) -> datetime | None:
        """None, like `takeoff_low` and `takeoff_high`, if `is_stopped`."""
        return self._compute_offset_time(self.taxi_out_s)

    @property
    def takeoff_low(self) -> datetime | None:
        """The 10th percentile of the take-off time."""
        return self._compute_offset_time(self.taxi_out_low_s if self.takeoff_low_s is None else self.takeoff_low_s)

    @property
    def takeoff_high(self) -> datetime | None:
        """The 90th percentile of the take-off time."""
        return self._compute_offset_time(self.taxi_out_high_s if self.takeoff_high_s is None else self.takeoff_high_s)

    @property
    def parts(self) -> TaxiOutComponents:
        """`taxi_out_s` divided into pushback, taxi, queue and runway times."""
        runway_s = min(self.occupancy_s, self.taxi_out_s / 2)
        ground_s = self.taxi_out_s - runway_s
        queue_free_s = min((self.queue_free_s or self.unimpeded_s) - runway_s, ground_s)
        taxi_s = self.estimated_taxi_s or max(queue_free_s - NOMINAL_PUSHBACK_S, queue_free_s / 2, 0.0)
        if self.aobt is None and self.provenance.aircraft_ahead is not None:
            # The aircraft was first observed while taxiing, and `taxi_out_s` starts at the time of the forecast.
            taxi_s = min(taxi_s, ground_s)
            return TaxiOutComponents(0.0, taxi_s, ground_s - taxi_s, runway_s)
        max_taxi_s = compute_max_taxi_s(self.taxi_out_s, self.occupancy_s)
        taxi_s = min(taxi_s, max_taxi_s)
        pushback_s = max(queue_free_s - taxi_s, ground_s - max_taxi_s)
        return TaxiOutComponents(pushback_s, taxi_s, max(ground_s - pushback_s - taxi_s, 0.0), runway_s)

    def replace_provenance(self, **changes: Any) -> Forecast:
        """Return a copy with `changes` applied to `provenance`."""
        return replace(self, provenance=replace(self.provenance, **changes))

    def to_row(self) -> tuple[object, ...]:
        """Return the values of `FORECAST_OUTPUT_COLUMNS`, with the rounding that all outputs use."""
        taxi_out_s = round(self.taxi_out_s, 1), round(self.taxi_out_low_s, 1), round(self.taxi_out_high_s, 1)
        return (
            self.callsign, self.aobt, self.stand, self.runway,
            *((None,) * 3 if self.is_stopped else taxi_out_s),
            self.takeoff,
            round(self.occupancy_s, 1), round(self.occupancy_low_s, 1), round(self.occupancy_high_s, 1),
            self.occupancy_at_entry_s and round(self.occupancy_at_entry_s, 1),
            self.distance_m and round(self.distance_m, 1),
            self.handovers,
            self.estimated_taxi_s and round(self.estimated_taxi_s, 1),
            self.basis,
        )  # fmt: skip

    def _compute_offset_time(self, seconds: float) -> datetime | None:
        return None if self.is_stopped else self.off_block + timedelta(seconds=round(seconds))


class UnimpededEstimate(NamedTuple):
    """Planner input: a departure's times with no other traffic."""

    unimpeded_s: float
    """Off-block to take-off with no queue, de-icing included."""
    occupancy_s: float
    margin_s: float
    """The 90th percentile of the taxi-out time in excess of `unimpeded_s`."""
    entry_distance_m: float | None
    """From the runway's start to the route's entry, or None without a route."""
    deicing_s: float
    """The part of `unimpeded_s` that is de-icing."""


class ForecastOutcome(Struct, frozen=True):
    """A completed departure's actual times and its forecast at off-block."""

    key: str
    callsign: str
    atot: datetime
    taxi_out_s: float
    forecast_s: float
    forecast_low_s: float
    forecast_high_s: float
    occupancy_s: float | None
    occupancy_forecast_s: float | None
    unusual_taxi_out: bool
    unusual_occupancy: bool


class Accuracy(Struct, frozen=True):
    """Error metrics of the forecasts of the last 24 hours."""

    outcomes: tuple[ForecastOutcome, ...]
    mae_s: float | None
    bias_s: float | None
    coverage: float | None
    occupancy_mae_s: float | None
    drift: str | None
    """Warning text, set when recent errors exceed the model's expected error scale."""
    arrivals: ArrivalAccuracy = ArrivalAccuracy()
