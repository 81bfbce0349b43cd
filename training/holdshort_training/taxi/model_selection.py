"""Trains the taxi-out models and selects the one with the lowest held-out error."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from msgspec import structs

from holdshort import Model
from holdshort.airport import Airport
from holdshort.forecast import (
    TAXI_OUT_TERMS,
    AirportPriors,
    ConformalCalibrator,
    FlightFeatureBuilder,
    ForecastPhase,
    KalmanRegressor,
    OnlineState,
)
from holdshort.history import History
from holdshort.inference import Forest
from holdshort.timestamps import format_iso_time, to_datetime
from holdshort_training.export.forest_compiler import CompiledForest, compile_forest
from holdshort_training.taxi.baseline import build_median_table, get_median_taxi_out_s
from holdshort_training.taxi.dataset import TaxiOutDataset, build_dataset
from holdshort_training.taxi.evaluation import OffBlockErrors, evaluate_model
from holdshort_training.taxi.forests import fit_linear, fit_links, fit_taxi_out
from holdshort_training.taxi.priors import compute_bearings, fit_priors
from holdshort_training.taxi.samples import DAY_S, TrainingSamples, split_flights

_MIN_SPLIT_FLIGHTS = 100
"""Minimum on each side of the split. With fewer, training and comparison are unreliable."""
_MAX_WARM_START_FLIGHTS = 20_000
_INITIAL_STATE = OnlineState()

ProgressCallback = Callable[[str], None]


@dataclass(frozen=True)
class TaxiTrainingResult:
    model: Model
    feature_builder: FlightFeatureBuilder
    """The builder of the model's training features."""
    forests: dict[str, CompiledForest] = field(default_factory=dict)
    measured_count: int = 0
    held_out_errors: OffBlockErrors | None = None
    """The errors of the selected kind of model, when it was not trained on the held-out days."""


def select_taxi_model(
    history: History, samples: TrainingSamples, airport: Airport | None, progress: ProgressCallback
) -> tuple[TaxiTrainingResult, dict[str, Any]]:
    """Select the forests if their held-out MAE is lower, else the online model. Both use all days."""
    progress("Replaying the history with no trained model")
    untrained_model = Model(airport, priors=AirportPriors(bearings=compute_bearings(history, airport)))
    online_evaluation = evaluate_model(untrained_model, history, all_phases=False)
    held_out_days = min(max(round((samples.days.max(initial=0) + 1) / 5), 1), 10)
    split_time = samples.last_aobt - held_out_days * DAY_S
    held_out_mask = samples.aobt > split_time
    scores: dict[str, Any] = {}
    online_errors = None
    if min(held_out_mask.sum(), (~held_out_mask).sum()) >= _MIN_SPLIT_FLIGHTS:
        training_flights, held_out_flights = split_flights(history.flights, split_time)
        progress("Training on the earlier days")
        candidate = _train_taxi_model(History(training_flights, history.observations), airport)
        progress("Scoring on the held-out days")
        forest_evaluation = evaluate_model(candidate.model, History(held_out_flights, history.observations))
        table = build_median_table(training_flights)
        baseline_s = [
            get_median_taxi_out_s(table, history.flights[row]) for row in np.array(samples.rows)[held_out_mask]
        ]
        forest_errors = forest_evaluation.select_off_block_errors(split_time)
        online_errors = online_evaluation.select_off_block_errors(split_time)
        scores = {
            "held_out_from": format_iso_time(to_datetime(split_time)),
            "held_out_departures": int(held_out_mask.sum()),
            "trained_mae_s": forest_errors.mae_s,
            "learner_mae_s": online_errors.mae_s,
            "table_mae_s": round(float(np.abs(samples.taxi_out_s[held_out_mask] - baseline_s).mean()), 1),
        }
        if scores["trained_mae_s"] < scores["learner_mae_s"]:
            progress("Training on all days")
            taxi_result = _train_taxi_model(history, airport, forest_evaluation.online_state.forest_weight)
            error_scale_models = tuple(forest_evaluation.fit_error_scale(phase, split_time) for phase in ForecastPhase)
            model = replace(taxi_result.model, error_scale_models=error_scale_models)
            return replace(taxi_result, model=model, held_out_errors=forest_errors), scores
    # The occupancy model is fitted afterwards, so what was learned about the untrained one does not apply.
    online_state = structs.replace(
        online_evaluation.online_state,
        occupancy_factors=_INITIAL_STATE.occupancy_factors,
        calibrators=(online_evaluation.online_state.calibrators[0], *_INITIAL_STATE.calibrators[1:]),
    )
    feature_builder = FlightFeatureBuilder(airport, untrained_model.priors)
    model = replace(untrained_model, online_state=online_state)
    return TaxiTrainingResult(model, feature_builder, held_out_errors=online_errors), scores


def _train_taxi_model(
    history: History, airport: Airport | None, forest_weight: float = _INITIAL_STATE.forest_weight
) -> TaxiTrainingResult:
    samples = TrainingSamples.from_history(history)
    feature_builder, link_times = fit_priors(history, samples, airport)
    dataset = build_dataset(history, samples, feature_builder)
    link_booster = fit_links(dataset, samples, link_times)
    linear_weights = fit_linear(dataset)
    boosters = {**({"links": [link_booster]} if link_booster else {}), **fit_taxi_out(dataset, linear_weights)}
    forests = {name: compile_forest(group) for name, group in boosters.items()}
    calibrators = ConformalCalibrator(sample_count=300), *_INITIAL_STATE.calibrators[1:]
    online_state = OnlineState(_warm_start_regressor(dataset).to_state(), forest_weight, calibrators)
    evaluators = {name: Forest.from_bytes(forest.tables) for name, forest in forests.items()}
    model = Model(
        airport,
        priors=feature_builder.priors,
        forests=evaluators,
        linear_weights=linear_weights,
        online_state=online_state,
    )
    return TaxiTrainingResult(model, feature_builder, forests, link_times.measured_count)


def _warm_start_regressor(dataset: TaxiOutDataset) -> KalmanRegressor:
    regressor = KalmanRegressor(TAXI_OUT_TERMS, _INITIAL_STATE.regressor)
    row_indexes = np.flatnonzero(dataset.phases == ForecastPhase.OFF_BLOCK)[-_MAX_WARM_START_FLIGHTS:]
    for index, terms in zip(row_indexes, TAXI_OUT_TERMS.compute_terms(dataset.rows[row_indexes]), strict=True):
        regressor.update_weights(terms, dataset.category_keys[index], float(dataset.taxi_out_s[index]))
    return regressor
