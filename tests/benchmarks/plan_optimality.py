"""Total delay of the plan on random 12-flight problems, against the optimum of OR-Tools CP-SAT.

Both keep each flight within `POSITION_SHIFT` positions of first come, first served. The solver's minima come from the
independent oracle of the tests. It needs `pip install ortools`.
"""

import argparse
from itertools import permutations
from random import Random
from statistics import mean, median
from time import process_time

from support.planner_harness import SIDS, PlannerHarness
from support.separation_oracle import OracleMovement, SeparationOracle

from benchmarks.timing import print_table
from holdshort.flights.controls import Setting, WakeScheme
from holdshort.planning.estimates import TaxiEstimate

FLIGHT_COUNT, POSITION_SHIFT = 12, 3
TYPE_WEIGHTS = {"A320": 10, "E190": 3, "B77W": 4, "B763": 1, "A388": 1, "AT76": 2, "C172": 0.5}


def build_problem(seed):
    """Return a harness, and in first come, first served order the keys, earliest times and minima."""
    random, harness, flights = Random(seed), PlannerHarness(), []
    is_recat, window_s = random.random() < 0.5, random.choice([120, 600, 1200])
    harness.apply_control(WakeScheme("recat-eu" if is_recat else "icao"))
    for index in range(FLIGHT_COUNT):
        (aircraft_type,), sid = random.choices([*TYPE_WEIGHTS], [*TYPE_WEIGHTS.values()]), random.choice([*SIDS])
        taxi = TaxiEstimate(random.randrange(420, 780), random.randrange(40, 75), 180, random.random() < 0.15)
        key, tobt = f"F{index:02}", 900 + random.randrange(window_s)
        harness.add_flight(key, taxi, type=aircraft_type, sid=sid, tobt=tobt)
        movement = OracleMovement("09R", aircraft_type, sid, taxi.occupancy_s, taxi.intersection)
        flights.append((tobt + taxi.unimpeded_s, key, movement))
    earliest_times, keys, movements = zip(*sorted(flights), strict=True)
    oracle = SeparationOracle(harness.airport, is_recat)
    return harness, keys, earliest_times, [[oracle.compute_minimum_s(a, b) for b in movements] for a in movements]


def compute_first_come_delay_s(earliest_times, minima_s):
    times = []
    for follower, earliest_time in enumerate(earliest_times):
        times.append(max([earliest_time, *(time + minima_s[leader][follower] for leader, time in enumerate(times))]))
    return sum(times) - sum(earliest_times)


def solve_exactly(earliest_times, minima_s):
    """Return the least total delay, from a model that assigns flights to positions."""
    from ortools.sat.python import cp_model

    model, indexes = cp_model.CpModel(), range(FLIGHT_COUNT)
    times = [model.new_int_var(earliest_times[0], earliest_times[-1] + 300 * FLIGHT_COUNT, "") for _ in indexes]
    is_at = {(f, p): model.new_bool_var("") for f in indexes for p in indexes if abs(f - p) <= POSITION_SHIFT}
    for index in indexes:
        model.add_exactly_one(variable for (flight, _), variable in is_at.items() if flight == index)
        model.add_exactly_one(variable for (_, position), variable in is_at.items() if position == index)
        model.add(times[index] >= sum(earliest_times[f] * v for (f, p), v in is_at.items() if p == index))
    for position in indexes[1:]:
        model.add(times[position] >= times[position - 1] + 60)
    for ((leader, first), is_leader), ((follower, second), is_follower) in permutations(is_at.items(), 2):
        # Flights that are far apart satisfy their minimum through the 60 s between neighbours.
        if leader != follower and first < second and minima_s[leader][follower] > 60 * (second - first):
            constraint = model.add(times[second] >= times[first] + minima_s[leader][follower])
            constraint.only_enforce_if(is_leader, is_follower)
    model.minimize(sum(times))
    solver = cp_model.CpSolver()
    solver.parameters.num_workers, solver.parameters.linearization_level = 1, 0
    if solver.solve(model) != cp_model.OPTIMAL:
        raise RuntimeError("CP-SAT did not prove an optimum")
    return round(solver.objective_value) - sum(earliest_times)


def measure_problem(seed):
    """Return the total delay of first come, first served, the plan and the optimum, and the last two's CPU time."""
    harness, keys, earliest_times, minima_s = build_problem(seed)
    harness.apply_control(Setting("position_shift", POSITION_SHIFT))
    start = process_time()
    ttots = harness.compute_ttots()
    plan_s = process_time() - start
    assert all(abs(keys.index(key) - position) <= POSITION_SHIFT for position, key in enumerate(ttots)), seed
    start = process_time()
    optimum_s = solve_exactly(earliest_times, minima_s)
    solver_s = process_time() - start
    plan_delay_s = sum(ttots.values()) - sum(earliest_times)
    return compute_first_come_delay_s(earliest_times, minima_s), plan_delay_s, optimum_s, plan_s, solver_s


def main(argv=()):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--problems", type=int, default=200)
    parser.add_argument("--first-seed", type=int, default=1000)
    args = parser.parse_args(argv)
    results = [measure_problem(seed) for seed in range(args.first_seed, args.first_seed + args.problems)]
    first_come_s, plan_delays_s, optima_s, plan_times_s, solver_times_s = zip(*results, strict=True)
    gaps = [delay_s / optimum_s - 1 for delay_s, optimum_s in zip(plan_delays_s, optima_s, strict=True)]
    print_table(
        f"{args.problems} random problems of {FLIGHT_COUNT} flights, at most {POSITION_SHIFT} positions moved",
        ("Measure", "Figure"),
        [
            ("Total delay above the optimum", f"{sum(plan_delays_s) / sum(optima_s) - 1:.2%}"),
            ("The same, in the worst problem", f"{max(gaps):.2%}"),
            ("Problems solved optimally", f"{mean(gap == 0 for gap in gaps):.0%}"),
            ("Total delay against first come, first served", f"{sum(plan_delays_s) / sum(first_come_s) - 1:.1%}"),
            ("Median CPU time of the plan", f"{1000 * median(plan_times_s):.2f} ms"),
            ("Median CPU time of CP-SAT", f"{1000 * median(solver_times_s):.0f} ms"),
        ],
    )


if __name__ == "__main__":
    main(None)
