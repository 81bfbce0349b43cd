# cython: boundscheck=True
"""The online model: it corrects and calibrates raw predictions, and updates at each take-off.

An instance belongs to one engine, and has no state outside itself.
"""

# mypy: disable-error-code="untyped-decorator, valid-type, no-any-return"

from typing import Any

import cython
import numpy as np
from cython.cimports.libc.math import exp, fabs, log

from holdshort.forecast.features.extractor import PLANNED, TAXIING
from holdshort.forecast.features.schema import CATEGORY_GROUPS, FLIGHT_FEATURES, TRAFFIC_FEATURES
from holdshort.forecast.intervals import (
    HIGH_QUANTILE_FACTOR,
    LOW_QUANTILE_FACTOR,
    PredictionInterval,
    compute_conditional_median,
    compute_missing_input_factor,
)
from holdshort.forecast.online.prediction import Prediction
from holdshort.forecast.online.state import BIAS_SHRINKAGE, OnlineState, RegressorState
from holdshort.forecast.terms import TAXI_OUT_TERMS

_EFFECT_PRIOR_STD_S = {
    "runway": 60, "stand": 50, "stand_runway": 45, "apron_runway": 60, "airline": 50, "type": 50,
    "airline_type": 45, "airline_apron": 30, "destination": 25, "callsign": 35, "sid": 20,
}  # fmt: skip
_EFFECT_PRIOR_VARIANCES = [float(_EFFECT_PRIOR_STD_S[group] ** 2) for group in CATEGORY_GROUPS]
_BIAS_GROUPS = [(CATEGORY_GROUPS.index(group), shrinkage) for group, shrinkage in BIAS_SHRINKAGE.items()]
_MAX_KEY_COUNT = cython.declare(cython.int, 5000)
_OBSERVATION_NOISE_S = cython.declare(cython.double, 200)
# Fractions of the prior variance that are added at each update, so that no gain reaches zero.
_EFFECT_PROCESS_NOISE = cython.declare(cython.double, 5e-4)
_WEIGHT_PROCESS_NOISE = cython.declare(cython.double, 2e-5)
_INTERCEPT_DRIFT_STD_S = 60.0
_MAX_BIAS_ERROR_S = cython.declare(cython.double, 120)
_MIN_TAXI_OUT_S = cython.declare(cython.double, 60)
_MIN_REMAINING_S = cython.declare(cython.double, 5)
# Current traffic has mostly departed after this time, so it does not predict a later off-block.
_TRAFFIC_HORIZON_S = cython.declare(cython.double, 900)


@cython.cfunc
@cython.inline
def _clip_value(value: cython.double, limit: cython.double) -> cython.double:
    return max(-limit, min(value, limit))


@cython.final
@cython.cclass
class _EffectTable:
    """Maps a category key to (effect in seconds, variance or sample count), and evicts the least recent."""

    entries: dict[str, tuple[Any, ...]]

    def __init__(self, state: list[Any]) -> None:
        self.entries = {entry[0]: entry for entry in state}

    @cython.cfunc
    def get_effect_s(self, key: Any) -> cython.double:
        entry = self.entries.get(key)
        return 0 if entry is None else entry[1]

    @cython.cfunc
    def pop_entry(self, key: Any, default_spread: cython.double) -> tuple[cython.double, cython.double]:
        entry = self.entries.pop(key, None)
        if entry is None:
            return 0.0, default_spread
        return entry[1], entry[2]

    @cython.cfunc
    def add_entry(self, key: Any, effect_s: cython.double, spread: cython.double) -> cython.void:
        self.entries[key] = key, effect_s, spread
        if len(self.entries) > _MAX_KEY_COUNT:
            del self.entries[next(iter(self.entries))]

    def to_state(self) -> list[Any]:
        return list(self.entries.values())


