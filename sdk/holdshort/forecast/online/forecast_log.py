"""The forecasts issued at off-block and at runway entry, and what the online model learns from them.

The online model is a checkpoint plus the samples since. A correction removes its sample and replays the rest.
"""

from math import inf

from msgspec import Struct
from msgspec.structs import replace

from holdshort.forecast.features.extractor import OFF_BLOCK, ForecastInput
from holdshort.forecast.features.movements import NO_TIMES, DepartureTimes, get_valid_occupancy_s, get_valid_taxi_out_s
from holdshort.forecast.intervals import PredictionInterval
from holdshort.forecast.model import Model
from holdshort.forecast.online.model_kernel import OnlineModel
from holdshort.forecast.online.prediction import Prediction
from holdshort.forecast.online.state import OnlineState

_UPDATE_DELAY_S = 120.0
"""The time from a take-off to its update, within which most wrong times are corrected without a replay."""
_MAX_CORRECTION_S = 300.0
"""A larger correction of an actual time invalidates the forecast that was based on it."""
_CHECKPOINT_INTERVAL = 256
"""At least this many of the latest samples can be corrected: over four hours at the busiest airports."""
_MAX_RECORD_COUNT = 2000
"""More than a day's departures at any airport. The limit is a count, so that no timestamp evicts a record."""


class ForecastRecord(Struct, frozen=True, array_like=True, gc=False):
    """One departure's forecasts and actual durations. Journals store the fields by position."""

    callsign: str
    runway: str
    issued_at: float
    taxi_out: PredictionInterval | None = None
    occupancy: PredictionInterval | None = None
    scale_s: float = 0.0
    disagreement_s: float = 0.0
    forest_s: float | None = None
    terms: list[float] | None = None
    category_keys: tuple[str, ...] = ()
    entry_time: float = 0.0
    occupancy_at_entry: PredictionInterval | None = None
    atot: float | None = None
    taxi_out_s: float | None = None
    occupancy_s: float | None = None
    is_learned: bool = False
    """If so, only the sample keeps `terms` and `category_keys`."""
    has_runway_changed: bool = False
    is_closed: bool = False
    """Whether the flight was removed, after which its key may identify another flight."""


class LearningSnapshot(Struct, frozen=True):
    """Everything that depends on the model."""

    checkpoint: OnlineState
    samples: list[tuple[str, ForecastRecord]] = []
    records: dict[str, ForecastRecord] = {}


