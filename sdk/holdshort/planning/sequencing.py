"""The order in which departures are assigned take-off times."""

from collections import defaultdict
from collections.abc import Callable
from operator import itemgetter

from holdshort.planning.scheduler_kernel import DepartureCandidate

_MIN_FORECAST_LEAD_S = 55
"""A taxiing flight overtakes another only if it is forecast earlier by more than this."""
_MIN_QUEUE_WAIT_S, _MIN_QUEUED_LEAD_S = 300, 240
"""A flight that has waited this long is in the queue, where overtaking is rare, so it needs the larger lead."""


def sequence_departures(departures: list[DepartureCandidate], now: int) -> list[DepartureCandidate]:
    """Return the previous plan's order, with each new flight inserted after those ready before it."""
    ranked = [flight for flight in departures if flight.retains_position]
    for flight in ranked:
        flight.sequence_rank = max(flight.issued_time, flight.get_earliest_time())
    new_flights = [flight for flight in departures if not flight.retains_position]
    started = [flight for flight in new_flights if flight.started]

    # A flight that started out of sequence is ranked by its arrival time at the runway.
    _rank_new_flights(started, ranked, _get_runway_arrival_time)
    _rank_new_flights(
        [f for f in new_flights if not f.started],
        ranked + started,
        lambda f: 0 if f.started else f.get_unimpeded_time(),
    )
    for flight in new_flights:
        if flight.can_keep_time:
            flight.sequence_rank = min(flight.sequence_rank, flight.issued_time)

    sequence = sorted(departures, key=DepartureCandidate.get_sequence_sort_key)
    _apply_forecast_order(sequence, now)
    by_key = {flight.key: flight for flight in sequence}
    for flight in new_flights:
        if flight.order and (anchor := by_key.get(flight.order.ahead_of or flight.order.behind or "")):
            sequence.remove(flight)
            sequence.insert(sequence.index(anchor) + bool(flight.order.behind), flight)
    return sequence


def _apply_forecast_order(sequence: list[DepartureCandidate], now: int) -> None:
    """Permute the taxiing flights into their forecast order, and set their `predecessors`."""
    queue: list[tuple[float, DepartureCandidate]] = []
    positions = []
    for position, flight in enumerate(sequence):
        if flight.started and (forecast := flight.options[0].taxi.takeoff_forecast) and not flight.order:
            is_in_queue = now > flight.get_unimpeded_time() + _MIN_QUEUE_WAIT_S
            max_time = forecast[1] + (_MIN_QUEUED_LEAD_S if is_in_queue else _MIN_FORECAST_LEAD_S)
            index = next((index for index, (time, _) in enumerate(queue) if time > max_time), len(queue))
            queue.insert(index, (forecast[1], flight))
            positions.append(position)
    last_flights: dict[str, DepartureCandidate] = {}
    for position, (_, flight) in zip(positions, queue, strict=True):
        sequence[position], flight.predecessors = flight, tuple(last_flights.values())
        last_flights[flight.options[0].runway] = flight


def _rank_new_flights(
    new_flights: list[DepartureCandidate],
    ranked: list[DepartureCandidate],
    get_priority: Callable[[DepartureCandidate], int],
) -> None:
    """Rank each of `new_flights` directly after the last of `ranked` on its runway with earlier priority."""
    if not new_flights:
        return
    # On ties, a flight from the previous plan gets the position that an initial plan would assign.
    entries = [(get_priority(f), not f.issued_targets, f.flight.callsign, True, f) for f in new_flights]
    max_priority = max([entry[0] for entry in entries])
    entries[:0] = [(p, False, f.flight.callsign, False, f) for f in ranked if (p := get_priority(f)) <= max_priority]
    last_ranks: defaultdict[str, float] = defaultdict(float)
    for _, _, _, is_new, flight in sorted(entries, key=itemgetter(0, 1, 2)):
        runway = flight.options[-1].runway
        if is_new:
            flight.sequence_rank = max(flight.get_earliest_time() - 0.25, last_ranks[runway] + 0.25)
        elif flight.sequence_rank > last_ranks[runway]:
            last_ranks[runway] = flight.sequence_rank


def _get_runway_arrival_time(flight: DepartureCandidate) -> int:
    tsat = flight.issued_targets.tsat if flight.issued_targets else None
    arrival_time: int = (flight.aobt or tsat or flight.earliest_tsat) + flight.options[0].unimpeded_s
    return arrival_time
