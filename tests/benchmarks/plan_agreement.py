"""Replays a real day with a board every two minutes, and measures how well the plan agrees with the forecasts."""

from collections import Counter, defaultdict
from datetime import UTC, datetime, time, timedelta
from itertools import combinations
from statistics import fmean

from benchmarks.datasets import CHANGI, INCHEON, require_data
from benchmarks.plan_stability import iter_replay_times
from benchmarks.timing import print_table
from holdshort import Stage, Tower, load, read_movements

STEP = timedelta(minutes=2)
GROUPS = {Stage.TAXIING: "taxiing", Stage.LINED_UP: "lined up"}


def count_agreements(board, counts, forecasts):
    rows = [row for row in board.rows if row.planned and row.planned.ttot and row.forecast]
    for row in rows:
        group = GROUPS.get(row.stage, "at the stand")
        forecasts[group].append((row.key, row.forecast))
        counts[group] += 1
        counts[f"{group} inside"] += row.forecast.takeoff_low <= row.planned.ttot <= row.forecast.takeoff_high
    for first, second in combinations([row for row in rows if row.stage is Stage.TAXIING], 2):
        if abs(gap_s := (second.forecast.takeoff - first.forecast.takeoff).total_seconds()) > 60:
            counts["pairs"] += 1
            counts["pairs in order"] += gap_s > 0


def measure_dataset(dataset):
    """Return a row for each group of flights. Errors are of the flights that take off within the day."""
    tower, counts, forecasts, atots = Tower(load(dataset.get_pack_path())), Counter(), defaultdict(list), {}
    start = datetime.combine(dataset.score_from, time(), UTC) - timedelta(hours=9)
    flights = read_movements(dataset.movements).flights
    for now, _ in iter_replay_times(tower, flights, start, start + timedelta(1), STEP):
        board = tower.board(now)
        count_agreements(board, counts, forecasts)
        atots |= {row.key: row.flight.atot for row in board.rows if row.flight.atot}
    rows = []
    for group in sorted(forecasts):
        outcomes = [(forecast, atots[key]) for key, forecast in forecasts[group] if key in atots]
        rows.append(
            (
                f"{dataset.name}, {group}",
                f"{counts['pairs in order'] / counts['pairs']:.2%} of {counts['pairs']:,}"
                if group == "taxiing"
                else "",
                f"{counts[f'{group} inside'] / counts[group]:.1%} of {counts[group]:,}",
                f"{fmean(abs((forecast.takeoff - atot).total_seconds()) for forecast, atot in outcomes):.1f} s",
                f"{fmean(forecast.takeoff_low <= atot <= forecast.takeoff_high for forecast, atot in outcomes):.1%}",
            )
        )
    return rows


def main():
    require_data()
    print_table(
        "One replayed day; pairs that are forecast within a minute are not counted",
        ("Flights", "Pairs in forecast order", "TTOT in the interval", "Forecast MAE", "Covered"),
        [row for dataset in (CHANGI, INCHEON) for row in measure_dataset(dataset)],
    )


if __name__ == "__main__":
    main()