@cython.final
@cython.cclass
class KalmanRegressor:
    """Linear regression with physical priors, updated by a Kalman filter.

    The term weights have a full covariance matrix. Each categorical effect (stand, airline and so on) has an
    independent variance, so the effect of a rare category is shrunk according to its sample count.
    """

    sample_count = cython.declare(cython.longlong, visibility="readonly")
    _weights: cython.double[::1]
    _term_means: cython.double[::1]
    _covariance: cython.double[:, ::1]
    _effects: list[Any]
    _process_noise: cython.double[::1]
    _is_traffic: cython.double[::1]
    _is_flight: cython.double[::1]
    _is_queue: cython.double[::1]
    _terms: cython.double[::1]
    _cross_covariance: cython.double[::1]
    _effects_s: cython.double[::1]
    _variances: cython.double[::1]

    def __init__(self, term_set: Any, state: Any) -> None:
        self.sample_count = state.sample_count
        self._weights, self._term_means = np.array([state.weights, state.term_means], float)
        self._covariance = np.array(state.covariance, float)
        self._effects = [_EffectTable(effects) for effects in state.effects]
        drift_stds = [term.prior_std for term in term_set.terms] + [_INTERCEPT_DRIFT_STD_S]
        self._process_noise = _WEIGHT_PROCESS_NOISE * np.square(drift_stds)
        names = [term.feature for term in term_set.terms]
        self._is_traffic = np.array([name in TRAFFIC_FEATURES for name in names] + [False], float)
        self._is_flight = np.array([name in FLIGHT_FEATURES for name in names] + [True], float)
        self._is_queue = np.array([name.startswith("queue_") for name in names] + [False], float)
        self._terms, self._cross_covariance = np.empty((2, len(state.weights)))
        self._effects_s, self._variances = np.empty((2, len(self._effects)))

    @cython.cfunc
    def _sum_effects_s(self, category_keys: tuple[str, ...]) -> cython.double:
        index: cython.int
        table: _EffectTable
        total_s: cython.double = 0
        for index, table in enumerate(self._effects):
            total_s += table.get_effect_s(category_keys[index])
        return total_s

    @cython.cfunc
    def _predict_s(self, terms: list[float], category_keys: tuple[str, ...], blend: cython.double) -> cython.double:
        """Predict with the traffic terms interpolated towards their means by the fraction `blend`."""
        index: cython.int
        total_s: cython.double = 0
        for index in range(len(self._weights)):
            term: cython.double = terms[index]
            total_s += self._weights[index] * (
                term + (self._term_means[index] - term) * self._is_traffic[index] * blend
            )
        return total_s + self._sum_effects_s(category_keys)

    @cython.cfunc
    def _predict_unimpeded_s(self, terms: list[float], category_keys: tuple[str, ...]) -> cython.double:
        """Predict with no queue, and with the other traffic terms at their means."""
        index: cython.int
        total_s: cython.double = 0
        for index in range(len(self._weights)):
            term: cython.double = terms[index]
            mean: cython.double = self._term_means[index] * (self._is_traffic[index] - self._is_queue[index])
            total_s += self._weights[index] * (term * self._is_flight[index] + mean)
        return total_s + self._sum_effects_s(category_keys)

    def predict_s(self, terms: list[float], category_keys: tuple[str, ...]) -> float:
        return self._predict_s(terms, category_keys, 0)

    def update_weights(self, terms: list[float], category_keys: tuple[str, ...], actual_s: cython.double) -> None:
        row: cython.int
        column: cython.int
        table: _EffectTable
        count: cython.int = len(self._weights)
        error_s: cython.double = actual_s - self._predict_s(terms, category_keys, 0)
        # Observation noise proportional to the absolute error makes the filter track the median.
        innovation_variance: cython.double = _OBSERVATION_NOISE_S * max(fabs(error_s), 90.0)
        for row in range(count):
            self._terms[row] = terms[row]
        for row in range(count):
            covariance: cython.double = 0
            for column in range(count):
                covariance += self._covariance[row, column] * self._terms[column]
            self._cross_covariance[row] = covariance
            innovation_variance += covariance * self._terms[row]
        for row, table in enumerate(self._effects):
            if key := category_keys[row]:
                self._effects_s[row], self._variances[row] = table.pop_entry(key, _EFFECT_PRIOR_VARIANCES[row])
                innovation_variance += self._variances[row]
        self.sample_count += 1
        for column in range(count):
            gain: cython.double = self._cross_covariance[column] / innovation_variance
            self._weights[column] += gain * error_s
            for row in range(count):
                self._covariance[row, column] -= self._cross_covariance[row] * gain
            self._covariance[column, column] += self._process_noise[column]
            self._term_means[column] += (self._terms[column] - self._term_means[column]) / min(self.sample_count, 1000)
        for row, table in enumerate(self._effects):
            if key := category_keys[row]:
                prior_variance: cython.double = _EFFECT_PRIOR_VARIANCES[row]
                variance: cython.double = self._variances[row]
                table.add_entry(
                    key,
                    self._effects_s[row] + variance * error_s / innovation_variance,
                    variance * (1 - variance / innovation_variance) + prior_variance * _EFFECT_PROCESS_NOISE,
                )

    def to_state(self) -> Any:
        weights, term_means = np.array([self._weights, self._term_means]).tolist()
        effects = [table.to_state() for table in self._effects]
        return RegressorState(self.sample_count, weights, term_means, np.asarray(self._covariance).tolist(), effects)


