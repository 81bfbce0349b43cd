"""The task that trains a pack on tables and a journal, and compares it with the pack in use."""

import json
from collections.abc import Callable, Sequence
from datetime import datetime
from pathlib import Path
from typing import Any

import msgspec

from holdshort import Flight, InputError, Model, Weather, load
from holdshort.airport import Airport
from holdshort.console import validate_output_path
from holdshort.engine import read_journal_history
from holdshort.history import History
from holdshort.storage import AIRPORT_MEMBER, read_airport_document, write_pack
from holdshort.tables import TableMapping, join_measured_movements, read_mapped_movements, read_weather
from holdshort_training.pipeline import fit_pack
from holdshort_training.reporting.metrics import SIGNIFICANCE_LEVEL, assign_time_blocks, compute_p_value
from holdshort_training.sid_groups import propose_sid_groups
from holdshort_training.tasks import convert_request
from holdshort_training.taxi.evaluation import OffBlockErrors, evaluate_model


class TrainPackRequest(msgspec.Struct, forbid_unknown_fields=True):
    output: str
    airport: str = ""
    """An airport file, or a pack whose airport is used."""
    movements: dict[str, TableMapping] = {}
    weather: dict[str, TableMapping] = {}
    journal: str = ""
    current_model: str = ""
    """A pack or an airport file to score on the held-out days."""


def run_task(fields: object, report_progress: Callable[[str], None]) -> dict[str, Any]:
    request = convert_request(fields, TrainPackRequest)
    validate_output_path(
        request.output, request.airport, request.journal, request.current_model, *request.movements, *request.weather
    )
    report_progress("Reading the history")
    document = read_airport_document(request.airport) if request.airport else None
    airport = Airport.from_geojson(document) if document else None
    current_model = load(request.current_model) if request.current_model else None
    flights, observations = _read_history(request, airport)
    # With no ICAO code, the app finds the journal by this name, so a retrained pack must keep it.
    name = current_model.name if current_model else (airport and airport.name) or Path(request.output).stem
    result = fit_pack(flights, observations, airport, name=name, progress=report_progress)
    scores = dict(result.manifest["scores"])
    if (new_errors := result.held_out_errors) is not None:
        scores["new_mae_s"] = new_errors.mae_s
        if current_model is not None:
            report_progress("Scoring the current pack")
            history = History(flights, observations)
            scores |= _compare_current_model(current_model, history, scores["held_out_from"], new_errors)
    if proposal := propose_sid_groups(flights):
        result.manifest["sid_proposal"] = {"groups": proposal.groups, "evidence": proposal.format_evidence()}
    # The original document keeps the properties that Holdshort does not read, for the editor.
    airport_members = {AIRPORT_MEMBER: json.dumps(document).encode()} if document else {}
    write_pack(request.output, result.manifest, result.members | airport_members)
    occupancy = result.manifest["occupancy"]
    return {
        "training": result.manifest["training"],
        "scores": scores,
        "is_taxi_out_trained": result.manifest["taxi_out"] != "learner",
        "occupancy_basis": occupancy["basis"],
        "occupancy_sample_count": occupancy["flights"],
        "is_network_skipped": occupancy.get("network_skipped", False),
        "has_sid_proposal": bool(proposal and airport and not airport.sid_groups and not airport.sids),
        "summary": result.summary,
    }


def _read_history(
    request: TrainPackRequest, airport: Airport | None
) -> tuple[Sequence[Flight], list[tuple[datetime, Weather]]]:
    flights, observations = read_journal_history(request.journal) if request.journal else ([], [])
    if request.movements:
        table_flights = read_mapped_movements({Path(path): item for path, item in request.movements.items()}).flights
        journal_keys = {_get_movement_key(flight) for flight in flights}
        flights = [*flights, *(flight for flight in table_flights if _get_movement_key(flight) not in journal_keys)]
    if not flights:
        raise InputError("there are no movements to train on")
    station = (airport.icao or None) if airport else None
    for path, mapping in request.weather.items():
        observations = [*observations, *read_weather(path, mapping.to_options(), station).observations]
    return join_measured_movements(flights), sorted(observations, key=lambda observation: observation[0])


def _get_movement_key(flight: Flight) -> tuple[str, datetime | None]:
    """Return a key by which a table's row matches the journal's record. Tables often omit the seconds."""
    time = flight.atot or flight.aldt or flight.aobt or flight.sobt
    return flight.callsign, time and time.replace(second=0, microsecond=0)


def _compare_current_model(
    model: Model, history: History, held_out_from: str, new_errors: OffBlockErrors
) -> dict[str, Any]:
    """Replay all of `history`, so that `model` learns online as it did live, and test it against `new_errors`."""
    split_time = datetime.fromisoformat(held_out_from)
    last_training_time = model.manifest.get("training", {}).get("last")
    errors = evaluate_model(model, history, all_phases=False).select_off_block_errors(split_time.timestamp())
    blocks, _ = assign_time_blocks(errors.aobt)
    p_value = compute_p_value(new_errors.absolute_errors_s - errors.absolute_errors_s, blocks)
    return {
        "current_mae_s": errors.mae_s,
        "is_difference_significant": p_value < SIGNIFICANCE_LEVEL,
        "is_current_trained_on_held_out": bool(
            last_training_time and datetime.fromisoformat(last_training_time) > split_time
        ),
    }
