"""View model of the set-up's last step, from the result of the `train_pack` task."""

from collections.abc import Mapping
from datetime import datetime
from typing import Any, NamedTuple

from holdshort.tables import format_count
from holdshort_gui.presenters.table_preview import format_date_time

_SID_PROPOSAL_TEXT = "The history suggests groups of diverging SIDs. Check them in File, Edit the airport."


class ErrorBar(NamedTuple):
    label: str
    mae_s: float
    is_new: bool = False


class TrainingReport(NamedTuple):
    headline: str
    explanation: str
    bars: tuple[ErrorBar, ...] = ()
    details: tuple[tuple[str, str], ...] = ()
    warning: str = ""
    is_recommended: bool = True
    """Whether to go live with the new pack. It replaces a current pack only if it is significantly better."""


def build_training_report(result: Mapping[str, Any] | None, *, is_retraining: bool) -> TrainingReport:
    if result is None:
        return TrainingReport(
            "Ready, with no training",
            "Forecasts start from the routes and typical taxi speeds, and improve with each departure that you mark. "
            "After a few days, use File, Train again.",
        )
    if not (scores := result["scores"]):
        return TrainingReport(
            "Trained, but there is too little history to measure the error",
            "Measuring takes at least two days, with 100 departures to train on and 100 to test on. "
            "The Accuracy tab scores each live forecast.",
            details=_build_details(result),
            warning="The new pack could not be compared with the current one, so keep the current one." * is_retraining,
            is_recommended=not is_retraining,
        )
    new_s, current_s = scores["new_mae_s"], scores.get("current_mae_s")
    bars = [ErrorBar("New pack" if is_retraining else "Holdshort", new_s, is_new=True)]
    bars += [] if current_s is None else [ErrorBar("Current pack", current_s)]
    bars.append(ErrorBar("Table by stand and runway", scores["table_mae_s"]))
    reference_s, reference = (
        (scores["table_mae_s"], "a table's") if current_s is None else (current_s, "the current pack's")
    )
    change_percent = round(100 * (new_s - reference_s) / max(reference_s, 1))
    comparison = (
        f"{abs(change_percent)} % {'below' if change_percent < 0 else 'above'}" if change_percent else "the same as"
    )
    is_recommended = current_s is None or (new_s < current_s and scores["is_difference_significant"])
    return TrainingReport(
        f"The error is {comparison} {reference}",
        f"Mean error of the take-off time forecast at off-block, for the "
        f"{format_count(scores['held_out_departures'], 'departure')} "
        f"after {_format_time(scores['held_out_from'])} UTC. "
        "They were held out of training for this test. The pack was then trained on all days.",
        tuple(bars),
        _build_details(result),
        "" if is_recommended else _format_reason_to_keep(scores),
        is_recommended,
    )


def _format_reason_to_keep(scores: Mapping[str, Any]) -> str:
    if scores["is_current_trained_on_held_out"]:
        return (
            "The current pack was trained on these days, which lowers its error here. "
            "Compare them again after a few more days."
        )
    if scores["is_difference_significant"]:
        return "The new pack is worse on these days, so keep the current one."
    return "A difference of this size could be chance, so there is no reason to switch."


def _format_time(iso_time: str) -> str:
    return format_date_time(datetime.fromisoformat(iso_time))


def _build_details(result: Mapping[str, Any]) -> tuple[tuple[str, str], ...]:
    training, basis = result["training"], result["occupancy_basis"]
    occupancy = {
        "physics": "Standard physics, as the history does not improve on it",
        "tuned physics": "Physics fitted to your history",
    }.get(basis, f"A {basis}")
    if not result["occupancy_sample_count"]:
        occupancy = "Standard physics, as the history has no runway entry times"
    if result["is_network_skipped"]:
        occupancy += "; this copy has no PyTorch, so it did not try the neural network"
    return (
        (
            "History",
            f"{format_count(training['departures'], 'departure')} and {format_count(training['arrivals'], 'arrival')}, "
            f"{_format_time(training['first'])} to {_format_time(training['last'])} UTC",
        ),
        ("Taxi-out", "A trained model" if result["is_taxi_out_trained"] else "Physics that learns as flights depart"),
        ("Occupancy", occupancy),
        *([("SIDs", _SID_PROPOSAL_TEXT)] if result["has_sid_proposal"] else []),
    )
