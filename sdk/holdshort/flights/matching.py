"""Matching of an update to one of the movements that share its callsign.

Each scoring function scores one candidate: the lowest score is the best match, and None excludes it.
"""

from datetime import datetime

from holdshort.airport.identifiers import normalize_runway, normalize_stand
from holdshort.flights.events import Flight
from holdshort.flights.validation import MAX_CLOCK_SKEW_S

MatchScore = tuple[float, ...]

_EXACT_MATCH, _NEXT_MILESTONE_MATCH, _SCHEDULE_MATCH, _CORRECTION_MATCH, _WEAK_MATCH = range(5)
_MINUTE_S = 60.0
_HOUR_S = 3600.0
MAX_TAXI_S = 2 * _HOUR_S
_MAX_CORRECTION_S = 30 * _MINUTE_S
_MAX_EARLY_DEPARTURE_S = 4 * _HOUR_S
_SAME_DAY_WINDOW_S = 12 * _HOUR_S


def get_first_actual_time(flight: Flight) -> datetime | None:
    """Return a departure's first actual time."""
    return flight.aobt or flight.runway_entry or flight.atot


def get_target_time(flight: Flight) -> datetime | None:
    return flight.tobt or flight.sobt or flight.ctot or flight.edct


def get_reference_time(flight: Flight) -> datetime | None:
    """Return the time by which a movement is sorted: its first actual time, or else its expected time."""
    actual_time = get_first_actual_time(flight) or _get_landing_time(flight)
    return actual_time or get_target_time(flight) or flight.eldt or flight.sibt


def _get_landing_time(flight: Flight) -> datetime | None:
    return flight.aldt or flight.aibt or flight.threshold_crossing or flight.runway_exit


def is_expected(flight: Flight, now: float) -> bool:
    """Return whether `flight` is a same-day departure with data from a source other than tracking."""
    if flight.atot or flight.cancelled or flight.is_arrival:
        return False
    if target_time := get_target_time(flight):
        return abs(target_time.timestamp() - now) <= _SAME_DAY_WINDOW_S
    return get_first_actual_time(flight) is None or flight.type is not None


def score_update_match(candidate: Flight, update: Flight, now: float) -> MatchScore | None:
    if update.is_arrival:
        return _score_arrival(candidate, update, now)
    if update.direction and candidate.is_arrival:
        return None
    if get_first_actual_time(update) is None and get_target_time(update) is None:
        return _score_without_times(candidate, update, now)
    if candidate.is_arrival:
        return None
    stand_differs = _has_different_stand(candidate, update)
    for name in ("aobt", "runway_entry", "atot"):
        if getattr(update, name) is not None and getattr(update, name) == getattr(candidate, name):
            return -1, stand_differs, candidate.aobt != update.aobt, candidate.sobt != update.sobt
    if update.sobt and candidate.sobt and update.sobt != candidate.sobt:
        # A new `sobt` alone is a correction. With full details it is the callsign's next flight.
        sobt_shift_s = abs(_compute_difference_s(update.sobt, candidate.sobt))
        if stand_differs or sobt_shift_s > 6 * _HOUR_S or (update.stand and sobt_shift_s >= _HOUR_S):
            return None
    score = (
        _score_at_stand(candidate, update)
        if get_first_actual_time(candidate) is None
        else _score_after_off_block(candidate, update)
    )
    if score is None:
        return None
    sobt_differs = bool(update.sobt) and update.sobt != candidate.sobt
    return sobt_differs, score[0], stand_differs, _has_different_runway(candidate, update), score[1]


def score_query_match(candidate: Flight, now: float) -> MatchScore:
    """Score `candidate` for a callsign query: prefer the latest off-block, then the next one due."""
    first_actual_time, target_time = get_first_actual_time(candidate), get_target_time(candidate)
    if candidate.cancelled:
        return 3, 0.0
    if first_actual_time is None:
        return 1, abs(target_time.timestamp() - now) if target_time else 0.0
    if first_actual_time.timestamp() > now + MAX_CLOCK_SKEW_S:
        return 3, first_actual_time.timestamp()
    is_taxiing = candidate.atot is None and now - first_actual_time.timestamp() <= MAX_TAXI_S
    return 0 if is_taxiing or first_actual_time.timestamp() >= now else 2, -first_actual_time.timestamp()


