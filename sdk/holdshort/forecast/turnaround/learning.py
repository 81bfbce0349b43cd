"""What the turnaround forecasts have learned, as journals store it, and the accuracy of the recorded forecasts."""

from collections.abc import Mapping
from statistics import fmean

from msgspec import Struct

from holdshort.forecast.intervals import PredictionInterval
from holdshort.forecast.turnaround.parameters import TargetState
from holdshort.forecast.turnaround.results import ArrivalAccuracy, ArrivalOutcome
from holdshort.forecast.turnaround.targets import TargetPrediction
from holdshort.timestamps import to_datetime

UPDATE_PERIOD_S = 600.0
_ACCURACY_WINDOW_S = 86400.0


class ArrivalRecord(Struct, frozen=True, array_like=True, gc=False):
    """An arrival's forecast at landing. The actual times are set when the flight is removed."""

    callsign: str
    aldt: float
    taxi_in: PredictionInterval
    occupancy_forecast_s: float
    taxi_in_s: float | None = None
    occupancy_s: float | None = None


class TurnaroundSnapshot(Struct, frozen=True):
    states: dict[str, TargetState]
    period: float
    pending: list[tuple[str, str, TargetPrediction]]
    """The target name, flight key and prediction of each forecast that has no outcome yet."""
    records: dict[str, ArrivalRecord]


def score_records(records: Mapping[str, ArrivalRecord], now: float) -> ArrivalAccuracy:
    """Score those of `records` whose flights parked in the 24 hours up to `now`."""
    outcomes = [
        _build_outcome(key, record, record.taxi_in_s)
        for key, record in records.items()
        if record.taxi_in_s is not None and 0 <= now - record.aldt - record.taxi_in_s < _ACCURACY_WINDOW_S
    ]
    if not outcomes:
        return ArrivalAccuracy()
    outcomes.sort(key=lambda outcome: (outcome.aibt, outcome.key))
    errors_s = [outcome.forecast_s - outcome.taxi_in_s for outcome in outcomes]
    occupancy_errors_s = [abs(row.occupancy_s - row.occupancy_forecast_s) for row in outcomes if row.occupancy_s]
    return ArrivalAccuracy(
        tuple(outcomes),
        fmean(list(map(abs, errors_s))),
        fmean(errors_s),
        fmean([outcome.forecast_low_s <= outcome.taxi_in_s <= outcome.forecast_high_s for outcome in outcomes]),
        fmean(occupancy_errors_s) if occupancy_errors_s else None,
    )


def _build_outcome(key: str, record: ArrivalRecord, taxi_in_s: float) -> ArrivalOutcome:
    return ArrivalOutcome(
        key,
        record.callsign,
        to_datetime(record.aldt + taxi_in_s),
        taxi_in_s,
        record.taxi_in.median_s,
        record.taxi_in.low_s,
        record.taxi_in.high_s,
        record.occupancy_s,
        record.occupancy_forecast_s,
    )
