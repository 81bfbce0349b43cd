"""Arrival forecasts, off-block forecasts and their alerts, for one state at one time."""

from collections.abc import Collection, Iterable, Mapping
from datetime import datetime
from math import inf, nextafter

from msgspec.structs import replace

from holdshort.engine.results import ArrivalRow, ArrivalStage
from holdshort.engine.turnaround_state import TurnaroundContext, TurnaroundState
from holdshort.flights.events import Flight
from holdshort.flights.validation import MAX_CLOCK_SKEW_S
from holdshort.forecast.turnaround.forecaster_kernel import TurnaroundForecaster
from holdshort.forecast.turnaround.inbound_kernel import InboundFinder
from holdshort.forecast.turnaround.movements import MAX_TAXI_IN_S, Column
from holdshort.forecast.turnaround.results import ArrivalForecast, OffBlockForecast, StandConflict
from holdshort.forecast.turnaround.targets import ARRIVAL_OCCUPANCY
from holdshort.planning.results import Alert, Plan
from holdshort.timestamps import compute_timestamp

_EXPECTED_DISPLAY_S = 3 * 3600.0
_OVERDUE_DISPLAY_S = 1800.0
_IN_BLOCK_DISPLAY_S = 300.0
_OCCUPANCY_LOOKBACK_S = 300.0
_ALERT_ORDER = list(Alert)


