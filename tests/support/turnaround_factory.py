"""Simulated turnarounds, and packs with hand-made turnaround models."""

import random
from datetime import UTC, datetime, timedelta

import msgspec
import numpy as np

from holdshort import Flight, Model, load
from holdshort.forecast import LinearBaseline, TargetPredictor, TurnaroundParameters, TypicalTimes, targets
from holdshort.inference import ForestTables
from holdshort.storage import TURNAROUND_MEMBER, encode_taxi_model, get_forest_member, write_pack

START = datetime(2025, 3, 3, 6, tzinfo=UTC)


def get_time(minutes):
    return START + timedelta(seconds=round(minutes * 60))


def simulate_turnarounds(count, seed=0):
    """One aircraft lands every 7 minutes. Taxi-in depends on its stand, and off-block on its lateness."""
    rng, flights = random.Random(seed), []
    for number in range(count):
        stand, sibt = number % 24, number * 7.0
        common = {"registration": f"REG{number}", "type": "A320", "stand": str(stand + 1), "runway": "09"}
        aldt = sibt + rng.choice((-15, -10, -5, 20, 35)) + rng.random()
        aibt = aldt + 4 + stand % 4 * 2 + rng.gauss(0, 0.5)
        aobt = max(sibt + 60, aibt + 45) + rng.expovariate(1 / 3)
        arrival_times = {"sibt": sibt, "threshold_crossing": aldt - 0.1, "aldt": aldt, "aibt": aibt}
        arrival_times["runway_exit"] = aldt + 1.2 + rng.gauss(0, 0.05)
        departure_times = {"sobt": sibt + 60, "aobt": aobt, "atot": aobt + 8 + rng.gammavariate(2, 2)}
        for callsign, times in ((f"ARR{number}", arrival_times), (f"DEP{number}", departure_times)):
            flights.append(Flight(callsign, **common, **{name: get_time(time) for name, time in times.items()}))
    return flights


def build_parameters(trained_targets=()):
    """Return the parameters as a JSON document, with a value in every table."""
    baselines = {
        target.name: LinearBaseline(target.term_set.priors, [{"09": 5.0} for _ in target.category_groups])
        for target in trained_targets
    }
    states = {}
    for target in targets.TARGETS:
        predictor = TargetPredictor(target)
        rows = np.ones((1, len(target.schema)))
        (prediction,) = predictor.predict_batch(targets.TargetInputs(rows, [0.0], [("09",) * 11], ["landing"]))
        predictor.learn_outcome(prediction, 60.0)
        states[target.name] = msgspec.structs.replace(predictor.to_state(), bias_effects=[[("1", 2.0, 3.0)]] * 4)
    typical_times = TypicalTimes({"1 09": 240.0, "2 09": 360.0}, {"DEP ": 7200.0})
    return msgspec.to_builtins(TurnaroundParameters(typical_times, baselines, states))


def build_stump(target, leaf_values=(-10.0, 10.0)):
    """Return the tables of one tree that splits on `elapsed_s`."""
    cut_counts, no_sets = np.ones(len(target.schema), np.intp), np.empty(0, np.intp)
    cut_counts[0] = 2
    cuts, is_split = np.append(0.0, np.full(len(cut_counts), np.inf)), np.array([True, False, False])
    return ForestTables(
        cut_counts, cuts, no_sets, no_sets, is_split, np.zeros(1, np.intp), np.array(leaf_values)
    ).to_bytes()


def load_turnaround_pack(path, parameters_json, **forests):
    """Write and load a pack in which each target has stumps, except for the tables in `forests`, by name."""
    members, features = encode_taxi_model(Model(None), {}) | {TURNAROUND_MEMBER: parameters_json}, {}
    for target in targets.TARGETS:
        for name in target.forest_names:
            members[get_forest_member(name, "tables")] = forests.get(name) or build_stump(target)
            features[name] = target.schema
    write_pack(path, {"features": features}, members)
    return load(path)