class ForecastLog:
    def __init__(self, model: Model, snapshot: LearningSnapshot | None = None) -> None:
        snapshot = snapshot or LearningSnapshot(model.online_state)
        self.records = dict(snapshot.records)
        self.revision = 0
        """Increases whenever the online model changes."""
        self._model = model
        self._checkpoint = self._next_checkpoint = snapshot.checkpoint
        self._due_times = {
            key: record.atot + _UPDATE_DELAY_S
            for key, record in self.records.items()
            if record.atot is not None and not record.is_learned
        }
        self._next_due_time = -inf
        self._replay_samples(snapshot.samples)

    def record_forecast(self, prediction: Prediction) -> None:
        """Record a prediction that was made at its flight's off-block or runway entry."""
        forecast_input, flight_features = prediction.input, prediction.input.flight_features
        if forecast_input.phase is OFF_BLOCK:
            record = ForecastRecord(
                flight_features.attributes.callsign,
                flight_features.runway,
                forecast_input.now,
                prediction.taxi_out,
                prediction.occupancy,
                prediction.scale_s,
                prediction.disagreement_s,
                prediction.raw.forest_s,
                prediction.raw.terms,
                flight_features.category_keys,
            )
            self._put_record(forecast_input.key, record)
        if forecast_input.runway_entry == forecast_input.now:
            self.record_entry_forecast(forecast_input, prediction.occupancy)

    def record_entry_forecast(self, forecast_input: ForecastInput, occupancy: PredictionInterval) -> None:
        """Record the `occupancy` that was forecast at a flight's runway entry."""
        key, now, flight_features = forecast_input.key, forecast_input.now, forecast_input.flight_features
        if (record := self.records.get(key)) is None or record.is_closed:
            record = ForecastRecord(flight_features.attributes.callsign, flight_features.runway, now)
        self._put_record(key, replace(record, entry_time=now, occupancy_at_entry=occupancy))

    def record_actual_times(self, key: str, runway: str, times: DepartureTimes) -> None:
        """Set the actual times of flight `key`. They replace any that were learned before."""
        if (old_record := self.records.get(key)) is None or old_record.is_closed:
            return
        aobt, entry_time, atot = times.aobt, times.runway_entry, times.atot
        is_aobt_kept = aobt is not None and abs(aobt - old_record.issued_at) <= _MAX_CORRECTION_S
        is_entry_kept = entry_time is not None and abs(entry_time - old_record.entry_time) <= _MAX_CORRECTION_S
        record = replace(
            old_record,
            occupancy_at_entry=old_record.occupancy_at_entry if is_entry_kept else None,
            atot=atot,
            taxi_out_s=get_valid_taxi_out_s(aobt, atot) if is_aobt_kept else None,
            occupancy_s=get_valid_occupancy_s(entry_time, atot),
            has_runway_changed=runway != old_record.runway,
        )
        if record.is_learned and record != old_record and (sample := self._remove_sample(key)):
            record = replace(record, terms=sample.terms, category_keys=sample.category_keys, is_learned=False)
        self.records[key] = record
        self._due_times.pop(key, None)
        if times == NO_TIMES:
            del self.records[key]
        elif atot is not None and not record.is_learned:
            self._due_times[key] = atot + _UPDATE_DELAY_S
            self._next_due_time = min(self._next_due_time, atot + _UPDATE_DELAY_S)

    def close_record(self, key: str) -> None:
        """Keep the record of a removed flight only if it has departed, and accept no more times for it."""
        if (record := self.records.get(key)) is not None and record.atot is not None:
            self.records[key] = replace(record, is_closed=True)
        else:
            self._delete_record(key)

    def apply_due_updates(self, now: float) -> None:
        """Update the online model with the take-offs that are `_UPDATE_DELAY_S` before `now`, or earlier."""
        if now < self._next_due_time:
            return
        records, due_times = self.records, self._due_times
        due_keys = [key for key, time in due_times.items() if time <= now]
        if len(due_keys) > 1:
            due_keys.sort(key=lambda key: (due_times[key], records[key].issued_at, records[key].callsign, key))
        for key in due_keys:
            del due_times[key]
            self._add_sample(key, records[key])
            records[key] = replace(records[key], terms=None, category_keys=(), is_learned=True)
        self._next_due_time = min(due_times.values(), default=inf)

    def to_snapshot(self) -> LearningSnapshot:
        return LearningSnapshot(self._checkpoint, list(self._samples), dict(self.records))

    def _put_record(self, key: str, record: ForecastRecord) -> None:
        self._delete_record(key)
        self.records[key] = record
        if len(self.records) > _MAX_RECORD_COUNT:
            self._delete_record(next(iter(self.records)))

    def _delete_record(self, key: str) -> None:
        self.records.pop(key, None)
        self._due_times.pop(key, None)

    def _add_sample(self, key: str, record: ForecastRecord) -> None:
        self.online_model.learn_record(record)
        self.revision += 1
        self._samples.append((key, record))
        if len(self._samples) == 2 * _CHECKPOINT_INTERVAL:
            self._checkpoint = self._next_checkpoint
            del self._samples[:_CHECKPOINT_INTERVAL]
        if len(self._samples) == _CHECKPOINT_INTERVAL:
            self._next_checkpoint = self.online_model.to_state()

    def _remove_sample(self, key: str) -> ForecastRecord | None:
        """Undo the latest update from flight `key` and return its sample, unless it precedes the checkpoint."""
        samples = self._samples
        for index in reversed(range(len(samples))):
            if samples[index][0] == key:
                self._replay_samples(samples[:index] + samples[index + 1 :])
                return samples[index][1]
        return None

    def _replay_samples(self, samples: list[tuple[str, ForecastRecord]]) -> None:
        self.online_model = OnlineModel(self._model, self._checkpoint)
        self.revision += 1
        self._samples: list[tuple[str, ForecastRecord]] = []
        for key, record in samples:
            self._add_sample(key, record)
