"""The guided set-up, the table preview and retraining. Training uses simulated histories."""

import json
import os
import shutil
import signal
import subprocess
import sys
from copy import replace
from datetime import timedelta
from pathlib import Path

import pytest
from gui.setup_driver import SecondaryWindowDriver, choose_menu_item, drop_files, list_secondary_windows
from gui.window_driver import DEMO_PACK_PATH, START_TIME
from support.airport_factory import build_plain_geojson

from holdshort import Tower
from holdshort.storage import write_airport
from holdshort.tables import write_movements
from holdshort_gui.presenters.training_result import build_training_report
from holdshort_gui.state.settings import AppDirectories
from holdshort_gui.state.setup.flow import SetupStep
from holdshort_training.simulation.simulator import run_simulation


@pytest.fixture(scope="module")
def history(demo_model):
    """The three simulated days before the driver's clock, with no runway entry times."""
    start = START_TIME.replace(hour=0) - timedelta(days=3)
    flights = run_simulation(demo_model.airport, start=start, days=3, seed=5, departures_per_day=130).flights
    return [replace(flight, runway_entry=None) for flight in flights]


@pytest.fixture
def layout_path(tmp_path):
    """A layout that is not an airport file, as its features have no kind."""
    (path := tmp_path / "layout.geojson").write_text(build_plain_geojson())
    return path


def test_incheon_goes_from_files_to_live_board_under_xvfb(real_data):
    if shutil.which("xvfb-run") is None:
        pytest.skip("requires xvfb-run")
    display_command = ["xvfb-run", "-a", "-s", "-screen 0 1920x1080x24"]
    result = subprocess.run(
        [*display_command, sys.executable, "-m", "gui.setup_scenario", real_data, "incheon"],
        cwd=Path(__file__).parents[1],
        env=os.environ | {"QT_QPA_PLATFORM": "xcb"},
        capture_output=True,
        text=True,
        timeout=300,
    )
    assert result.returncode == 0, result.stderr
    outcome = json.loads(result.stdout)
    assert [outcome[key] for key in ("platform", "mode", "icao", "trained_departure_count")] == [
        "xcb",
        "live",
        "RKSI",
        553,
    ]
    assert outcome["board_stands"]
    assert all(outcome["board_stands"])


def test_dropped_layout_goes_live_without_history(start_app, layout_path):
    app = start_app()
    app.drop_file(layout_path)
    setup = SecondaryWindowDriver(app)
    for label in ("Next", "Skip the history", "Go live"):
        setup.click_button(label)
    app.window.close()
    restarted_app = start_app()
    assert restarted_app.controller.session.model.route("G01", "09").taxiways == ("B", "C", "A", "A1")
    assert not restarted_app.window.setup_offer.isVisible()


def test_unreadable_layout_names_the_file_and_blocks_the_step(start_app, tmp_path):
    (path := tmp_path / "notes.xml").write_text("<notes/>")
    app = start_app()
    app.drop_file(path)
    setup = SecondaryWindowDriver(app)
    assert setup.window.layout_page.error_label.text().startswith("! notes.xml: not a layout")
    assert not setup.state.can_continue


def test_app_without_training_says_where_to_get_it(start_app, monkeypatch, tmp_path):
    app = start_app()
    monkeypatch.setattr(sys, "frozen", True, raising=False)
    monkeypatch.setattr(sys, "executable", str(tmp_path / "holdshort-tower"))
    app.click_button("Set up an airport…")
    assert "holdshort-training bundle" in SecondaryWindowDriver(app).get_visible_text()


def test_confirmed_mapping_applies_to_the_next_list(start_app, tmp_path):
    (path := tmp_path / "list.csv").write_text("Flight,Target,Gate,Pier\nONE,2026-03-03 09:10,X,11\nBAD,,X,12\n")
    app = start_app(DEMO_PACK_PATH)
    app.drop_file(path)
    preview = SecondaryWindowDriver(app)
    panel = preview.window.panel
    assert "--" not in panel.error_label.text()
    preview.map_columns(panel, Target="tobt", Pier="stand")
    preview.enter_values(panel.fields, timezone="Europe/Paris")
    assert [[cell.text for cell in row.cells[:2]] for row in panel.diagnostic_list.rows] == [["3", "Skipped"]]
    preview.click_button("Import")
    app.window.close()

    path.write_text("Flight,Target,Gate,Pier\nTWO,2026-03-03 09:20,X,21\n")
    app = start_app()
    app.drop_file(path)
    cells = [app.get_cell(callsign, title).text for callsign in ("ONE", "TWO") for title in ("TOBT", "Stand")]
    assert (cells, list_secondary_windows(app)) == (["0810", "11", "0820", "21"], [])


