"""The airport editor, on the synthetic airport of `support.airport_factory` with a stranded stand, G03."""

import json
import signal
import subprocess
import sys

import pytest
from gui.setup_driver import EditorDriver, choose_menu_item, list_secondary_windows
from PySide6.QtCore import Qt
from support.airport_factory import PROJECTION, STANDS, build_document, build_feature

import holdshort
from holdshort.cli.main import main
from holdshort_gui.state.editor.editor import SidProposal

STRANDED_STAND = (1850, 700)


class SyntheticEditorDriver(EditorDriver):
    """Takes points in the factory's coordinates."""

    def to_position(self, point):
        return super().to_position(self.state.airport.projection.to_xy(*PROJECTION.to_latlon(*point)))

    def zoom_to(self, point):
        self.window.map.zoom_to(self.window.map.to_airport_point(self.to_position(point)))

    def save_model(self):
        self.press_keys("Ctrl+S")
        return holdshort.load(self.state.path)


@pytest.fixture
def airport_path(tmp_path):
    document = build_document(build_feature("stand", "G03", STRANDED_STAND)) | {"name": "survey 2026"}
    for index, feature in enumerate(document["features"]):
        feature["id"], feature["properties"]["Surveyor"] = index, {"team": ["north"]}
    (path := tmp_path / "airport.geojson").write_text(json.dumps(document))
    return path


@pytest.fixture
def editor(start_app, airport_path):
    app = start_app(airport_path)
    app.press_keys("Ctrl+E")
    driver = SyntheticEditorDriver(app)
    yield driver
    driver.state.request_close()


def test_route_command_shows_connected_stand_name_areas_and_standard_route(editor, airport_path, capsys):
    assert editor.get_problem_names() == ["G03"]
    editor.click_row(editor.window.tabs.problem_list, "G03")
    assert (editor.to_position(STRANDED_STAND) - editor.window.map.get_bounds().center()).manhattanLength() < 1
    editor.click_button("Whole airport")
    editor.click_button("Connect stand")
    editor.click_points(STRANDED_STAND, (1850, 400))
    assert editor.state.route.taxiways == ("B", "C", "A", "A1")

    editor.press_keys("Esc")
    editor.click_points((2000, 300))
    editor.set_properties(name="DELTA")
    editor.draw_shape("Control area", (900, 300), (2100, 300), (2100, 760), (900, 760), name="NORTH APRON")
    editor.draw_shape("Control area", (-50, -50), (3050, -50), (3050, 290), (-50, 290), name="TWR")
    editor.draw_shape("Standard route", STRANDED_STAND, (2000, 330), name="EAST")
    assert (editor.state.route.standard_route, editor.state.route.sectors) == ("EAST", ("NORTH_APRON", "TWR"))
    assert editor.get_problem_names() == []

    editor.press_keys("Ctrl+S")
    assert main(["route", str(airport_path), "G03", "09", "--json"]) == 0
    output = capsys.readouterr().out
    assert all(text in output for text in ("G03", "DELTA", "NORTH_APRON", "TWR"))
    assert main(["route", str(airport_path), "G03", "09"]) == 0
    assert "EAST" in capsys.readouterr().out


def test_save_keeps_unknown_members_and_unedited_features(editor, airport_path):
    original = json.loads(airport_path.read_text())
    editor.click_points((2000, 300))
    editor.set_properties(name="DELTA")
    editor.press_keys("Ctrl+S")
    next(item for item in original["features"] if item["properties"]["name"] == "D")["properties"]["name"] = "DELTA"
    assert json.loads(airport_path.read_text()) == original


def test_one_way_and_wingspan_limits_change_the_route(editor):
    editor.click_points(STANDS["G01"], (1000, 300))
    editor.set_properties(direction="One-way to north")
    assert editor.state.route.taxiways[:2] == ("B", "D")
    editor.set_properties(direction="One-way to south", wingspan_code="C")
    model = editor.save_model()
    assert (
        "C" in model.route("G01", "09", type="A320").taxiways,
        "C" in model.route("G01", "09", type="A388").taxiways,
    ) == (True, False)


def test_delete_undo_and_redo_update_the_route(editor):
    editor.click_points(STANDS["G01"], (1000, 300))
    uses_taxiway = []
    for key in ("Del", "Ctrl+Z", "Ctrl+Y", "Ctrl+Z"):
        editor.press_keys(key)
        uses_taxiway.append("C" in editor.state.route.taxiways)
    assert (uses_taxiway, editor.state.is_modified) == ([False, True, False, True], False)


def test_new_taxiway_joins_the_taxiways_that_it_crosses(editor):
    editor.draw_shape("Taxiway", (1250, 600), (1250, 100), name="K")
    assert editor.save_model().route("G01", "09", closed=["C", "D"]).taxiways == ("B", "K", "A", "A1")


def test_dragged_taxiway_end_reconnects(editor):
    editor.zoom_to((1000, 300))
    editor.click_points((1000, 300))
    editor.drag_point((1000, 200), (800, 203))
    route = editor.save_model().route("G01", "09", closed=["D"])
    assert route.distance_m == pytest.approx(100 + 400 + 283 + 800 + 200, abs=5)


