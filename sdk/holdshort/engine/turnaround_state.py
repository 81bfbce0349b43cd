"""The engine's turnaround forecaster and its online learning."""

from collections.abc import Callable, Mapping

from holdshort.flights.active_controls import ActiveControls
from holdshort.flights.controls import Ready
from holdshort.flights.events import Flight, Weather
from holdshort.forecast.model import Model
from holdshort.forecast.turnaround.forecaster_kernel import TurnaroundForecaster
from holdshort.forecast.turnaround.index_kernel import MovementIndex
from holdshort.forecast.turnaround.learning import UPDATE_PERIOD_S, TurnaroundSnapshot
from holdshort.forecast.turnaround.learning_kernel import TurnaroundLog
from holdshort.forecast.turnaround.results import ArrivalAccuracy
from holdshort.planning.results import PreviousPlan

type TurnaroundContext = tuple[ActiveControls, PreviousPlan, Weather | None]


class TurnaroundState:
    def __init__(self, model: Model, snapshot: TurnaroundSnapshot | None, index: MovementIndex) -> None:
        self._model, self._index = model, index
        self._forecaster = TurnaroundForecaster(model, index, lambda _: self._weather, snapshot and snapshot.states)
        self._log = TurnaroundLog(self._forecaster, snapshot)
        self._controls: ActiveControls | None = None
        self._weather: Weather | None = None

    @classmethod
    def from_snapshot(
        cls, model: Model, snapshot: TurnaroundSnapshot | None, flights: Mapping[str, Flight]
    ) -> TurnaroundState:
        index = MovementIndex(model.turnaround.typical_times)
        for key, flight in flights.items():
            if not flight.cancelled:
                index.put_flight(key, flight)
        return cls(model, snapshot, index)

    def copy(self) -> TurnaroundState:
        return TurnaroundState(self._model, self.to_snapshot(), self._index.copy())

    def observe_flight(
        self, key: str, flight: Flight, now: float, get_context: Callable[[float], TurnaroundContext]
    ) -> None:
        """Store the new state of flight `key`. The first update of each period first updates the online models."""
        if now // UPDATE_PERIOD_S != self._log.period:
            _, plan, _ = context = get_context(now)
            self._set_context(context)
            self._log.update_models(now, {name: issued.tsat for name, issued in plan.flights.items() if issued.tsat})
        if flight.cancelled:
            self._index.remove_flight(key)
        else:
            self._index.put_flight(key, flight)

    def remove_flight(self, key: str) -> None:
        self._log.close_record(key)
        self._index.remove_flight(key)

    def get_forecaster(self, context: TurnaroundContext) -> TurnaroundForecaster:
        self._set_context(context)
        return self._forecaster

    def compute_accuracy(self, context: TurnaroundContext, now: float) -> ArrivalAccuracy:
        self._set_context(context)
        return self._log.compute_accuracy(now)

    def to_snapshot(self) -> TurnaroundSnapshot:
        return self._log.to_snapshot()

    def _set_context(self, context: TurnaroundContext) -> None:
        controls, _, self._weather = context
        if controls is not self._controls:
            self._controls = controls
            self._forecaster.arrival_features.closed_taxiways = controls.closed_taxiways
            self._forecaster.ready_times = {
                control.flight: control.at.timestamp() if control.at else 0.0
                for control in controls.filter_by_type(Ready)
            }
