"""The expected times at which a departure changes controller."""

from datetime import datetime, timedelta

from holdshort.airport.route import Route
from holdshort.forecast.results import Forecast


def compute_handover_times(route: Route, forecast: Forecast) -> tuple[datetime | None, ...]:
    """Return the expected time of each handover, assuming that any queue is at the holding point.

    Under an open-ended stop, only a flight that has left its stand has times, and only up to the holding point.
    """
    hold_s, parts = route.get_time_at(route.holding_distance_m), forecast.parts
    lined_up_s = route.get_time_at(route.distance_m)
    at_hold_s, entry_s = parts.pushback_s + parts.taxi_s, forecast.taxi_out_s - parts.runway_s

    def compute_time(time_s: float) -> datetime | None:
        if forecast.is_stopped and (forecast.aobt is None or time_s > hold_s):
            return None
        if time_s <= hold_s:
            offset_s = at_hold_s * time_s / hold_s if time_s else 0.0
        else:
            offset_s = entry_s + parts.runway_s / 2 * (time_s - hold_s) / (lined_up_s - hold_s)
        return forecast.off_block + timedelta(seconds=round(offset_s))

    return tuple(map(compute_time, map(route.get_time_at, route.handover_distances_m)))
