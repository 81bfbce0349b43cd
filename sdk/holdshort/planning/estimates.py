"""The planner's input from the forecaster."""

from collections.abc import Mapping

from msgspec import Struct


class TaxiEstimate(Struct, frozen=True, gc=False):
    """Taxi-out and occupancy estimates for one flight and runway."""

    unimpeded_s: float
    occupancy_s: float
    margin_s: float
    """Excess of the 90th-percentile taxi-out time over `unimpeded_s`."""
    intersection: bool = False
    deicing_s: float = 0.0
    """The part of `unimpeded_s` that is spent on a de-icing pad."""
    route_blocked: bool = False
    """Whether taxiway closures block every route."""
    takeoff_forecast: tuple[float, float, float] | None = None
    """The low, median and high take-off time, if the flight is taxiing or lined up."""
    is_tracked: bool = False
    """Whether `takeoff_forecast` is from the aircraft's position."""


EstimateTable = Mapping[tuple[str, str], TaxiEstimate]
"""Estimates by flight key and runway (empty if unknown)."""
