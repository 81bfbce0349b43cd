"""Fuzz target for packs, forest tables and turnaround parameters.

A valid checksum is appended to forest tables, so that inputs reach the parser.
"""

import zlib

import msgspec
import numpy as np
from support.lightgbm_factory import train_booster
from support.turnaround_factory import build_parameters, build_stump, load_turnaround_pack, simulate_turnarounds

from holdshort import Tower
from holdshort.engine.state import StateSnapshot
from holdshort.forecast import targets
from holdshort.history import History
from holdshort.inference import Forest, ForestTables
from holdshort.storage.pack import read_pack, write_pack
from holdshort_training.export.forest_compiler import compile_forest

EVENTS = [(time, event) for time, _, event in History(simulate_turnarounds(4)).iter_events(assigned=True)]
TRAINED_PARAMETERS = msgspec.json.encode(build_parameters(targets.TARGETS))


def build_seeds(scratch_directory):
    write_pack(scratch_directory / "seed.holdshort", {"name": "Example"}, {"a.json": b"{}", "forests/b": b"tables"})
    # The last forest has enough trees for sparse masks.
    forests = [
        compile_forest([train_booster(seed, tree_count, num_leaves=leaf_count)]).tables
        for seed, tree_count, leaf_count in ((0, 1, 4), (9, 3, 13), (60, 1, 64), (1, 640, 2))
    ]
    forests += [build_stump(targets.TAXI_IN), build_stump(targets.OFF_BLOCK_DELAY)]
    parameters = [TRAINED_PARAMETERS, msgspec.json.encode(build_parameters())]
    return [(scratch_directory / "seed.holdshort").read_bytes(), *(tables[:-4] for tables in forests), *parameters]


def run_engine(model):
    """Forecast and learn every target. What is learned must be valid in a journal."""
    tower = Tower(model)
    for index, (time, event) in enumerate(EVENTS):
        tower.update(event, time)
        if index % 6 == 4:
            assert all(row.forecast.in_block_high for row in tower.board(time).arrivals if row.forecast)
    tower.accuracy(time)
    msgspec.json.decode(msgspec.json.encode(tower._state.to_snapshot()), type=StateSnapshot)


def run_target(data, scratch_directory):
    path = scratch_directory / "pack.holdshort"
    if data.startswith(b"PK"):
        path.write_bytes(data)
        read_pack(path)
    elif data.startswith(b"{"):
        run_engine(load_turnaround_pack(path, data))
    else:
        run_forest(data + zlib.crc32(data).to_bytes(4, "little"), path)


def run_forest(data, pack_path):
    tables = ForestTables.from_bytes(data)
    forest, values = Forest(tables), np.append(tables.cuts, [np.nan, -np.inf])
    # One full block and one partial block.
    rows = np.random.default_rng(0).choice(values, (50, forest.feature_count))
    assert forest.predict(rows).tolist() == [forest.predict_one(row) for row in rows]
    for target in (targets.TAXI_IN, targets.OFF_BLOCK_DELAY):
        if forest.feature_count == len(target.schema):
            run_engine(load_turnaround_pack(pack_path, TRAINED_PARAMETERS, **dict.fromkeys(target.forest_names, data)))
