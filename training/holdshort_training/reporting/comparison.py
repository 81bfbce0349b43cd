"""Paired comparison of two packs' taxi-out errors on the same departures."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC
from math import isnan

from holdshort import Flight, Model
from holdshort.history import WeatherObservations, predict_rows
from holdshort_training.reporting.accuracy.results import AccuracyResults, build_taxi_out_results
from holdshort_training.reporting.accuracy.training_overlap import find_overlap
from holdshort_training.reporting.html import ReportBlock, WarningBlock
from holdshort_training.reporting.metrics import (
    SIGNIFICANCE_LEVEL,
    ConfidenceInterval,
    assign_time_blocks,
    compute_confidence_interval,
    compute_p_value,
)


@dataclass(frozen=True, kw_only=True)
class PackComparison:
    other_name: str
    mae_min: float
    other_mae_min: float
    difference_min: float
    """`mae_min` less `other_mae_min`, so it is negative if the first pack is better."""
    low_min: float
    high_min: float
    """The 95 % confidence interval of the difference. NaN, as is `p_value`, with only one block of time."""
    p_value: float
    block_unit: str
    """What the test counts as one observation: `day` or `hour`."""
    training_overlap_count: int
    """The number of these departures that lie in the other pack's training period."""

    @property
    def is_significant(self) -> bool:
        return self.p_value < SIGNIFICANCE_LEVEL


def compare_packs(
    results: AccuracyResults, other_model: Model, flights: Sequence[Flight], observations: WeatherObservations
) -> PackComparison:
    """Test the taxi-out errors in `results` against those of `other_model` on the same `flights`."""
    other_results = build_taxi_out_results(predict_rows(other_model, flights, observations), {}, UTC)
    assert other_results is not None  # The scored departures don't depend on the model.
    errors_min, other_errors_min = results.compute_absolute_errors(), other_results.compute_absolute_errors()
    blocks, block_unit = assign_time_blocks(results.times)
    interval = compute_confidence_interval(errors_min - other_errors_min, blocks)
    return PackComparison(
        other_name=other_model.name,
        mae_min=float(errors_min.mean()),
        other_mae_min=float(other_errors_min.mean()),
        difference_min=interval.mean,
        low_min=interval.low,
        high_min=interval.high,
        p_value=compute_p_value(errors_min - other_errors_min, blocks),
        block_unit=block_unit,
        training_overlap_count=int(find_overlap(other_model, results).overlap_mask.sum()),
    )


def build_comparison_blocks(comparison: PackComparison) -> list[ReportBlock]:
    text = (
        f"On the same departures, the compared pack ({comparison.other_name}) was out by "
        f"{comparison.other_mae_min:.2f} min, and this one by {comparison.mae_min:.2f} min. "
    )
    interval = ConfidenceInterval(comparison.difference_min, comparison.low_min, comparison.high_min)
    p_text = "p < 0.001" if comparison.p_value < 0.001 else f"p = {comparison.p_value:.3f}"
    evidence = (
        f"(95 % interval of the difference {interval.format_bounds()} min; {p_text}, "
        f"counting each {comparison.block_unit} as one observation)."
    )
    if isnan(comparison.p_value):
        text += "One hour of departures is too little to test the difference."
    elif comparison.is_significant:
        text += f"This pack is significantly {'better' if comparison.difference_min < 0 else 'worse'} {evidence}"
    else:
        text += f"The difference is not significant {evidence}"
    warning = WarningBlock(
        f"NOT A FAIR COMPARISON: the compared pack was trained on the days of {comparison.training_overlap_count:,} "
        "of these departures."
    )
    return [warning, text] if comparison.training_overlap_count else [text]
