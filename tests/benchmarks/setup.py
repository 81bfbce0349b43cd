"""Benchmarks of the app's set-up: the editor on Amsterdam's layout, Changi's set-up, and the training bundle.

From tests/: `xvfb-run -s "-screen 0 1920x1080x24" python -m benchmarks.setup [editor] [changi] [bundle]`.
`bundle` requires `make bundle-training` and xdotool, and is not run by default.
"""

import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from functools import partial
from itertools import pairwise
from pathlib import Path

from gui.setup_driver import EditorDriver
from gui.setup_scenario import run_scenario
from gui.window_driver import WindowDriver
from PySide6.QtCore import QPointF, Qt, QTimer

from benchmarks.datasets import DATA_DIRECTORY, get_cache_path, require_data
from benchmarks.timing import SpeedTarget, print_table, print_targets, run_program
from holdshort import load

BUNDLE_DIRECTORY = Path(os.environ.get("HOLDSHORT_BUNDLE", Path(__file__).parents[2] / "dist" / "holdshort-training"))
ROUND_COUNT = 3


def iter_editor_actions(editor):
    """Yield each action's name and function. Undoing them afterwards restores the document."""
    state, editor_map = editor.state, editor.window.map
    stand = state.airport.find_stand("D7")
    corners = [
        editor_map.to_airport_point(QPointF(editor_map.width() * x, editor_map.height() * y))
        for x, y in ((0.3, 0.2), (0.7, 0.2), (0.7, 0.8), (0.3, 0.8))
    ]
    yield "Select a stand, with its route", partial(editor.click_points, (stand.x, stand.y))
    route_point = state.route.get_point_at(state.route.distance_m * 0.6)
    yield "Select a taxiway", partial(editor.click_points, route_point)
    yield "Name it", partial(state.update_properties, {"name": "Z9"})
    yield "Set a wingspan limit", partial(state.update_properties, {"wingspan_code": "E"})
    yield "Delete it", partial(editor.press_keys, "Del")
    yield "Undo", partial(editor.press_keys, "Ctrl+Z")
    for label, points in (("Control area", corners), ("Standard route", [route_point]), ("Taxiway", corners[::2])):
        editor.click_button(label)
        editor.click_points(*points)
        yield f"Add a {label.lower()}", partial(editor.press_keys, "Return")
    editor.press_keys("Esc")
    yield "Save", partial(editor.press_keys, "Ctrl+S")


def benchmark_editor(home_directory):
    """Measure CPU time: the UI thread's maximum between ticks of a 1 ms timer, and the worker's total."""
    if not (layout_path := get_cache_path("amsterdam-osm.geojson")).exists():
        run_program("holdshort-train", "airport", DATA_DIRECTORY / "layouts/overpass/EHAM.json", "-o", layout_path)
    app = WindowDriver(home_directory, shutil.copy(layout_path, home_directory), size=(1920, 1080))
    app.press_keys("Ctrl+E")
    editor, times_by_action = EditorDriver(app), {}
    tick_times, timer = [], QTimer(interval=1, timerType=Qt.TimerType.PreciseTimer)
    timer.timeout.connect(lambda: tick_times.append(time.thread_time()))
    timer.start()
    for _ in range(ROUND_COUNT):
        for name, action in iter_editor_actions(editor):
            editor.get_problem_names()
            tick_times[:], start_worker_s = [time.thread_time()], time.process_time() - time.thread_time()
            action()
            editor.wait_until_idle()
            blocking_s = max(end - start for start, end in pairwise([*tick_times, time.thread_time()]))
            worker_s = time.process_time() - time.thread_time() - start_worker_s
            times_by_action.setdefault(name, []).append((blocking_s, worker_s))
        while editor.state.can_undo:
            editor.press_keys("Ctrl+Z")
    editor.state.request_close()
    app.window.close()
    rows = [
        (name, *(1000 * statistics.median(column) for column in zip(*times, strict=True)))
        for name, times in times_by_action.items()
    ]
    print_table(
        "Editor actions, median CPU", ["Action", "UI blocked, ms", "Worker, until the route is updated, ms"], rows
    )
    ui_ms, worker_ms = (max(row[index] for row in rows) for index in (1, 2))
    measurement = f"{ui_ms:.0f} ms on the UI thread; then {worker_ms:.0f} ms on a worker to update the route"
    return SpeedTarget("Editor: the slowest action at Amsterdam", measurement, "", "", "50 ms", ui_ms <= 50)


