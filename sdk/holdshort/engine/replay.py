"""Replay of a history into a tower, delivering each event at the time it became available."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from copy import replace
from datetime import UTC, date, datetime, timedelta
from functools import cache
from heapq import heappop, heappush
from itertools import count
from typing import Any

from holdshort.engine.tower import Tower
from holdshort.engine.transactions import TowerEvent
from holdshort.errors import InputError
from holdshort.flights.controls import ExpectedArrival
from holdshort.flights.events import FLIGHT_TIME_FIELDS, Flight
from holdshort.flights.matching import get_reference_time
from holdshort.forecast.model import Model
from holdshort.history import History, WeatherObservations, mask_future_fields
from holdshort.storage.model_loader import DEMO_DIRECTORY
from holdshort.timestamps import validate_timestamp

_WARM_UP_DURATION = timedelta(hours=4)
"""Long enough to populate the traffic features and the accuracy statistics."""
_ARRIVAL_LEAD_TIME = timedelta(minutes=45)
_DAY = timedelta(days=1)
_HOUR = timedelta(hours=1)


class Replay:
    """An unjournalled tower, advanced to `at` (default: the middle of the history's peak hour).

    Flight plans include runways and targets, and landings are announced in advance, as the planner requires.
    With `repeats`, the history is a single day that repeats on every date.
    """

    def __init__(
        self,
        model: Model,
        flights: Sequence[Flight],
        observations: WeatherObservations = (),
        at: datetime | None = None,
        *,
        repeats: bool = False,
    ) -> None:
        self._flight_start_times = [
            (time, index) for index, flight in enumerate(flights) if (time := _get_earliest_time(flight))
        ]
        if not self._flight_start_times:
            raise InputError("there are no flights with times to replay")
        self._flights, self._observations = flights, observations
        self.tower = Tower(model)
        self.start = min(filter(None, map(get_reference_time, flights)))
        self.end = max(filter(None, (flight.atot or flight.aibt or get_reference_time(flight) for flight in flights)))
        self.now = at or find_peak_time(flights)
        validate_timestamp(self.now)
        if repeats:
            self.start, self.end = self.now, datetime.max.replace(tzinfo=UTC)
        self._source_date = find_peak_time(flights).date() if repeats else None
        self._event_queue: list[tuple[datetime, int, TowerEvent]] = []
        self._sequence_numbers = count()
        self._warm_up_start = self._queued_until = self.now - _WARM_UP_DURATION
        self.advance_to(self.now)

    @property
    def finished(self) -> bool:
        return self.now >= self.end

    def advance_to(self, until: datetime) -> int:
        """Apply the events up to `until` and return their count. The replay time never decreases."""
        validate_timestamp(until)
        applied_count = 0
        while True:
            # A flight's first event precedes its movement by several hours.
            complete_until = self._queued_until - 4 * _HOUR
            while self._event_queue and self._event_queue[0][0] <= min(until, complete_until):
                time, _, event = heappop(self._event_queue)
                # A history can contain invalid records: skip those that a live tower would reject.
                with suppress(InputError):
                    self.tower.update(event, time)
                    applied_count += 1
            if until <= complete_until or (complete_until > self.end and not self._event_queue):
                break
            self._enqueue_events(self._queued_until, self._queued_until + 12 * _HOUR)
        self.now = max(self.now, until)
        return applied_count

    def _enqueue_events(self, start: datetime, end: datetime) -> None:
        """Enqueue the events from `start` to `end`. Half-day chunks make seeking in a long history fast."""
        shifts = [timedelta()]
        if self._source_date is not None:
            shifts = [start.date() - self._source_date + days * _DAY for days in range(-2, 3)]
        for shift in shifts:
            source_start, source_end = start - shift, end - shift
            row_indexes = [index for time, index in self._flight_start_times if source_start <= time < source_end]
            if start == self._warm_up_start:
                row_indexes += [
                    i
                    for time, i in self._flight_start_times
                    if time < source_start <= (get_reference_time(self._flights[i]) or time)
                ]
            flights = [_shift_flight(self._flights[index], index, shift) for index in row_indexes]
            weather = [
                (time + shift, observation)
                for time, observation in self._observations
                if source_start <= time < source_end
            ]
            for time, event in _iter_events(flights, weather):
                heappush(self._event_queue, (max(time, start - 4 * _HOUR), next(self._sequence_numbers), event))
        self._queued_until = end


def find_peak_time(flights: Iterable[Flight]) -> datetime:
    times = [time for flight in flights if (time := get_reference_time(flight)) and not flight.is_arrival]
    hourly_counts = Counter(time.replace(minute=0, second=0, microsecond=0) for time in times)
    if not hourly_counts:
        raise InputError("there are no departures to replay")
    return max(sorted(hourly_counts), key=hourly_counts.__getitem__) + _HOUR / 2


def create_demo_replay(model: Model, at: datetime | None = None) -> Replay:
    """Create a replay of the built-in airport's simulated day, repeated on every date."""
    return Replay(model, *_load_demo_day(), at, repeats=True)


def get_demo_peak_time(day: date) -> datetime:
    """Return the built-in airport's peak traffic time on `day`."""
    return datetime.combine(day, find_peak_time(_load_demo_day()[0]).timetz())


@cache
def _load_demo_day() -> tuple[list[Flight], WeatherObservations]:
    # A live host reads no tables, and the reader is a tenth of the import time.
    from holdshort.tables import TableOptions, read_movements, read_weather

    # Each simulated arrival has an exact ELDT, so that it is forecast and linked to its departure before it lands.
    flights = [
        replace(flight, eldt=flight.aldt) for flight in read_movements([DEMO_DIRECTORY / "movements.csv"]).flights
    ]
    return flights, read_weather(DEMO_DIRECTORY / "weather.csv", TableOptions()).observations


def _get_earliest_time(flight: Flight) -> datetime | None:
    return min(filter(None, (get_reference_time(flight), flight.sobt)), default=None)


def _shift_flight(flight: Flight, row_index: int, shift: timedelta) -> Flight:
    """Return `flight` with its times offset by `shift`, and a unique `flight_id`."""
    times: dict[str, Any] = {name: time + shift for name in FLIGHT_TIME_FIELDS if (time := getattr(flight, name))}
    return replace(flight, flight_id=f"R{row_index + 1}D{shift.days}", **times)


def _iter_events(flights: Sequence[Flight], observations: WeatherObservations) -> Iterator[tuple[datetime, TowerEvent]]:
    for flight in flights:
        if flight.is_arrival and flight.aldt and flight.eldt:
            announced_at = flight.aldt - _ARRIVAL_LEAD_TIME
            yield announced_at, mask_future_fields(flight, announced_at)
        elif flight.is_arrival and flight.aldt and flight.runway and flight.callsign:
            yield flight.aldt - _ARRIVAL_LEAD_TIME, ExpectedArrival(flight.callsign, flight.runway, flight.aldt)
    for time, _, event in History(flights, observations).iter_events(assigned=True):
        yield time, event
