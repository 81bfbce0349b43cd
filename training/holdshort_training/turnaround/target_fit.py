"""Fits one `PredictionTarget`: a ridge baseline, a median forest that corrects it, and two quantile forests."""

from dataclasses import dataclass, field
from typing import Any

import lightgbm
import numpy as np

from holdshort.forecast import TAIL_PROBABILITY, LinearBaseline, TargetPredictor, TargetState, fill_effects, targets
from holdshort_training.export.forest_compiler import CompiledForest, compile_forest
from holdshort_training.parallel import map_in_parallel
from holdshort_training.taxi.forests import train_booster
from holdshort_training.taxi.priors import SHRINKAGE
from holdshort_training.taxi.ridge import CategoryRidge
from holdshort_training.taxi.samples import FOLD_COUNT
from holdshort_training.turnaround.datasets import TargetDataset

_MIN_FOREST_FLIGHTS = 300
_MAX_ONLINE_FLIGHTS = 5000
_VALIDATION_FOLD_COUNT = 3
_DEFAULT_SHRINKAGE = 12.0
MEDIAN_PARAMETERS = {
    "objective": "l1",
    "num_leaves": 32,
    "learning_rate": 0.05,
    "min_data_in_leaf": 40,
    "feature_fraction": 0.4,
    "bagging_fraction": 0.8,
    "bagging_freq": 1,
}
_RANDOM_SPLITS = {"extra_trees": True, "min_data_in_leaf": 20, "learning_rate": 0.07}
_VARIANTS: dict[targets.PredictionTarget, tuple[dict[str, Any], ...]] = {
    targets.TAXI_IN: (
        _RANDOM_SPLITS,
        _RANDOM_SPLITS | {"objective": "huber", "alpha": 60.0, "learning_rate": 0.12, "lambda_l2": 20.0},
    )
}
"""The boosters that a target's median averages. Taxi-in is mostly noise, so it gains from the lower variance."""
QUANTILE_PARAMETERS = {
    "objective": "quantile",
    "num_leaves": 8,
    "learning_rate": 0.12,
    "min_data_in_leaf": 200,
    "feature_fraction": 0.5,
    "num_iterations": 40,
}


@dataclass(frozen=True)
class TargetFit:
    state: TargetState
    scores: dict[str, Any]
    baseline: LinearBaseline | None = None
    forests: dict[str, CompiledForest] = field(default_factory=dict)


