"""Detection of departures whose next milestone is overdue. Waiting in a queue or through a stop does not count."""

import math
from collections.abc import Collection, Iterable

from holdshort.airport.identifiers import normalize_runway
from holdshort.flights.events import Flight
from holdshort.flights.plan_settings import HORIZON_S
from holdshort.planning.scheduler_kernel import DepartureCandidate
from holdshort.runway.constraints import RunwayConstraints
from holdshort.runway.separation import RunwayOperation

# An overdue moving flight no longer delays others. After the timeout, it is assumed to have departed.
TAXIING_GRACE_S, TAXIING_TIMEOUT_S = 1800, 5400
_LINED_UP_GRACE_S, _LINED_UP_TIMEOUT_S = 600, 1800
_MAX_HOLD_S = 1800
_QUEUE_ORDER_TOLERANCE_S = 600
"""A flight that left its stand this much later can still have reached the queue first."""


class OverdueDetector:
    def __init__(self, constraints: RunwayConstraints, airborne: Collection[Flight], now: int) -> None:
        self._constraints, self._airborne, self._now = constraints, airborne, now
        self._stale_time = now - HORIZON_S

    def get_stale_time_s(self, departure: DepartureCandidate) -> int:
        """Return how late `departure` is, if it is past the timeout whatever its taxi time; otherwise 0."""
        if (departure.runway_entry or departure.aobt or departure.earliest_tsat) >= self._stale_time:
            return 0
        grace_s, _ = self._get_grace_and_timeout_s(departure)
        late_s = self._compute_late_s(departure, 0, normalize_runway(departure.flight.runway or ""), grace_s)
        return late_s if late_s > HORIZON_S else 0

    def update_departure(self, departure: DepartureCandidate, taxiing: Iterable[RunwayOperation]) -> int:
        """Set `overdue_s` of `departure`, which is due. Return its lateness if past the timeout; otherwise 0."""
        option, (grace_s, timeout_s) = departure.options[0], self._get_grace_and_timeout_s(departure)
        late_s = self._compute_late_s(departure, option.unimpeded_s, option.runway, grace_s)
        if late_s > timeout_s:
            return late_s
        if late_s > grace_s and departure.plannable and not self._is_presumed_held(departure, late_s, taxiing):
            departure.overdue_s = late_s
        return 0

    def _get_grace_and_timeout_s(self, departure: DepartureCandidate) -> tuple[int, int]:
        if departure.runway_entry is not None:
            return _LINED_UP_GRACE_S, _LINED_UP_TIMEOUT_S
        if departure.started:
            return TAXIING_GRACE_S, TAXIING_TIMEOUT_S
        return self._constraints.settings.tsat_window_s, HORIZON_S

    def _compute_late_s(self, departure: DepartureCandidate, unimpeded_s: int, runway: str, grace_s: int) -> int:
        """Return the time since the expected off-block or, once off-block, take-off; 0 if that is unknown."""
        issued, slot, pinned_ttot = departure.issued_targets, departure.slot, departure.pinned_ttot or 0
        if departure.started:
            runway_time = departure.runway_entry or (departure.aobt or 0) + unimpeded_s
            expected, lead_s = max(runway_time, slot.start if slot else 0, pinned_ttot, departure.held_until), 0
            if departure.periods:
                expected = max(expected, departure.periods[0].start)
            if departure.runway_entry is None and self._now - expected > grace_s:
                expected = max(expected, self._get_last_queue_takeoff(departure, runway))
        else:
            lead_s = unimpeded_s
            expected = max(departure.earliest_tsat, max(slot.target if slot else 0, pinned_ttot) - lead_s)
            if issued and (issued.overdue_since or not departure.plannable):
                expected = max(expected, issued.overdue_since)
            elif issued:
                expected = max(expected, self._now if issued.tsat is None or issued.started else issued.tsat)
        if expected <= 0:
            return 0
        for stop in self._constraints.get_stops(runway):
            # A stop extends the expected time only of flights that were not overdue when it started.
            if stop.start <= min(self._now, expected + grace_s):
                expected = max(expected, stop.until - lead_s)
        return self._now - expected

    def _get_last_queue_takeoff(self, departure: DepartureCandidate, runway: str) -> int:
        """Return the last take-off time of a flight that was ahead of `departure` in the queue, or 0."""
        max_aobt = (departure.aobt or 0) + _QUEUE_ORDER_TOLERANCE_S
        return max(
            (
                math.ceil(flight.atot.timestamp())
                for flight in self._airborne
                if flight.atot and flight.aobt and flight.aobt.timestamp() <= max_aobt
                if not flight.runway or normalize_runway(flight.runway) == runway
            ),
            default=0,
        )

    def _is_presumed_held(self, departure: DepartureCandidate, late_s: int, taxiing: Iterable[RunwayOperation]) -> bool:
        """Return whether a flight with no issued targets is presumed held behind a saturated runway."""
        if departure.issued_targets or departure.started or late_s > _MAX_HOLD_S:
            return False
        option, get_minimum = departure.options[0], self._constraints.separation.get_minimum
        leaders = (other for other in taxiing if other.separation_class.runway == option.runway)
        unimpeded_s: int = option.unimpeded_s
        return sum(get_minimum(other, option.takeoff)[0] for other in leaders) >= unimpeded_s
