"""From the first start to a live board on a real airport, using only the mouse and keyboard.

From tests/: `xvfb-run -s "-screen 0 1920x1080x24" python -m gui.setup_scenario DATA AIRPORT [SCREENSHOTS]`.
It prints the outcome as JSON, and optionally saves each step in both palettes in the directory SCREENSHOTS.
"""

import json
import sys
import tempfile
from datetime import UTC, datetime
from pathlib import Path

from gui.setup_driver import EditorDriver, SecondaryWindowDriver, choose_menu_item
from gui.window_driver import WindowDriver
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

SCENARIOS = {
    "incheon": ("RKSI", ["tower_log_20191223.xlsx", "metar.csv"], datetime(2019, 12, 23, 0, tzinfo=UTC)),
    "changi": ("WSSS", ["departures.csv", "arrivals.csv"], datetime(2024, 7, 7, 0, tzinfo=UTC)),
}
RETRAINING_TABLES = {"incheon": "movements.csv", "changi": "departures.csv"}


def show_editor(app, save_screenshot):
    app.activate_window()
    app.press_keys("Ctrl+E")
    editor = EditorDriver(app)
    editor.get_problem_names()
    tabs = editor.window.tabs
    for index in range(tabs.count()):
        editor.click_tab(tabs, tabs.tabText(index))
        save_screenshot(editor.window, f"editor-{index + 1}")
    editor.window.close()


def show_retraining(app, table_path, save_screenshot):
    choose_menu_item(app, "Train again…")
    retraining = SecondaryWindowDriver(app)
    save_screenshot(retraining.window, "retraining")
    retraining.drop_files(table_path)
    retraining.click_button("Train")
    save_screenshot(retraining.window, "comparison")
    retraining.click_button("Keep the current pack")


def run_scenario(home_directory, data_directory, airport, screenshot_directory=None):
    def save_screenshot(window, name):
        for palette in ("day", "night") if screenshot_directory else ():
            app.controller.settings.palette = palette
            app.window.apply_theme()
            QTest.qWait(400)
            window.grab().save(f"{screenshot_directory}/{airport}-{palette}-{name}.png")

    icao, table_names, now = SCENARIOS[airport]
    directory = Path(data_directory, airport)
    app = WindowDriver(home_directory, now=now)
    save_screenshot(app.window, "offer")
    app.click_button("Set up an airport…")
    setup = SecondaryWindowDriver(app)
    save_screenshot(setup.window, "start")
    setup.drop_files(*(directory / f"{icao}.{name}" for name in ("groundnet.xml", "threshold.xml", "apt.dat")))
    save_screenshot(setup.window, "layout")
    setup.click_button("Next")
    setup.drop_files(*(directory / name for name in table_names))
    if airport == "incheon":
        save_screenshot(setup.window, "unmapped")
        panel = setup.window.history_page.panel
        setup.enter_values(panel.fields, timezone="Asia/Seoul", date="2019-12-23")
        setup.map_columns(panel, SPT="stand", RAM="aobt")
    save_screenshot(setup.window, "history")
    setup.start_training()
    setup.wait_until(lambda: len(setup.state.training_steps) > 4 or setup.state.is_idle)
    save_screenshot(setup.window, "training")
    setup.wait_until_idle()
    assert not setup.state.error_message, setup.state.error_message
    save_screenshot(setup.window, "result")
    headline = setup.window.result_page.headline.text()
    setup.click_button("Go live")
    app.activate_window()
    if airport == "incheon":
        app.drop_file(directory / table_names[0])
        preview = SecondaryWindowDriver(app)
        save_screenshot(preview.window, "flight-list")
        preview.click_button("Import")
    save_screenshot(app.window, "live")
    if screenshot_directory:
        show_editor(app, save_screenshot)
        show_retraining(app, directory / RETRAINING_TABLES[airport], save_screenshot)
    session, rows = app.controller.session, app.controller.snapshot.board.rows
    outcome = {
        "platform": QApplication.platformName(),
        "headline": headline,
        "mode": session.mode,
        "icao": session.model.airport.icao,
        "trained_departure_count": session.model.manifest["training"]["departures"],
        "board_stands": [row.flight.stand for row in rows],
    }
    app.window.close()
    return outcome


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as home_directory:
        print(json.dumps(run_scenario(Path(home_directory), *sys.argv[1:])))
