"""Every event of a real day with a forecast at each off-block, the board, and `serve`, against the baseline release.

Each call counts with its best time of several runs. Every run is a new process, so the first search of each
route is included. The arguments name the parts to run: day, journal, board and serve (default: all).
"""

import json
import sys
import tempfile
from datetime import UTC, datetime, time, timedelta
from functools import cache
from itertools import count
from pathlib import Path
from statistics import fmean, quantiles

from support.protocol_client import encode_requests, iter_requests

from benchmarks.baseline_release import BASELINE_COMMIT, get_released_pack_path, run_both_versions
from benchmarks.datasets import CHANGI, INCHEON, require_data
from benchmarks.timing import SpeedTarget, print_targets
from holdshort import Flight, read_movements
from holdshort.tables import read_weather

DAY_REPLAY_SCRIPT = Path(__file__).with_name("day_replay.py")
BOARD_INTERVAL = timedelta(minutes=10)
SERVE_DAY_COUNT = 3
BASELINE_FIELDS = (
    "callsign", "type", "wake", "stand", "runway", "sid", "destination", "international", "restricted", "deicing",
    "entry", "sobt", "tobt", "ctot", "aobt", "runway_entry", "atot", "aldt", "aibt", "cancelled",
)  # fmt: skip


@cache
def build_requests(dataset, day_count=1, assigned=False):
    """Return the requests of the first `day_count` scored days of `dataset`."""
    start = datetime.combine(dataset.score_from, time(), UTC)
    end = start + timedelta(day_count)
    flights = [
        Flight(**{name: getattr(flight, name) for name in BASELINE_FIELDS})
        for flight in read_movements(dataset.movements).flights
        if (first_time := flight.aobt or flight.aldt) and start <= first_time < end
    ]
    observations = read_weather(dataset.weather).observations if dataset.weather else ()
    return list(iter_requests(flights, [item for item in observations if start <= item[0] < end], assigned=assigned))


def build_day_requests(dataset, day_count=1):
    """End the requests with `accuracy`, so that no version can leave learning outside the timed calls."""
    requests = build_requests(dataset, day_count)
    return [*requests, {"ask": "accuracy", "time": requests[-1]["time"]}]


def insert_board_requests(requests):
    board_time = requests[0]["time"]
    for request in requests:
        if "event" in request:
            yield request
            if request["time"] >= board_time:
                board_time = request["time"] + BOARD_INTERVAL
                yield {"ask": "board", "time": request["time"]}


def replay_requests(dataset, requests, *, with_journal=False, round_count=2):
    """Return each run's CPU seconds by method, for this checkout and for the baseline."""
    with tempfile.TemporaryDirectory() as directory:
        requests_path, run_numbers = Path(directory, "requests.jsonl"), count()
        requests_path.write_text(encode_requests(requests))

        def build_arguments():
            journal = [Path(directory, f"{next(run_numbers)}.sqlite")] if with_journal else []
            return ["-P", DAY_REPLAY_SCRIPT, get_released_pack_path(dataset), requests_path, *journal]

        runs_by_version = run_both_versions("python", build_arguments, round_count=round_count)
        return [[json.loads(run.output) for run in runs] for runs in runs_by_version]


def build_target(description, results, goal):
    """`results` has a (text, seconds) pair for this checkout and one for the baseline."""
    (text, seconds), (baseline_text, baseline_s) = results
    ratio = baseline_s / seconds
    return SpeedTarget(
        description, text, f"`{BASELINE_COMMIT}`, {baseline_text}", f"{ratio:.1f}×", f"{goal}×", ratio >= goal
    )


def find_best_durations_s(runs, method_name):
    return [min(durations_s) for durations_s in zip(*(run[method_name] for run in runs), strict=True)]


def summarize_day(runs):
    durations_s = find_best_durations_s(runs, "update") + find_best_durations_s(runs, "forecast")
    (accuracy_s,), departure_count = find_best_durations_s(runs, "accuracy"), len(runs[0]["forecast"])
    mean_s, percentile_s = (sum(durations_s) + accuracy_s) / departure_count, quantiles(durations_s, n=100)[-1]
    text = (
        f"{1e6 * mean_s:,.0f} µs a departure, {1e6 * accuracy_s / departure_count:,.0f} of them in the final "
        f"`accuracy`; 99 % of calls within {1e6 * percentile_s:,.0f} µs"
    )
    return text, mean_s


def summarize_boards(runs):
    mean_s = fmean(find_best_durations_s(runs, "board"))
    return f"{1000 * mean_s:.1f} ms for {fmean(runs[0]['board_rows']):.0f} flights", mean_s


def measure_day(dataset):
    runs = replay_requests(dataset, build_day_requests(dataset), round_count=3)
    return build_target(f"A day's events and forecasts, {dataset.name.title()}", map(summarize_day, runs), 2.5)


def measure_journaled_day(dataset):
    runs = replay_requests(dataset, build_day_requests(dataset), with_journal=True)
    return build_target(f"The day with a journal, {dataset.name.title()}", map(summarize_day, runs), 2.5)


def measure_board(dataset):
    runs = replay_requests(dataset, insert_board_requests(build_requests(dataset, assigned=True)))
    return build_target(f"`board`, {dataset.name.title()}", map(summarize_boards, runs), 3)


def measure_serve(dataset):
    """Time `SERVE_DAY_COUNT` days of lines, less the time to start and exit."""
    requests, arguments = build_day_requests(dataset, SERVE_DAY_COUNT), ["serve", get_released_pack_path(dataset)]
    busy_runs = run_both_versions("holdshort", arguments.copy, encode_requests(requests), round_count=2)
    idle_runs, results = run_both_versions("holdshort", arguments.copy, round_count=2), []
    for busy, idle in zip(busy_runs, idle_runs, strict=True):
        assert all(json.loads(line)["ok"] for line in busy[0].output.splitlines())
        line_s = (min(run.cpu_s for run in busy) - min(run.cpu_s for run in idle)) / len(requests)
        results.append((f"{1e6 * line_s:.0f} µs a line", line_s))
    return build_target(f"`serve`, {dataset.name.title()}", results, 2)


BENCHMARKS = {"day": measure_day, "journal": measure_journaled_day, "board": measure_board, "serve": measure_serve}


def measure_targets(names=BENCHMARKS):
    return (BENCHMARKS[name](dataset) for name in names for dataset in (CHANGI, INCHEON))


def main(names=BENCHMARKS):
    require_data()
    print_targets("Live operation", measure_targets(names))


if __name__ == "__main__":
    main(sys.argv[1:] or BENCHMARKS)
