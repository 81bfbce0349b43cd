"""The inputs and outcomes of each turnaround target, from a history."""

from collections import defaultdict
from collections.abc import Iterable
from copy import replace
from dataclasses import dataclass
from math import inf, isnan
from statistics import median

import numpy as np

from holdshort import Model
from holdshort.forecast import (
    Column,
    InboundFinder,
    MovementIndex,
    TargetInputs,
    TurnaroundForecaster,
    TypicalTimes,
    targets,
)
from holdshort.history import History, load_turnaround_forecaster

_MAX_FLIGHT_COUNT = 40_000
"""The latest flights of a longer history are used. Older ones add time, but little accuracy."""
_MIN_ROUND_TRIPS = 4
_MAX_DELAY_S = 6 * 3600.0
_SAMPLE_STEP_S = 300
_NO_ARRIVALS_FRACTION = 0.06
"""This fraction of the departures is also sampled with the arrivals hidden, for a feed that has none."""


@dataclass(frozen=True)
class TargetDataset:
    """One item for each flight and forecast time, in the order of the flights' times."""

    target: targets.PredictionTarget
    inputs: TargetInputs
    actual_s: np.ndarray
    is_primary: np.ndarray
    """Marks one item of each flight, which is scored: the forecast at landing, or shortly before the SOBT."""

    @classmethod
    def from_samples(
        cls, target: targets.PredictionTarget, samples: list[tuple[TargetInputs, float, bool]]
    ) -> TargetDataset:
        """Each of `samples` is a batch of one row, its outcome and its primary flag."""
        no_inputs = TargetInputs(np.empty((0, len(target.schema))), [], [], [])
        inputs = TargetInputs.concatenate_batches([no_inputs, *(row[0] for row in samples)])
        actual_s, is_primary = np.array([row[1] for row in samples]), np.array([row[2] for row in samples], bool)
        return cls(target, inputs, actual_s, is_primary)


def compute_typical_times(index: MovementIndex) -> TypicalTimes:
    return TypicalTimes(_compute_typical_taxi_in_s(index), _compute_round_trips_s(index))


def _compute_round_trips_s(index: MovementIndex) -> dict[str, float]:
    times_s: defaultdict[str, list[float]] = defaultdict(list)
    for row in index.departures.values():
        aobt, atot, registration_id = index.table[row, [Column.AOBT, Column.ATOT, Column.REGISTRATION_ID]].tolist()
        returns = index.aircraft_arrivals.select_rows(atot, atot + 86400, int(registration_id))
        if aobt != inf and returns and (aldt := index.table.item(returns[0], Column.ALDT)) != inf:
            times_s[index.names[row].route_key].append(aldt - aobt)
    # Some aircraft stay overnight at the destination, so a low quantile is the time of a direct return.
    return {
        key: round(float(np.quantile(values, 0.3)))
        for key, values in times_s.items()
        if len(values) >= _MIN_ROUND_TRIPS
    }


def _compute_typical_taxi_in_s(index: MovementIndex) -> dict[str, float]:
    """Return the median by stand and runway, shrunk towards the median by apron and runway."""
    by_location: defaultdict[tuple[str, str, str], list[float]] = defaultdict(list)
    by_apron: defaultdict[tuple[str, str], list[float]] = defaultdict(list)
    for row in index.arrivals.values():
        if not isnan(taxi_in_s := index.table.item(row, Column.TAXI_IN_S)):
            names = index.names[row]
            by_location[names.location_key, names.apron, names.runway].append(taxi_in_s)
            by_apron[names.apron, names.runway].append(taxi_in_s)
    apron_medians_s = {key: median(times_s) for key, times_s in by_apron.items()}
    return {
        location_key: round(
            (len(times_s) * median(times_s) + 3 * apron_medians_s[apron, runway]) / (len(times_s) + 3), 1
        )
        for (location_key, apron, runway), times_s in by_location.items()
    }