@pytest.mark.parametrize("is_killed", [False, True])
def test_interrupted_training_changes_no_file(live_driver, history, tmp_path, is_killed):
    write_movements(history, history_path := tmp_path / "history.csv")
    choose_menu_item(live_driver, "Train again…")
    setup = SecondaryWindowDriver(live_driver)
    drop_files(setup.window, history_path)
    setup.wait_until_idle()
    setup.start_training()
    setup.wait_until(lambda: len(setup.state.training_steps) > 1)
    live_driver.click_stage("TST1", "O")
    assert live_driver.get_cell("TST1", "State").text == "Taxiing"
    (process_id,) = [pid for path in Path("/proc/self/task").glob("*/children") for pid in path.read_text().split()
                     if b"--supervised" in Path(f"/proc/{pid}/cmdline").read_bytes()]  # fmt: skip
    if is_killed:
        os.kill(int(process_id), signal.SIGKILL)
        setup.wait_until_idle()
    else:
        setup.click_button("Cancel")
    assert (setup.state.step, "stopped" in setup.window.error_label.text()) == (SetupStep.HISTORY, is_killed)
    assert not Path(f"/proc/{process_id}").exists()
    assert not list((tmp_path / "data" / "airports").iterdir())


def test_retraining_on_the_journal_compares_switches_and_restores(start_app, tmp_path, demo_model, history):
    write_airport(demo_model.airport, airport_path := tmp_path / "airport.geojson")
    journal_path = AppDirectories(tmp_path, tmp_path / "data").get_journal_path(demo_model.airport.icao)
    journal_path.parent.mkdir()
    with Tower(demo_model, journal=journal_path) as tower:
        for day in (3, 2, 1):
            end = START_TIME.replace(hour=0) - timedelta(days=day - 1)
            flights = [item for item in history if item.atot and end - timedelta(days=1) <= item.atot < end]
            tower.import_flights(flights, end)
    app = start_app(airport_path)
    (path := tmp_path / "list.csv").write_text("callsign,stand,runway,tobt\nONE,11,07,2026-03-03 08:10\n")
    app.drop_file(path)
    app.edit_cell("ONE", "CTOT", "0840")
    untrained_identity = app.controller.session.model.identity

    choose_menu_item(app, "Train again…")
    setup = SecondaryWindowDriver(app)
    setup.click_button("Train")
    bars = setup.window.result_page.chart.bars
    assert [bar.label for bar in bars] == ["New pack", "Current pack", "Table by stand and runway"]
    assert all(20 < bar.mae_s < 600 for bar in bars)
    setup.click_button("Switch to the new pack")
    app.activate_window()
    assert app.controller.session.model.manifest["training"]["departures"] > 300
    assert app.get_cell("ONE", "CTOT").text == "0840"
    choose_menu_item(app, "Restore the previous pack")
    assert (app.controller.session.model.identity, app.get_cell("ONE", "CTOT").text) == (untrained_identity, "0840")


@pytest.mark.parametrize(
    ("new_mae_s", "is_significant", "expected_text"),
    [(140, True, ""), (140, False, "could be chance"), (160, False, "could be chance"), (160, True, "is worse")],
)
def test_only_a_significantly_better_pack_is_recommended(new_mae_s, is_significant, expected_text):
    time = START_TIME.isoformat()
    result = dict.fromkeys(("is_network_skipped", "is_taxi_out_trained", "has_sid_proposal"), False) | {
        "training": {"departures": 500, "arrivals": 0, "first": time, "last": time},
        "occupancy_basis": "physics",
        "occupancy_sample_count": 0,
        "scores": {
            "held_out_from": time,
            "held_out_departures": 100,
            "new_mae_s": new_mae_s,
            "current_mae_s": 150,
            "table_mae_s": 200,
            "is_difference_significant": is_significant,
            "is_current_trained_on_held_out": False,
        },
    }
    report = build_training_report(result, is_retraining=True)
    assert (report.is_recommended, bool(report.warning)) == (not expected_text, bool(expected_text))
    assert expected_text in report.warning