def benchmark_changi(home_directory):
    start_time, start_cpu_s = time.monotonic(), sum(os.times()[:4])
    outcome = run_scenario(home_directory, DATA_DIRECTORY, "changi", os.environ.get("HOLDSHORT_SCREENSHOTS"))
    wall_s, cpu_s = time.monotonic() - start_time, sum(os.times()[:4]) - start_cpu_s
    measurement = f"{wall_s:.0f} s; {cpu_s:.0f} s of CPU"
    return SpeedTarget(
        "Set-up: Changi, from files to live", measurement, "", outcome["headline"], "300 s", wall_s < 300
    )


def run_xdotool(*arguments):
    command = ["xdotool", *map(str, arguments)]
    return subprocess.run(command, check=True, capture_output=True, text=True, timeout=60).stdout


def focus_window(title_pattern):
    window_id = run_xdotool("search", "--sync", "--onlyvisible", "--name", title_pattern).split()[-1]
    run_xdotool("windowfocus", "--sync", window_id, "sleep", 2)


def choose_files(window_title, dialog_title, *paths):
    focus_window(window_title)
    run_xdotool("key", "ctrl+o")
    focus_window(dialog_title)
    enter_text(" ".join(f'"{path}"' for path in paths))


def enter_text(text, tab_count=0):
    run_xdotool("key", *["Tab"] * tab_count, "shift", "type", "--delay", 30, text)
    run_xdotool("key", "Return", "sleep", 2)


def press_forward_until(predicate, timeout_s=300):
    deadline = time.monotonic() + timeout_s
    while not predicate():
        assert time.monotonic() < deadline, "timed out"
        run_xdotool("key", "ctrl+Return", "sleep", 3)


def benchmark_bundle(home_directory):
    """Set up Incheon in the bundled app, with key events from the X server."""
    directory, settings_path = DATA_DIRECTORY / "incheon", home_directory / "holdshort" / "settings.json"
    environment = {name: os.environ[name] for name in ("DISPLAY", "XAUTHORITY") if name in os.environ}
    environment |= dict.fromkeys(("HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME"), str(home_directory))
    start_time = time.monotonic()
    with subprocess.Popen([BUNDLE_DIRECTORY / "holdshort-tower"], env=environment) as app:
        try:
            choose_files("demo", "Open a pack", *sorted(directory.glob("RKSI.*")))
            focus_window("Set up an airport")
            press_forward_until(lambda: any(home_directory.glob("holdshort/airports/*.geojson")))
            choose_files("Set up an airport", "Add files", directory / "tower_log_20191223.xlsx")
            focus_window("Set up an airport")
            # From the time zone, Tab passes the date, the date order and the columns before SPT and RAM.
            for text, tab_count in (("Asia/Seoul", 0), ("2019-12-23", 1), ("Stand", 13), ("AOBT", 1)):
                enter_text(text, tab_count)
            press_forward_until(lambda: settings_path.exists() and json.loads(settings_path.read_text())["live_model"])
            focus_window("Incheon")
        finally:
            app.kill()
    manifest = load(json.loads(settings_path.read_text())["live_model"]).manifest
    result = f"{manifest['training']['departures']} departures"
    measurement = f"{time.monotonic() - start_time:.0f} s"
    return SpeedTarget("Set-up: Incheon, in the bundle", measurement, "", result, "live", True)


BENCHMARKS = {"editor": benchmark_editor, "changi": benchmark_changi, "bundle": benchmark_bundle}

if __name__ == "__main__":
    require_data()
    targets = []
    for name in sys.argv[1:] or ("editor", "changi"):
        with tempfile.TemporaryDirectory() as home_directory:
            targets.append(BENCHMARKS[name](Path(home_directory)))
    print_targets("The set-up", targets)