def _score_at_stand(candidate: Flight, update: Flight) -> tuple[int, float] | None:
    update_time, target_time = get_first_actual_time(update) or get_target_time(update), get_target_time(candidate)
    delay_s = _compute_difference_s(update_time, target_time) if update_time and target_time else 0.0
    has_same_sobt = update.sobt is not None and update.sobt == candidate.sobt
    if abs(delay_s) > _SAME_DAY_WINDOW_S and not has_same_sobt:
        # Delays of a day or more occur, but their updates do not repeat the flight details.
        has_details = update.stand or update.type or update.sobt
        return None if has_details or candidate.cancelled else (_WEAK_MATCH, abs(delay_s))
    if delay_s < -_MAX_EARLY_DEPARTURE_S and get_first_actual_time(update) and not has_same_sobt:
        return None
    is_early = delay_s < -_HOUR_S and not has_same_sobt
    return _WEAK_MATCH if candidate.cancelled or is_early else _SCHEDULE_MATCH, abs(delay_s)


def _score_after_off_block(candidate: Flight, update: Flight) -> tuple[int, float] | None:
    first_actual_time, update_time = (
        get_first_actual_time(candidate),
        get_first_actual_time(update) or get_target_time(update),
    )
    if first_actual_time is None or update_time is None:
        return None
    elapsed_s = _compute_difference_s(update_time, first_actual_time)
    if get_first_actual_time(update) is None:
        if update.sobt is not None and update.sobt == candidate.sobt:
            return _CORRECTION_MATCH, 0.0
        if candidate.atot is not None and _compute_difference_s(update_time, candidate.atot) > 10 * _MINUTE_S:
            return None
        return (_CORRECTION_MATCH, abs(elapsed_s)) if abs(elapsed_s) <= MAX_TAXI_S else None
    if update.aobt and candidate.aobt:
        after_takeoff = candidate.atot is not None and update.aobt > candidate.atot
        if after_takeoff or _has_different_stand(candidate, update) or abs(elapsed_s) > MAX_TAXI_S:
            return None
        return _CORRECTION_MATCH, abs(elapsed_s)
    if update.aobt:
        return (_NEXT_MILESTONE_MATCH, abs(elapsed_s)) if -MAX_TAXI_S <= elapsed_s <= _MAX_CORRECTION_S else None
    if candidate.atot is not None:
        difference_s = abs(_compute_difference_s(update_time, candidate.atot))
        # No later flight can take off before this one's reported take-off, so an earlier time corrects it.
        is_earlier = candidate.aobt is not None and candidate.aobt < update_time < candidate.atot
        return (_CORRECTION_MATCH, difference_s) if is_earlier or difference_s <= _MAX_CORRECTION_S else None
    if not -_MAX_CORRECTION_S <= elapsed_s <= 3 * MAX_TAXI_S:
        return None
    if elapsed_s > MAX_TAXI_S:
        return _WEAK_MATCH, elapsed_s
    # Of two taxiing flights, the lined-up one departs first, otherwise the earlier off-block.
    is_lined_up = candidate.runway_entry is not None
    return _NEXT_MILESTONE_MATCH, -elapsed_s + (0.0 if is_lined_up == (update.atot is not None) else MAX_TAXI_S)


