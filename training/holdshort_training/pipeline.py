"""Training orchestration: builds a pack's manifest and members from a history or an occupancy table."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from importlib.metadata import PackageNotFoundError, version
from typing import Any

import numpy as np

from holdshort import Flight, InputError, __version__
from holdshort.airport import Airport
from holdshort.forecast import OccupancyRecord
from holdshort.history import History, WeatherObservations
from holdshort.storage import (
    FOREST_FEATURES,
    encode_airport,
    encode_taxi_model,
    encode_turnaround_parameters,
    get_forest_member,
)
from holdshort.tables import format_count
from holdshort.timestamps import format_iso_time, to_datetime
from holdshort_training.occupancy.fit import OccupancyFit, fit_occupancy
from holdshort_training.taxi.baseline import build_median_table
from holdshort_training.taxi.dataset import build_occupancy_dataset
from holdshort_training.taxi.evaluation import OffBlockErrors
from holdshort_training.taxi.model_selection import ProgressCallback, select_taxi_model
from holdshort_training.taxi.samples import TrainingSamples, count_days_before
from holdshort_training.turnaround.fit import fit_turnaround

_LIBRARIES = ("numpy", "lightgbm", "treelite", "torch", "onnx", "onnxruntime")
_MAX_LISTED_FLIGHTS = 5


@dataclass(frozen=True)
class TrainingResult:
    manifest: dict[str, Any]
    members: dict[str, bytes]
    summary: list[str]
    held_out_errors: OffBlockErrors | None = None


def fit_pack(
    flights: Sequence[Flight],
    observations: WeatherObservations = (),
    airport: Airport | None = None,
    *,
    name: str = "",
    simulated: bool = False,
    progress: ProgressCallback = lambda step: None,
) -> TrainingResult:
    history = History(flights, observations)
    samples = TrainingSamples.from_history(history)
    taxi_result, scores = select_taxi_model(history, samples, airport, progress)
    occupancy_dataset = build_occupancy_dataset(history, taxi_result.feature_builder)
    times = [*samples.aobt.tolist(), *occupancy_dataset.entry_times]
    if not times:
        raise InputError(
            "no training samples: no departure has a take-off time (atot) within 120 min of an off-block "
            "time (aobt), or within 20 to 300 s of a runway_entry"
        )

    progress("Training runway occupancy")
    days = count_days_before(np.array(occupancy_dataset.entry_times), max(times))
    occupancy = fit_occupancy(
        occupancy_dataset.off_block_rows, occupancy_dataset.entry_rows, occupancy_dataset.occupancy_s, (-days).tolist()
    )

    progress("Training taxi-in and off-block")
    turnaround = fit_turnaround(history, airport)

    members = encode_taxi_model(taxi_result.model, build_median_table(flights))
    members |= encode_turnaround_parameters(turnaround.parameters)
    forests = taxi_result.forests | turnaround.forests
    for forest_name, forest in forests.items():
        members[get_forest_member(forest_name, "treelite")] = forest.treelite
        members[get_forest_member(forest_name, "tables")] = forest.tables
    manifest = {
        "simulated": simulated,
        "training": {
            "first": format_iso_time(to_datetime(min(times))),
            "last": format_iso_time(to_datetime(max(times))),
            "departures": len(samples.rows),
            "arrivals": len(history.arrivals),
            "with_measured_links": taxi_result.measured_count,
        },
        "taxi_out": "trained model" if taxi_result.forests else "learner",
        "scores": scores,
        "features": {forest_name: FOREST_FEATURES[forest_name] for forest_name in forests},
        "turnaround": turnaround.scores,
    }
    summary = [*_format_summary(manifest, history, samples), *turnaround.format_summary()]
    result = TrainingResult(manifest, members, summary, taxi_result.held_out_errors)
    return _assemble_result(result, occupancy, airport, name)


def fit_occupancy_table(
    records: Sequence[OccupancyRecord],
    airport: Airport | None = None,
    *,
    name: str = "",
    progress: ProgressCallback = lambda step: None,
) -> TrainingResult:
    """Fit only the occupancy model on `records`. Taxi-out uses the untrained online model."""
    from holdshort_training.occupancy.table_fit import fit_table  # scikit-learn is slow to import.

    progress("Training runway occupancy")
    return _assemble_result(TrainingResult({"taxi_out": "learner"}, {}, []), fit_table(records), airport, name)


def _assemble_result(
    taxi_result: TrainingResult, occupancy: OccupancyFit, airport: Airport | None, name: str
) -> TrainingResult:
    manifest = {
        "name": name or (airport.name if airport else ""),
        **taxi_result.manifest,
        "occupancy": occupancy.manifest,
        "libraries": {"holdshort": __version__, **_get_library_versions()},
    }
    members = taxi_result.members | occupancy.members
    if airport is not None:
        members |= encode_airport(airport)
    return TrainingResult(manifest, members, [*taxi_result.summary, *occupancy.summary], taxi_result.held_out_errors)


def _get_library_versions() -> dict[str, str]:
    versions = {}
    for library in _LIBRARIES:
        with suppress(PackageNotFoundError):
            versions[library] = version(library)
    return versions


def _format_flight_label(flight: Flight) -> str:
    time = flight.aobt or flight.atot or flight.sobt
    return f"{flight.callsign} at {format_iso_time(time)}".strip() if time else flight.callsign


def _format_summary(manifest: dict[str, Any], history: History, samples: TrainingSamples) -> list[str]:
    training, scores = manifest["training"], manifest["scores"]
    lines = [
        f"Taxi-out: used {format_count(training['departures'], 'departure')} and "
        f"{format_count(training['arrivals'], 'arrival')}, from {training['first']} to {training['last']}."
    ]
    used_rows = set(samples.rows)
    if skipped_labels := [
        _format_flight_label(history.flights[row]) for row in history.departures if row not in used_rows
    ]:
        lines.append(
            f"  Skipped {format_count(len(skipped_labels), 'departure')} "
            f"with no aobt or atot, or not 0 to 120 min between "
            f"them: "
            f"{', '.join(skipped_labels[:_MAX_LISTED_FLIGHTS])}"
            f"{', ...' if len(skipped_labels) > _MAX_LISTED_FLIGHTS else '.'}"
        )
    if measured_count := training["with_measured_links"]:
        lines.append(f"  Link times were measured from tracks for {format_count(measured_count, 'departure')}.")
    if scores:
        lines += [
            f"  Held out {scores['held_out_departures']:,} departures after {scores['held_out_from']}.",
            f"  Mean error there: trained model {scores['trained_mae_s'] / 60:.2f} min, "
            f"physics that learns as flights depart {scores['learner_mae_s'] / 60:.2f} min, "
            f"median by stand and runway {scores['table_mae_s'] / 60:.2f} min.",
        ]
    if manifest["taxi_out"] != "learner":
        lines.append("  Kept the trained model, and trained it again on all days.")
    else:
        cause = "it did better" if scores else "there is too little history to hold days out"
        lines.append(f"  Kept physics that learns as flights depart, fitted on this history: {cause}.")
    return lines