def build_arrival_datasets(forecaster: TurnaroundForecaster) -> list[TargetDataset]:
    rng, index, build_inputs = np.random.default_rng(0), forecaster.index, forecaster.arrival_features.build_inputs
    aldts, taxi_ins_s, occupancies_s = index.table[:, [Column.ALDT, Column.TAXI_IN_S, Column.OCCUPANCY_S]].T.tolist()
    arrivals = [row for row in index.arrivals.values() if not (isnan(taxi_ins_s[row]) and isnan(occupancies_s[row]))]
    taxi_in_samples, occupancy_samples = [], []
    for row in sorted(arrivals, key=aldts.__getitem__)[-_MAX_FLIGHT_COUNT:]:
        if (aldt := aldts[row]) == inf:
            continue
        inputs = [build_inputs([row], [aldt])]
        if rng.random() < 0.2:
            # A log has no ELDTs, so a forecast before landing is trained with an exact one.
            key, flight = index.keys[row], index.flights[row]
            index.put_flight(key, replace(flight, eldt=flight.aldt))
            inputs.append(build_inputs([row], [aldt - 1 - rng.random() ** 2 * 3600]))
            index.put_flight(key, flight)
        if not isnan(occupancy_s := occupancies_s[row]):
            occupancy_samples += [(batch, occupancy_s, batch is inputs[0]) for batch in inputs]
        if not isnan(taxi_in_s := taxi_ins_s[row]):
            # Sample at a constant rate while taxiing: a fixed count per flight would overweight short taxi-ins.
            sample_count = rng.poisson(taxi_in_s / 900)
            inputs += [build_inputs([row], [aldt + rng.random() * taxi_in_s]) for _ in range(sample_count)]
            taxi_in_samples += [(batch, taxi_in_s, batch is inputs[0]) for batch in inputs]
    return [
        TargetDataset.from_samples(targets.TAXI_IN, taxi_in_samples),
        TargetDataset.from_samples(targets.ARRIVAL_OCCUPANCY, occupancy_samples),
    ]


def build_off_block_dataset(forecaster: TurnaroundForecaster, model: Model, history: History) -> TargetDataset:
    rng, index, target = np.random.default_rng(0), forecaster.index, targets.OFF_BLOCK_DELAY
    sobts, aobts, left_times = index.table[:, [Column.SOBT, Column.AOBT, Column.LEFT_AT]].T.tolist()
    departures = [row for row in index.departures.values() if abs(aobts[row] - sobts[row]) <= _MAX_DELAY_S]
    # The index of this second forecaster has the same departures, in the same rows.
    departures_only = load_turnaround_forecaster(model, history)
    for key in reversed(index.arrivals):
        departures_only.index.remove_flight(key)
    samples = []
    for row in sorted(departures, key=sobts.__getitem__)[-_MAX_FLIGHT_COUNT:]:
        sobt, aobt = sobts[row], aobts[row]
        leads_s = enumerate(_sample_leads_s(rng, aobt - sobt))
        queries = [(sobt - lead_s, forecaster, sample_index == 0) for sample_index, lead_s in leads_s]
        if rng.random() < _NO_ARRIVALS_FRACTION:
            queries.append((sobt - rng.uniform(-900, 5400), departures_only, False))
        for time, source, is_primary in sorted(queries, key=lambda query: query[0]):
            if (now := time // _SAMPLE_STEP_S * _SAMPLE_STEP_S) < left_times[row]:
                query = targets.StandQuery(
                    target, row, InboundFinder(source.index).find_inbound(row, now), now, sobt, ""
                )
                inputs = source.stand_features.build_inputs(target, [query])
                samples.append((inputs, aobt - inputs.start_times[0], is_primary))
    return TargetDataset.from_samples(target, samples)


def _sample_leads_s(rng: np.random.Generator, delay_s: float) -> Iterable[float]:
    yield rng.uniform(300, 1800)
    yield rng.uniform(0, 3000)
    if rng.random() < 0.5:
        yield rng.uniform(1800, 10800)
    overdue_s = min(max(delay_s, 0.0), 7200.0)
    yield from -rng.uniform(0, overdue_s, rng.poisson(overdue_s / 2400))
