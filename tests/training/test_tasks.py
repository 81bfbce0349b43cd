"""`holdshort-train task`, the entry point of the app's subprocess."""

import json
import subprocess
import sys
from copy import replace
from datetime import UTC, datetime, timedelta

import pytest

import holdshort
from holdshort.storage import DEMO_DIRECTORY
from holdshort.tables import write_movements
from holdshort_training.simulation.simulator import run_simulation
from holdshort_training.tasks import train_pack

SCRIPT_WITHOUT_TORCH = """
import sys
from importlib.machinery import PathFinder
find_spec, hidden_names = PathFinder.find_spec, ("torch", "onnx", "sklearn", "xgboost")
PathFinder.find_spec = lambda name, *arguments: None if name in hidden_names else find_spec(name, *arguments)
from holdshort_training.cli.main import main
sys.exit(main())
"""


def run_task(request):
    command = [sys.executable, "-c", SCRIPT_WITHOUT_TORCH, "task"]
    result = subprocess.run(command, input=json.dumps(request), capture_output=True, text=True, timeout=120)
    return result.returncode, list(map(json.loads, result.stdout.splitlines()))


def test_training_without_torch_fits_physics_and_says_so(tmp_path, demo_day):
    output_path, movements_path = tmp_path / "new.holdshort", tmp_path / "movements.csv"
    # Each departure holds the runway 30 s longer than the default physics expects.
    flights = [flight for flight in demo_day[0] if flight.runway_entry]
    write_movements([replace(item, atot=item.atot + timedelta(seconds=30)) for item in flights], movements_path)
    exit_code, messages = run_task(
        {
            "task": "train_pack",
            "output": str(output_path),
            "airport": str(DEMO_DIRECTORY / "demo.holdshort"),
            "movements": {str(movements_path): {}},
            "weather": {str(DEMO_DIRECTORY / "weather.csv"): {"timezone": "UTC"}},
        }
    )
    assert (exit_code, messages[0]) == (0, {"progress": "Reading the history"})
    result = messages[-1]["result"]
    assert (result["occupancy_basis"], result["is_network_skipped"]) == ("tuned physics", True)
    assert any("PyTorch is not installed" in line for line in result["summary"])
    assert holdshort.load(output_path).airport.icao == "XWRN"


def test_retraining_tests_the_difference_from_the_current_pack(tmp_path, demo_model):
    def train_with_taxi_delay(name, delay_s, **request):
        delay, path = timedelta(seconds=delay_s), tmp_path / f"{name}.csv"
        write_movements([replace(item, aobt=item.aobt - delay, runway_entry=None) for item in departures], path)
        request |= {"output": str(tmp_path / name), "movements": {str(path): {}}}
        return train_pack.run_task(request, lambda step: None)["scores"]

    start = datetime(2026, 5, 1, tzinfo=UTC)
    flights = run_simulation(demo_model.airport, start=start, days=2, seed=5, departures_per_day=110).flights
    departures = [flight for flight in flights if flight.aobt]
    current_model = str(DEMO_DIRECTORY / "demo.holdshort")
    same, changed = (train_with_taxi_delay(f"{s}.holdshort", s, current_model=current_model) for s in (0, 1200))
    assert not same["is_difference_significant"]
    assert changed["is_difference_significant"]
    assert changed["new_mae_s"] < changed["current_mae_s"]


@pytest.mark.parametrize(
    ("request_object", "expected_text"),
    [
        ([], "task is one of"),
        ({"task": "import_layout", "paths": "a.dat"}, "paths"),
        ({"task": "import_layout", "paths": ["missing.dat"]}, "missing.dat"),
    ],
)
def test_invalid_request_gives_an_error_line(request_object, expected_text):
    exit_code, [message] = run_task(request_object)
    assert (exit_code, message["code"]) == (2, "invalid_input")
    assert expected_text in message["error"]


def test_supervised_task_exits_when_its_input_closes(tmp_path):
    request = {
        "task": "train_pack",
        "output": str(tmp_path / "new.holdshort"),
        "movements": {str(DEMO_DIRECTORY / "movements.csv"): {}},
    }
    command = [sys.executable, "-m", "holdshort_training", "task", "--supervised"]
    assert subprocess.run(command, input=f"{json.dumps(request)}\n".encode(), timeout=120).returncode == 1
    assert not list(tmp_path.iterdir())
