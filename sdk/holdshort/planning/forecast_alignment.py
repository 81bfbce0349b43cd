"""Delays TTOTs to the start of their forecast intervals, after the TSATs are assigned.

A forecast includes the queue and the usual lateness. TSATs that were planned from it would count the queue twice,
and would hold flights for a delay that may not occur.
"""

import math
from collections.abc import Collection, Mapping

from holdshort.planning.scheduler_kernel import DepartureCandidate, ListScheduler, Priority
from holdshort.runway.transitions import INFINITE_TIME

_MAX_DELAY_IN_ORDER_S = 300
"""A flight at its stand that is delayed by at most this keeps its position among unconfirmed flights."""


def select_movable_flights(flights: Collection[DepartureCandidate]) -> list[DepartureCandidate]:
    """Return the `flights` that have a TTOT which no slot, pin or line-up fixes."""
    order_pinned = {linked for flight in flights if flight.leaders for linked in (flight, *flight.leaders)}
    return [f for f in flights if f.ttot and not (f.slot or f.pinned_ttot or f.runway_entry or f in order_pinned)]


def is_unconfirmed(flight: DepartureCandidate) -> bool:
    """Return whether `flight` is at its stand with only an SOBT, or has missed its TOBT."""
    if flight.started or flight.pinned_tsat is not None:
        return False
    return flight.priority is Priority.SCHEDULED or (
        flight.priority is Priority.CONFIRMED_TOBT and flight.overdue_s > 0
    )


def align_with_forecasts(
    flights: list[DepartureCandidate], stand_interval_starts: Mapping[str, int], scheduler: ListScheduler
) -> None:
    """Delay each of `flights` to the start of its interval, and the flights behind it as far as spacing requires."""
    ranks, first_late_ttot = {}, INFINITE_TIME
    for flight in flights:
        ttot = rank = flight.rank
        if is_taxiing := flight.started:
            forecast = flight.get_option().taxi.takeoff_forecast
            start = math.ceil(forecast[0]) if forecast else 0
        else:
            start = stand_interval_starts.get(flight.key, 0)
        if ttot < start < flight.get_option().period.end:
            if not is_taxiing:
                # A whole minute does not change with each small change of the forecast.
                start -= start % -60
                rank = max(ttot, start - _MAX_DELAY_IN_ORDER_S)
            flight.interval_start, first_late_ttot = start, min(first_late_ttot, ttot)
        ranks[flight] = flight.overdue_s > 0, not is_taxiing, flight.priority is Priority.SCHEDULED, rank
    scheduler.delay_flights(sorted([f for f in flights if f.rank >= first_late_ttot], key=ranks.__getitem__))