def test_holding_point_moves_only_along_taxiways(editor):
    editor.zoom_to((0, 100))
    editor.click_button("Holding point")
    editor.click_points((2, 90))
    editor.drag_point((0, 90), (200, 100))
    assert "must be on a taxiway" in editor.window.status_bar.text
    editor.drag_point((0, 90), (5, 150))
    route = editor.save_model().route("G01", "09")
    assert route.distance_m - route.holding_distance_m == pytest.approx(150, abs=3)


def test_selected_stands_connect_to_the_nearest_taxiway(editor):
    editor.get_problem_names()
    editor.click_points(STRANDED_STAND, modifiers=Qt.KeyboardModifier.ShiftModifier)
    editor.click_button("Connect to the nearest taxiway")
    assert editor.save_model().route("G03", "27").distance_m == pytest.approx(300 + 150 + 200 + 1000 + 200, abs=2)


def test_invalid_edit_is_reverted_with_its_cause(editor):
    editor.click_points(STANDS["G01"])
    editor.set_properties(name="G02")
    assert "has the same name" in editor.window.status_bar.text
    assert (editor.state.is_modified, editor.window.inspector.fields.get_values()["name"]) == (False, "G01")


def test_sids_configurations_and_dependencies_are_saved(editor):
    editor.state.sid_proposal = SidProposal({"NORTH1": "N", "SOUTH1": "S"})
    editor.click_tab(editor.window.tabs, "SIDs")
    editor.click_button("Add SID")
    editor.set_properties(name="NORTH1", heading_deg="15")
    editor.click_button("Add SID")
    editor.set_properties(name="NOHEADING1")
    editor.click_button("Accept the proposed groups")
    editor.click_tab(editor.window.tabs, "Runways")
    editor.click_button("Add configuration")
    editor.set_properties(name="WEST", departure_runways="27", arrival_runways="27", sids="NORTH1=SOUTH1")
    editor.click_button("Override a dependency")
    editor.set_properties(dependency="crossing")
    airport = editor.save_model().airport
    assert (airport.sids, airport.sid_groups) == ({"NORTH1": 15}, {"NORTH1": "N", "SOUTH1": "S"})
    configuration = airport.configurations["WEST"]
    assert (configuration.departure_runways, configuration.sids) == (("27",), (("NORTH1", "SOUTH1"),))
    assert [(item.runways, item.dependency) for item in airport.dependencies] == [(("09", "27"), "crossing")]


def test_second_editor_of_the_same_file_is_the_first(editor):
    editor.app.activate_window()
    choose_menu_item(editor.app, "Edit the airport…")
    assert list_secondary_windows(editor.app) == [editor.window]


def test_quitting_with_unsaved_changes_asks_first(editor, airport_path):
    editor.click_points((2000, 300))
    editor.set_properties(name="DELTA")
    assert not editor.app.window.close()
    editor.click_button("Save and close")
    assert "DELTA" in airport_path.read_text()
    assert not list_secondary_windows(editor.app)


def test_edited_pack_goes_live_with_its_models_and_board(live_driver, demo_model):
    def get_forecasts_s():
        return {row.key: row.forecast.taxi_out_s for row in live_driver.controller.snapshot.board.rows if row.forecast}

    live_driver.click_stage("TST1", "O")
    previous_forecasts_s = get_forecasts_s()
    live_driver.press_keys("Ctrl+E")
    editor = EditorDriver(live_driver)
    editor.draw_shape("Taxiway", (180, 288), (150, 400), name="Z")
    editor.click_button("Save and use on the board")
    live_driver.activate_window()
    model = live_driver.controller.session.model
    assert model.airport.find_taxiway_name("Z")
    assert model.forests.keys() == demo_model.forests.keys()
    assert get_forecasts_s() == pytest.approx(previous_forecasts_s, abs=20)
    choose_menu_item(live_driver, "Restore the previous pack")
    assert live_driver.controller.session.model.identity == demo_model.identity


def test_kill_during_save_leaves_the_earlier_file(airport_path):
    script = """
import json, os, pathlib, signal, sys
from holdshort_gui.state.editor.editor import AirportEditor, EditorSource, SidProposal
path = pathlib.Path(sys.argv[1])
source = EditorSource.from_geojson(path, json.loads(path.read_text()), SidProposal())
editor = AirportEditor(lambda callback: None, source, "", print)
editor.add_feature("sid", "SID{}", heading_deg=10)
def write_part(path, text, **options):
    path.write_bytes(text[:100].encode())
    os.kill(os.getpid(), signal.SIGKILL)
pathlib.Path.write_text = write_part
editor.save_document()
"""
    original_bytes = airport_path.read_bytes()
    assert subprocess.run([sys.executable, "-c", script, airport_path], timeout=60).returncode == -signal.SIGKILL
    assert airport_path.read_bytes() == original_bytes