@cython.final
@cython.cclass
class BiasCorrector:
    """Running forest residuals per category, which track seasonal changes of stands and flights."""

    _tables: list[Any]

    def __init__(self, state: list[Any]) -> None:
        self._tables = [_EffectTable(effects) for effects in state]

    @cython.ccall
    def compute_correction_s(self, category_keys: tuple[str, ...]) -> cython.double:
        index: cython.int
        table: _EffectTable
        total_s: cython.double = 0
        for index, table in enumerate(self._tables):
            total_s += table.get_effect_s(category_keys[_BIAS_GROUPS[index][0]])
        return total_s

    def update_effects(self, category_keys: tuple[str, ...], forest_error_s: cython.double) -> None:
        index: cython.int
        table: _EffectTable
        shrinkage: cython.double
        effect_s: cython.double
        sample_count: cython.double
        error_s: cython.double = _clip_value(
            forest_error_s - self.compute_correction_s(category_keys), _MAX_BIAS_ERROR_S
        )
        for index, table in enumerate(self._tables):
            group_index, shrinkage = _BIAS_GROUPS[index]
            if key := category_keys[group_index]:
                effect_s, sample_count = table.pop_entry(key, 0)
                sample_count = min(sample_count + 1, 3 * shrinkage)
                table.add_entry(key, effect_s + error_s / (shrinkage + sample_count), sample_count)

    def to_state(self) -> list[Any]:
        return [table.to_state() for table in self._tables]


