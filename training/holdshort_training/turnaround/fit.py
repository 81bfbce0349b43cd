"""Fits every turnaround target that a history has outcomes for."""

from dataclasses import dataclass
from typing import Any

from holdshort import Model
from holdshort.airport import Airport
from holdshort.forecast import TurnaroundParameters, TypicalTimes
from holdshort.history import History, load_turnaround_forecaster, mask_final_values
from holdshort.tables import format_count
from holdshort_training.export.forest_compiler import CompiledForest
from holdshort_training.turnaround.datasets import (
    TargetDataset,
    build_arrival_datasets,
    build_off_block_dataset,
    compute_typical_times,
)
from holdshort_training.turnaround.target_fit import fit_target

_LABELS = {"taxi_in": "Taxi-in", "arrival_occupancy": "Arrival occupancy", "off_block": "Off-block"}


@dataclass(frozen=True)
class TurnaroundFit:
    parameters: TurnaroundParameters
    forests: dict[str, CompiledForest]
    scores: dict[str, dict[str, Any]]

    def format_summary(self) -> list[str]:
        lines = []
        for name, scores in self.scores.items():
            kept = "the trained model" if name in self.forests else "a regression that learns from each flight"
            lines.append(f"{_LABELS[name]}: used {format_count(scores['flights'], 'flight')}. Kept {kept}.")
            if "trained_mae_s" in scores:
                lines.append(
                    f"  Mean error on the last {scores['held_out_flights']:,}: trained model "
                    f"{scores['trained_mae_s']:.1f} s, regression {scores['learner_mae_s']:.1f} s."
                )
        return lines


def build_datasets(history: History, airport: Airport | None) -> tuple[TypicalTimes, list[TargetDataset]]:
    """Return the typical times, and the dataset of each target that has any outcome."""
    history = History(mask_final_values(history.flights), history.observations)
    typical_times = compute_typical_times(load_turnaround_forecaster(Model(airport), history).index)
    model = Model(airport, turnaround=TurnaroundParameters(typical_times))
    forecaster = load_turnaround_forecaster(model, history)
    datasets = [*build_arrival_datasets(forecaster), build_off_block_dataset(forecaster, model, history)]
    return typical_times, [dataset for dataset in datasets if dataset.is_primary.any()]


def fit_turnaround(history: History, airport: Airport | None) -> TurnaroundFit:
    typical_times, datasets = build_datasets(history, airport)
    fits = {dataset.target.name: fit_target(dataset) for dataset in datasets}
    return TurnaroundFit(
        TurnaroundParameters(
            typical_times,
            {name: fit.baseline for name, fit in fits.items() if fit.baseline},
            {name: fit.state for name, fit in fits.items()},
        ),
        {name: forest for fit in fits.values() for name, forest in fit.forests.items()},
        {name: fit.scores for name, fit in fits.items()},
    )