def fit_target(dataset: TargetDataset) -> TargetFit:
    """Keep the forests if they beat the online model on the last part of the history, which they are not fitted on."""
    target, flight_count = dataset.target, int(dataset.is_primary.sum())
    online_state, online_errors_s = _replay_online_model(dataset)
    scores: dict[str, Any] = {"flights": flight_count}
    if flight_count < _MIN_FOREST_FLIGHTS:
        return TargetFit(online_state, scores)
    baseline, rows, baselines_s = fit_baseline(dataset)
    excess_s = dataset.actual_s - baselines_s
    tree_count = min(round(150 * (flight_count / 2000) ** 0.35), 400)
    settings = MEDIAN_PARAMETERS | {"num_iterations": tree_count}
    # The folds give the quantile forests out-of-sample errors. A quarter of the trees is enough for that.
    fold_settings = settings | {"num_iterations": tree_count // 4, "learning_rate": 0.15}
    folds = _assign_folds(dataset, _VALIDATION_FOLD_COUNT)

    def train_without_fold(job: tuple[int | None, dict[str, Any]]) -> lightgbm.Booster:
        mask = folds != job[0]
        return train_booster(job[1], rows[mask], excess_s[mask], target.schema)

    jobs: list[tuple[int | None, dict[str, Any]]] = [(fold, fold_settings) for fold in range(_VALIDATION_FOLD_COUNT)]
    jobs += [(None, settings | variant) for variant in _VARIANTS.get(target, ({},))]
    boosters = list(map_in_parallel(train_without_fold, jobs))
    fold_boosters, median_boosters = boosters[:_VALIDATION_FOLD_COUNT], boosters[_VALIDATION_FOLD_COUNT:]
    medians_s = baselines_s.copy()
    for fold, booster in enumerate(fold_boosters):
        medians_s[folds == fold] += booster.predict(rows[folds == fold], num_threads=1)
    errors_s = dataset.actual_s - medians_s
    held_out_count = min(flight_count // _VALIDATION_FOLD_COUNT, len(online_errors_s) // 2)
    trained_errors_s = errors_s[dataset.is_primary][-held_out_count:]
    scores |= {
        "held_out_flights": held_out_count,
        "trained_mae_s": round(float(np.abs(trained_errors_s).mean()), 1),
        "learner_mae_s": round(float(np.abs(online_errors_s[-held_out_count:]).mean()), 1),
    }
    if scores["trained_mae_s"] > scores["learner_mae_s"] * 1.02:
        return TargetFit(online_state, scores)
    rows[:, target.schema.columns["median_s"]] = medians_s
    quantile_settings = QUANTILE_PARAMETERS | {"alpha": 1 - TAIL_PROBABILITY}
    quantile_boosters = map_in_parallel(
        lambda offsets_s: train_booster(quantile_settings, rows, offsets_s, target.schema), (-errors_s, errors_s)
    )
    forests = [compile_forest(median_boosters), *(compile_forest([booster]) for booster in quantile_boosters)]
    return TargetFit(TargetState(), scores, baseline, dict(zip(target.forest_names, forests, strict=True)))


def fit_baseline(dataset: TargetDataset) -> tuple[LinearBaseline, np.ndarray, np.ndarray]:
    """Return the baseline, and the feature rows and baseline durations from fits that exclude each row's fold."""
    target, inputs = dataset.target, dataset.inputs
    rows = np.empty_like(inputs.rows)
    terms = np.array(target.term_set.compute_terms(inputs.rows))
    priors = np.array([term.prior for term in target.regression_terms] + [0.0])
    noise_s = 200 * target.error_ratio
    ridge = CategoryRidge(
        np.roll(terms, 1, axis=1),
        [1e-6, *((noise_s / term.prior_std) ** 2 for term in target.regression_terms)],
        inputs.category_keys,
        [SHRINKAGE.get(group, _DEFAULT_SHRINKAGE) for group in target.category_groups],
    )
    residuals_s = dataset.actual_s - terms @ priors

    def fit_subset(sample_mask: np.ndarray) -> LinearBaseline:
        weights, effects = ridge.fit_effects(residuals_s, sample_mask & dataset.is_primary, 0.45 * noise_s)
        return LinearBaseline((np.roll(weights, -1) + priors).tolist(), effects)

    folds, baselines_s = _assign_folds(dataset, FOLD_COUNT), np.empty(len(rows))
    for fold in range(FOLD_COUNT):
        baseline, indexes = fit_subset(folds != fold), np.flatnonzero(folds == fold)
        fold_inputs = inputs.select_rows(indexes.tolist())
        fill_effects(target, fold_inputs, baseline)
        baselines_s[indexes] = target.term_set.fill_baseline(fold_inputs.rows, np.array(baseline.weights))
        rows[indexes] = fold_inputs.rows
    return fit_subset(dataset.is_primary), rows, baselines_s


def _assign_folds(dataset: TargetDataset, fold_count: int) -> np.ndarray:
    """Split the items into consecutive periods with equal numbers of flights."""
    flight_numbers = np.maximum(np.cumsum(dataset.is_primary) - 1, 0)
    return np.asarray(flight_numbers * fold_count // dataset.is_primary.sum())


def _replay_online_model(dataset: TargetDataset) -> tuple[TargetState, np.ndarray]:
    """Return the online model after the latest flights, and its error on each before it learned the outcome."""
    predictor, indexes = TargetPredictor(dataset.target), np.flatnonzero(dataset.is_primary)[-_MAX_ONLINE_FLIGHTS:]
    errors_s = []
    for batch in np.array_split(indexes, len(indexes) // 8 + 1):
        predictions = predictor.predict_batch(dataset.inputs.select_rows(batch.tolist()))
        for prediction, actual_s in zip(predictions, dataset.actual_s[batch].tolist(), strict=True):
            predictor.learn_outcome(prediction, actual_s)
            errors_s.append(actual_s - prediction.interval.median_s)
    return predictor.to_state(), np.array(errors_s)