def _score_arrival(candidate: Flight, update: Flight, now: float) -> MatchScore | None:
    if not candidate.is_arrival:
        if update.direction or _get_landing_time(update) is None:
            return None
        first_actual_time = get_first_actual_time(candidate)
        if first_actual_time is None:
            is_departure = get_target_time(candidate) or candidate.returned_to_stand or _is_outbound(candidate)
            return None if is_departure or candidate.direction else (_WEAK_MATCH, 0.0)
        is_returning = update.aldt is None and update.aibt and candidate.atot is None
        if (
            is_returning
            and update.aibt
            and 0 <= _compute_difference_s(update.aibt, first_actual_time) <= 3 * MAX_TAXI_S
        ):
            return _SCHEDULE_MATCH, 0.0
        return None
    landing_time, update_landing_time = _get_landing_time(candidate), _get_landing_time(update)
    if landing_time is None or update_landing_time is None:
        candidate_time, update_time = get_reference_time(candidate), get_reference_time(update)
        if candidate.sibt and candidate.sibt == update.sibt:
            return _EXACT_MATCH, 0.0
        if candidate_time is None or update_time is None:
            is_recent = landing_time is None or now - landing_time.timestamp() <= _MAX_CORRECTION_S
            time_offset_s = abs(candidate_time.timestamp() - now) if candidate_time else 0.0
            return (_SCHEDULE_MATCH, time_offset_s) if is_recent else None
        delay_s = _compute_difference_s(update_time, candidate_time)
        max_delay_s = _MAX_CORRECTION_S if landing_time else _SAME_DAY_WINDOW_S / 2
        return (_SCHEDULE_MATCH, abs(delay_s)) if -_SAME_DAY_WINDOW_S / 2 <= delay_s <= max_delay_s else None
    score: MatchScore | None = None
    for name in ("aibt", "aldt"):
        candidate_time, update_time = getattr(candidate, name), getattr(update, name)
        if candidate_time and update_time:
            difference_s = abs(_compute_difference_s(candidate_time, update_time))
            if difference_s == 0:
                return _EXACT_MATCH, _has_different_stand(candidate, update)
            if difference_s > _MAX_CORRECTION_S:
                return None
            score = _CORRECTION_MATCH, difference_s
    if score is not None:
        return score
    aldt, aibt = (update_landing_time, landing_time) if candidate.aibt else (landing_time, update_landing_time)
    if -_MAX_CORRECTION_S <= _compute_difference_s(aibt, aldt) <= MAX_TAXI_S:
        return _NEXT_MILESTONE_MATCH, abs(_compute_difference_s(aibt, aldt))
    return None


def _score_without_times(candidate: Flight, update: Flight, now: float) -> MatchScore | None:
    first_actual_time, target_time = get_first_actual_time(candidate), get_target_time(candidate)
    if candidate.is_arrival:
        arrival_time = candidate.aldt or candidate.aibt
        if arrival_time and {"aldt", "aibt"} & set(update.clear):
            return _EXACT_MATCH, -arrival_time.timestamp()
        if arrival_time is None:
            # Without a direction or a time, an update prefers a departure.
            return None if _is_outbound(update) and not update.cancelled else (_WEAK_MATCH, 1.0)
        is_taxiing_in = now - arrival_time.timestamp() <= (0 if candidate.aibt else 20 * _MINUTE_S)
        return (_WEAK_MATCH, 1.0) if is_taxiing_in and not _is_outbound(update) else None
    stand_differs = _has_different_stand(candidate, update)
    if first_actual_time is None:
        difference_s = abs(target_time.timestamp() - now) if target_time else 0.0
        if difference_s > _SAME_DAY_WINDOW_S or candidate.cancelled:
            has_details = (
                update.stand and update.type and target_time and target_time.timestamp() < now - _SAME_DAY_WINDOW_S
            )
            return None if has_details else (_WEAK_MATCH, 0.0, difference_s)
        return _EXACT_MATCH if update.cancelled else _SCHEDULE_MATCH, stand_differs, difference_s
    if candidate.atot is not None:
        is_recent = now - candidate.atot.timestamp() <= _MAX_CORRECTION_S
        if "atot" in update.clear:
            return _EXACT_MATCH, -candidate.atot.timestamp()
        return (_CORRECTION_MATCH, -candidate.atot.timestamp()) if is_recent or update.clear else None
    if now - first_actual_time.timestamp() > MAX_TAXI_S:
        return None if update.stand and update.type else (_WEAK_MATCH, 0.0, now - first_actual_time.timestamp())
    if first_actual_time.timestamp() > now + MAX_CLOCK_SKEW_S:
        return _WEAK_MATCH, 0.0, first_actual_time.timestamp() - now
    return _SCHEDULE_MATCH, stand_differs, -first_actual_time.timestamp()


def _is_outbound(flight: Flight) -> bool:
    return bool(flight.sid or flight.destination or flight.entry or flight.deicing or flight.cancelled)


def _has_different_stand(candidate: Flight, update: Flight) -> bool:
    return bool(candidate.stand and update.stand and normalize_stand(candidate.stand) != normalize_stand(update.stand))


def _has_different_runway(candidate: Flight, update: Flight) -> bool:
    return bool(
        candidate.runway and update.runway and normalize_runway(candidate.runway) != normalize_runway(update.runway)
    )


def _compute_difference_s(end_time: datetime, start_time: datetime) -> float:
    return (end_time - start_time).total_seconds()
