"""Error metrics and confidence intervals shared by all reports."""

from math import nan, sqrt
from typing import Any, NamedTuple

import numpy as np
from scipy.special import stdtr, stdtrit

SIGNIFICANCE_LEVEL = 0.05
_MIN_DAY_BLOCKS = 5


class ErrorMetrics(NamedTuple):
    """Error metrics in the unit of the input values. An undefined metric is NaN."""

    sample_count: int
    mae: float
    rmse: float
    mse: float
    mape_percent: float
    r2: float
    bias: float
    """The mean of forecast minus actual."""


class ConfidenceInterval(NamedTuple):
    mean: float
    low: float
    high: float

    def format_bounds(self, decimals: int = 2) -> str:
        if np.isnan(self.low):
            return "–"
        return f"{self.low:z,.{decimals}f} to {self.high:z,.{decimals}f}".replace("-", "−")


def compute_error_metrics(actual: np.ndarray, forecast: np.ndarray) -> ErrorMetrics:
    if not len(actual):
        return ErrorMetrics(0, nan, nan, nan, nan, nan, nan)
    error = forecast - actual
    mse, variance = float(np.mean(error**2)), float(np.var(actual))
    return ErrorMetrics(
        len(actual),
        float(np.mean(np.abs(error))),
        sqrt(mse),
        mse,
        float(100 * np.mean(np.abs(error / actual))) if actual.all() else nan,
        1 - mse / variance if variance > 0 else nan,
        float(np.mean(error)),
    )


def compute_percent_within(actual: np.ndarray, forecast: np.ndarray, tolerance: float) -> float:
    return compute_coverage_percent(actual, forecast - tolerance, forecast + tolerance)


def compute_coverage_percent(actual: np.ndarray, low: np.ndarray, high: np.ndarray) -> float:
    return float(100 * np.mean((low <= actual) & (actual <= high))) if len(actual) else nan


def assign_time_blocks(timestamps: np.ndarray) -> tuple[np.ndarray, str]:
    """Return each Unix timestamp's UTC day index (hour index if days are too few) and the block unit."""
    days = timestamps // 86400
    return (days, "day") if len(np.unique(days)) >= _MIN_DAY_BLOCKS else (timestamps // 3600, "hour")


def compute_confidence_interval(values: np.ndarray, blocks: np.ndarray | None = None) -> ConfidenceInterval:
    """Return the mean of `values` with its cluster-robust 95 % confidence interval.

    Flights of one day are correlated through weather and queues, so only `blocks` are treated as
    independent. To compare two models, pass the paired differences of their errors.
    """
    if not len(values):
        return ConfidenceInterval(nan, nan, nan)
    mean, standard_error, degrees_of_freedom = _estimate_mean(values, blocks)
    half_width = float(stdtrit(degrees_of_freedom, 0.975)) * standard_error
    return ConfidenceInterval(mean, mean - half_width, mean + half_width)


def compute_p_value(differences: np.ndarray, blocks: np.ndarray) -> float:
    """Return the two-sided p-value of a zero mean, by the t-test that matches `compute_confidence_interval`."""
    mean, standard_error, degrees_of_freedom = _estimate_mean(differences, blocks)
    if standard_error == 0:
        return float(mean == 0)
    return 2 * float(stdtr(degrees_of_freedom, -abs(mean) / standard_error))


def _estimate_mean(values: np.ndarray, blocks: np.ndarray | None) -> tuple[float, float, int]:
    """Return the mean, its cluster-robust standard error (NaN for one block), and the degrees of freedom."""
    mean = float(np.mean(values))
    block_indexes = np.arange(len(values)) if blocks is None else np.unique(blocks, return_inverse=True)[1]
    block_sums = np.bincount(block_indexes, values - mean)
    if len(block_sums) < 2:
        return mean, nan, 1
    variance_of_sum = block_sums @ block_sums * len(block_sums) / (len(block_sums) - 1)
    return mean, sqrt(variance_of_sum) / len(values), len(block_sums) - 1


def group_row_indexes(labels: np.ndarray) -> dict[Any, np.ndarray]:
    """Return the row indexes of each label, sorted by label."""
    names, codes, sizes = np.unique(labels, return_inverse=True, return_counts=True)
    return dict(zip(names.tolist(), np.split(codes.argsort(kind="stable"), sizes.cumsum()), strict=False))


def compute_correlation(first: np.ndarray, second: np.ndarray) -> float:
    """Return Pearson's correlation over the rows without NaN, or NaN if either array is constant."""
    valid_mask = ~(np.isnan(first) | np.isnan(second))
    first, second = first[valid_mask], second[valid_mask]
    return float(np.corrcoef(first, second)[0, 1]) if valid_mask.any() and np.ptp(first) and np.ptp(second) else nan