class TurnaroundQuery:
    """Each result is computed on demand, once, so that every view has the same one."""

    def __init__(self, state: TurnaroundState, context: TurnaroundContext, now: float) -> None:
        self._state, self._context, self._now = state, context, now
        self._arrival_forecasts: dict[str, ArrivalForecast] = {}
        self._link_cache: dict[int, object] = {}
        self.off_blocks: dict[str, OffBlockForecast] = {}

    @property
    def _forecaster(self) -> TurnaroundForecaster:
        return self._state.get_forecaster(self._context)

    def forecast_arrivals(self, keys: Collection[str]) -> list[ArrivalForecast]:
        forecasts = self._arrival_forecasts
        if missing_keys := [key for key in keys if key not in forecasts]:
            forecaster = self._forecaster
            arrivals = [forecaster.index.arrivals[key] for key in missing_keys]
            aldts = forecaster.index.table[arrivals, Column.ALDT].tolist()
            times = list(map(self._get_query_time, aldts))
            forecasts.update(zip(missing_keys, forecaster.forecast_arrivals(arrivals, times), strict=True))
        return [forecasts[key] for key in keys]

    def estimate_occupancies_s(self, arrivals: Mapping[str, Flight]) -> dict[str, float]:
        """Return the runway occupancy of those of `arrivals` that can affect a take-off, unless it is nominal."""
        if not arrivals or not self._forecaster.predictors[ARRIVAL_OCCUPANCY].has_history:
            return {}
        keys = [
            key
            for key, flight in arrivals.items()
            if (time := flight.aldt or flight.eldt)
            and -_OCCUPANCY_LOOKBACK_S < compute_timestamp(time) - self._now < _EXPECTED_DISPLAY_S
        ]
        return {key: forecast.occupancy_s for key, forecast in zip(keys, self.forecast_arrivals(keys), strict=True)}

    def forecast_off_blocks(
        self, keys: Collection[str], tsats: Mapping[str, float], pinned_keys: Collection[str]
    ) -> dict[str, OffBlockForecast]:
        """Forecast the departures `keys`, which are at their stands. Those of `pinned_keys` leave at their TSATs."""
        forecaster = self._forecaster
        departures, times = list(map(forecaster.index.departures.__getitem__, keys)), [self._now] * len(keys)
        results = forecaster.forecast_off_blocks(departures, times, tsats, pinned_keys, self._link_cache)
        forecasts = dict(zip(keys, results, strict=True))
        self.off_blocks |= forecasts
        return forecasts

    def add_inbound_alerts(self, plan: Plan) -> Plan:
        """Return `plan` with an alert on each flight whose aircraft cannot be ready by its TOBT, or else its SOBT."""
        forecaster = self._forecaster
        index, rows_by_key = forecaster.index, forecaster.index.departures
        departures = [rows_by_key[row.key] for row in plan.departures]
        late_keys = {
            index.keys[row] for row in forecaster.select_late_inbounds(departures, self._now, self._link_cache)
        }
        if not late_keys:
            return plan
        rows = (
            replace(row, attention=tuple(sorted((*row.attention, Alert.INBOUND_LATE), key=_ALERT_ORDER.index)))
            if row.key in late_keys
            else row
            for row in plan.departures
        )
        return replace(plan, departures=tuple(rows))

    def build_arrival_rows(self, keys: Iterable[str]) -> tuple[ArrivalRow, ...]:
        """Return the rows of those of the arrivals `keys` that are current. Call it after `forecast_off_blocks`."""
        index, now = self._forecaster.index, self._now
        stages = self._get_stages()
        current_keys = [key for key in keys if key in stages]
        moving_keys = [key for key in current_keys if stages[key] is not ArrivalStage.IN_BLOCK]
        forecasts = dict(zip(moving_keys, self.forecast_arrivals(moving_keys), strict=True))
        finder, rows = InboundFinder(index), []
        for key in current_keys:
            arrival, forecast = index.arrivals[key], forecasts.get(key)
            conflict = self._find_stand_conflict(finder, arrival, forecast) if forecast else None
            departure = finder.find_outbound(arrival, now)
            outbound = (index.keys[departure], index.flights[departure].callsign) if departure else (None, None)
            rows.append(ArrivalRow(key, index.flights[arrival], stages[key], forecast, conflict, *outbound))
        return tuple(sorted(rows, key=_get_sort_key))

    def _get_query_time(self, aldt: float) -> float:
        """A flight that is reported to have landed is never forecast as if it had not."""
        return aldt if self._now < aldt < inf else self._now

    def _get_stages(self) -> dict[str, ArrivalStage]:
        """Return the stage of each arrival that the board shows, by key."""
        index, now = self._forecaster.index, self._now
        parked = index.in_blocks.select_rows(nextafter(now - _IN_BLOCK_DISPLAY_S, -inf), now + _IN_BLOCK_DISPLAY_S)
        stages = {index.keys[row]: ArrivalStage.IN_BLOCK for row in parked}
        for row in index.unparked_arrivals.select_rows(nextafter(now - MAX_TAXI_IN_S, -inf), now + _EXPECTED_DISPLAY_S):
            lead_s = index.table.item(row, Column.UNPARKED_TIME) - now
            if index.flights[row].aldt:
                if lead_s <= MAX_CLOCK_SKEW_S:
                    stages[index.keys[row]] = ArrivalStage.LANDED
            elif lead_s >= -_OVERDUE_DISPLAY_S:
                stages[index.keys[row]] = ArrivalStage.EXPECTED
        return stages

    def _find_stand_conflict(
        self, finder: InboundFinder, arrival: int, forecast: ArrivalForecast
    ) -> StandConflict | None:
        index = self._forecaster.index
        if not (
            occupant := finder.find_occupant(arrival, self._get_query_time(index.table.item(arrival, Column.ALDT)))
        ):
            return None
        key = index.keys[occupant]
        off_block = self.off_blocks.get(key) or self.forecast_off_blocks([key], {}, ())[key]
        # The forecast's median includes the wait for the stand. Its lower bound is when the arrival could park.
        earliest_in_block = forecast.in_block_low
        if off_block.time < earliest_in_block and compute_timestamp(earliest_in_block) > self._now:
            return None
        return StandConflict(key, index.flights[occupant].callsign, off_block.time)


def _get_sort_key(row: ArrivalRow) -> tuple[datetime | None, str]:
    flight = row.flight
    return flight.aldt or flight.eldt or flight.sibt or flight.aibt, row.key