@cython.final
@cython.cclass
class OnlineModel:
    _regressor: KalmanRegressor
    _bias_corrector: BiasCorrector
    _forest_weight: cython.double
    _calibrator: Any
    _occupancy_calibrators: list[Any]
    _occupancy_factors: list[float]
    _error_scale_models: Any
    _is_occupancy_trained: cython.bint

    def __init__(self, model: Any, state: Any) -> None:
        self._regressor = KalmanRegressor(TAXI_OUT_TERMS, state.regressor)
        self._bias_corrector = BiasCorrector(state.bias_effects)
        self._forest_weight = state.forest_weight
        self._calibrator, *self._occupancy_calibrators = state.calibrators
        self._occupancy_factors = list(state.occupancy_factors)
        self._error_scale_models, self._is_occupancy_trained = model.error_scale_models, model.occupancy.trained

    def calibrate_prediction(self, forecast_input: Any, raw: Any) -> Any:
        """Return the `Prediction` for a `ForecastInput` and its `RawPrediction`."""
        phase, flight_features = forecast_input.phase, forecast_input.flight_features
        category_keys: tuple[str, ...] = flight_features.category_keys
        elapsed_s: cython.double = forecast_input.now - forecast_input.start_time
        blend: cython.double = min(-elapsed_s / _TRAFFIC_HORIZON_S, 1.0) if phase is PLANNED else 0
        regressor_s: cython.double = max(self._regressor._predict_s(raw.terms, category_keys, blend), _MIN_TAXI_OUT_S)
        median_s: cython.double = regressor_s
        disagreement_s: cython.double = 0
        unimpeded_s: cython.double = flight_features.unimpeded_s
        overdue_s: cython.double = elapsed_s - unimpeded_s
        if raw.forest_s is None:
            unimpeded_s = self.predict_unimpeded_s(raw.terms, category_keys)
            if phase is TAXIING:
                median_s = compute_conditional_median(elapsed_s, regressor_s, 30 + 0.1 * max(regressor_s, elapsed_s))
        else:
            forest_s: cython.double = raw.forest_s
            weight: cython.double = self._forest_weight
            correction_s: cython.double = self._bias_corrector.compute_correction_s(category_keys)
            disagreement_s = forest_s + correction_s - regressor_s
            if phase is TAXIING:
                # Both adjustments are fitted on complete taxi-outs, so scale them to the remaining part.
                remaining_fraction: cython.double = max(forest_s - elapsed_s, 0.0) / max(forest_s, elapsed_s)
                linear_s: cython.double = elapsed_s + raw.linear_remaining_s
                adjustment_s: cython.double = weight * correction_s + (1 - weight) * (regressor_s - linear_s)
                median_s = forest_s + remaining_fraction * adjustment_s
            else:
                median_s += weight * disagreement_s
        earliest_s: cython.double = max(elapsed_s + _MIN_REMAINING_S, _MIN_TAXI_OUT_S)
        median_s = max(median_s, earliest_s + _MIN_REMAINING_S)
        scale_model = self._error_scale_models[phase]
        scale_s: cython.double = scale_model.compute_scale_s(
            median_s - max(elapsed_s, 0.0), raw.queue_ahead, overdue_s, forecast_input.unknown_inputs
        )
        low_factor: cython.double = scale_model.low * self._calibrator.low
        high_factor: cython.double = scale_model.high * self._calibrator.high
        taxi_out = PredictionInterval(
            median_s, max(median_s + low_factor * scale_s, earliest_s), median_s + high_factor * scale_s
        )
        occupancy = self.calibrate_occupancy(forecast_input, raw.occupancy_s, raw.occupancy_scale_s)
        return Prediction(forecast_input, raw, taxi_out, scale_s, disagreement_s, unimpeded_s, occupancy)

    @cython.ccall
    def predict_unimpeded_s(self, terms: list[float], category_keys: tuple[str, ...]) -> cython.double:
        """Return the regressor's taxi-out time with no queue, for a model without fitted priors."""
        return max(self._regressor._predict_unimpeded_s(terms, category_keys), _MIN_TAXI_OUT_S)

    @cython.ccall
    def calibrate_occupancy(
        self, forecast_input: Any, occupancy_s: cython.double, occupancy_scale_s: cython.double
    ) -> Any:
        at_entry: cython.int = forecast_input.runway_entry is not None
        calibrator = self._occupancy_calibrators[at_entry]
        scale_s: cython.double = occupancy_scale_s * compute_missing_input_factor(forecast_input.unknown_inputs)
        median_s: cython.double = occupancy_s * self._occupancy_factors[at_entry]
        low_factor: cython.double = LOW_QUANTILE_FACTOR * calibrator.low
        high_factor: cython.double = HIGH_QUANTILE_FACTOR * calibrator.high
        return PredictionInterval(
            median_s, max(median_s + low_factor * scale_s, median_s / 3), median_s + high_factor * scale_s
        )

    def learn_record(self, record: Any) -> None:
        """Update the model with the forecasts and actual times of a `ForecastRecord`."""
        if record.terms is not None and record.taxi_out_s is not None and not record.has_runway_changed:
            actual_s: cython.double = record.taxi_out_s
            self._regressor.update_weights(record.terms, record.category_keys, actual_s)
            self._calibrator = self._calibrator.add_outcome(record.taxi_out, actual_s)
            error_min: cython.double = _clip_value((actual_s - record.taxi_out.median_s) / 60, 1)
            step: cython.double = 0.002 * error_min * _clip_value(record.disagreement_s / 60, 3)
            self._forest_weight = max(0.0, min(self._forest_weight + step, 1.0))
            if record.forest_s is not None:
                self._bias_corrector.update_effects(record.category_keys, actual_s - record.forest_s)
        if record.occupancy_s is not None:
            for at_entry, interval in enumerate((record.occupancy, record.occupancy_at_entry)):
                if interval is not None:
                    self._learn_occupancy(interval, record.occupancy_s, at_entry)

    @cython.cfunc
    def _learn_occupancy(self, interval: Any, actual_s: cython.double, at_entry: cython.int) -> cython.void:
        calibrator = self._occupancy_calibrators[at_entry].add_outcome(interval, actual_s)
        self._occupancy_calibrators[at_entry] = calibrator
        if not self._is_occupancy_trained:
            learning_rate: cython.double = 0.01 + 1 / (calibrator.sample_count + 3)
            self._occupancy_factors[at_entry] *= exp(
                _clip_value(log(actual_s / interval.median_s), 0.2) * learning_rate
            )

    def to_state(self) -> Any:
        before_entry_factor, at_entry_factor = self._occupancy_factors
        return OnlineState(
            self._regressor.to_state(),
            self._forest_weight,
            (self._calibrator, *self._occupancy_calibrators),
            (before_entry_factor, at_entry_factor),
            self._bias_corrector.to_state(),
        )
