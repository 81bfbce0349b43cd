import dataclasses
import zlib
from concurrent.futures import ThreadPoolExecutor
from functools import cache

import lightgbm
import numpy as np
import pytest
import treelite
from hypothesis import given, settings
from hypothesis import strategies as st
from support import lightgbm_factory

from holdshort.errors import InputError
from holdshort.inference import Forest, ForestTables, sum_predictions
from holdshort_training.export.forest_compiler import compile_forest

BOOSTER_CONFIGS = {
    "stumps": [{"num_leaves": 2}],
    "7 leaves": [{"num_leaves": 7, "trees": 150}],
    "8 leaves": [{"num_leaves": 8}],
    "9 leaves": [{"num_leaves": 9}],
    "31 leaves, absolute error": [{"num_leaves": 31, "objective": "l1"}],
    "64 leaves": [{"num_leaves": 64}],
    "over 127 cuts per feature": [{"num_leaves": 64, "trees": 60, "max_bin": 1000, "min_data_in_bin": 1}],
    "no split at all": [{"min_gain_to_split": 1e30}],
    "missing read as zero": [{"use_missing": False}],
    "a mean of three": [
        {"num_leaves": 5},
        {"seed": 1, "objective": "quantile"},
        {"seed": 2, "num_leaves": 16},
    ],
}


@cache
def train_and_compile_forest(config_name):
    trained_boosters = [lightgbm_factory.train_booster(**settings) for settings in BOOSTER_CONFIGS[config_name]]
    return trained_boosters, compile_forest(trained_boosters)


def assert_matches_lightgbm(config_name, rows):
    trained_boosters, compiled_forest = train_and_compile_forest(config_name)
    forest = Forest.from_bytes(compiled_forest.tables)
    predictions = forest.predict(rows)
    expected = np.mean([booster.predict(rows, num_threads=1) for booster in trained_boosters], axis=0)
    np.testing.assert_allclose(predictions, expected, rtol=0, atol=1e-9)
    assert [forest.predict_one(row) for row in rows.tolist()] == predictions.tolist()
    for batch_size in (1, 11, 12, 33, 300):
        batch = np.resize(rows, (batch_size, lightgbm_factory.FEATURE_COUNT))
        assert forest.predict(batch).tolist() == np.resize(predictions, batch_size).tolist()


@pytest.mark.parametrize("config_name", BOOSTER_CONFIGS)
def test_forest_matches_lightgbm_at_thresholds_and_edge_cases(config_name):
    assert_matches_lightgbm(
        config_name, lightgbm_factory.generate_edge_case_rows(train_and_compile_forest(config_name)[0][0])
    )


value_strategy = st.floats() | st.floats(-3, 45) | st.sampled_from(lightgbm_factory.EDGE_CASE_VALUES)
row_strategy = st.lists(
    value_strategy, min_size=lightgbm_factory.FEATURE_COUNT, max_size=lightgbm_factory.FEATURE_COUNT
)


@settings(max_examples=100)
@given(st.sampled_from(list(BOOSTER_CONFIGS)), st.lists(row_strategy, min_size=1, max_size=5))
def test_forest_matches_lightgbm_on_arbitrary_input(config_name, rows):
    assert_matches_lightgbm(config_name, np.array(rows))


@pytest.mark.parametrize(("leaf_count", "tree_count"), [(7, 2200), (20, 300), (33, 1100)])
def test_large_forest_with_categorical_first_feature_matches_lightgbm(leaf_count, tree_count):
    rows, target = lightgbm_factory.generate_training_rows(0, 200)
    rows = np.roll(rows, -lightgbm_factory.CATEGORICAL_FEATURES[0], axis=1)
    settings = {"num_leaves": leaf_count, "min_data_in_leaf": 2, "min_data_per_group": 5, "cat_smooth": 1}
    settings |= {"learning_rate": 0.001, "num_threads": 1, "verbose": -1}
    booster = lightgbm.train(settings, lightgbm.Dataset(rows, target, categorical_feature=[0]), tree_count)
    forest = Forest.from_bytes(compile_forest([booster]).tables)
    assert "num_cat=1" in booster.model_to_string()
    for batch_size in (1, 5, 60, 200):
        np.testing.assert_allclose(
            forest.predict(rows[:batch_size]), booster.predict(rows[:batch_size]), rtol=0, atol=1e-9
        )


def test_treelite_model_matches_forest_tables():
    _, compiled_forest = train_and_compile_forest("a mean of three")
    rows, _ = lightgbm_factory.generate_training_rows(5, 200)
    predictions = treelite.gtil.predict(treelite.Model.deserialize_bytes(compiled_forest.treelite), rows, nthread=1)
    np.testing.assert_allclose(predictions.ravel(), Forest.from_bytes(compiled_forest.tables).predict(rows), atol=1e-9)


def test_compilation_is_deterministic():
    trained_boosters, compiled_forest = train_and_compile_forest("a mean of three")
    assert compile_forest(trained_boosters) == compiled_forest


@pytest.mark.parametrize(
    "settings",
    [
        {"zero_as_missing": True},
        {"linear_tree": True},
        {"reg_sqrt": True},
        {"objective": "poisson"},
        {"boosting": "rf", "bagging_freq": 1, "bagging_fraction": 0.5},
        {"num_leaves": 65},
    ],
)
def test_compiler_rejects_unsupported_booster(settings):
    with pytest.raises(ValueError, match=r"compiled|64 leaves"):
        compile_forest([lightgbm_factory.train_booster(trees=2, **settings)])


def test_forest_rejects_wrong_row_length():
    forest = Forest.from_bytes(train_and_compile_forest("stumps")[1].tables)
    assert forest.predict([]).shape == (0,)
    with pytest.raises(InputError, match="7 numbers"):
        forest.predict_one([1.0] * 6)
    with pytest.raises(InputError, match=r"shape \(n, 7\)"):
        forest.predict(np.zeros((3, 1)))


@pytest.mark.parametrize("row", [np.zeros(6), np.zeros(8), np.zeros((7, 2)), ["a"] * 7, [None] * 7, 1.0])
def test_predict_one_rejects_invalid_row(row):
    with pytest.raises(InputError, match="7 numbers"):
        Forest.from_bytes(train_and_compile_forest("stumps")[1].tables).predict_one(row)


def test_predictions_are_independent_of_array_layout():
    forest = Forest.from_bytes(train_and_compile_forest("9 leaves")[1].tables)
    rows = lightgbm_factory.generate_training_rows(3, 50)[0].astype(np.float32).astype(np.float64)
    expected = forest.predict(rows).tolist()
    read_only_rows = np.frombuffer(rows.tobytes()).reshape(rows.shape)
    for matrix in (rows, read_only_rows, np.asfortranarray(rows), rows.astype(np.float32), rows.astype(">f8")):
        assert forest.predict(matrix).tolist() == expected
        assert [forest.predict_one(row) for row in matrix] == expected


def test_concurrent_predictions_match_serial_predictions():
    tables = train_and_compile_forest("64 leaves")[1].tables
    batches = [lightgbm_factory.generate_training_rows(seed, 1 + 37 * seed)[0] for seed in range(40)]
    with ThreadPoolExecutor(8) as executor:
        predictions = list(executor.map(Forest.from_bytes(tables).predict, batches))
    np.testing.assert_equal(predictions, list(map(Forest.from_bytes(tables).predict, batches)))


def test_sum_predictions_clips_each_row_at_zero():
    tables = ForestTables.from_bytes(train_and_compile_forest("9 leaves")[1].tables)
    forest = Forest(dataclasses.replace(tables, values=tables.values - 20))
    rows, _ = lightgbm_factory.generate_training_rows(3, 50)
    predictions = forest.predict(rows)
    assert predictions.min() < 0 < predictions.max()
    expected = [group.sum() for group in np.split(predictions.clip(0), [1, 1, 30])]
    assert sum_predictions(forest, rows, np.array([1, 0, 29, 20])) == pytest.approx(expected)
    for row_counts in ([51], [30, 21], [-1, 2]):
        with pytest.raises(InputError, match="row_counts"):
            sum_predictions(forest, rows, np.array(row_counts))


@given(st.data())
def test_forest_rejects_corrupt_tables(data):
    valid_bytes = train_and_compile_forest("9 leaves")[1].tables
    offset = data.draw(st.integers(0, len(valid_bytes) - 1))
    for corrupt_bytes in (
        valid_bytes[:offset],
        valid_bytes[:offset] + bytes([valid_bytes[offset] ^ 1]) + valid_bytes[offset + 1 :],
    ):
        with pytest.raises(InputError, match="invalid forest tables"):
            Forest.from_bytes(corrupt_bytes)


def test_corrupt_tables_with_valid_checksum_are_rejected_or_predict_finite_values():
    valid_bytes = compile_forest([lightgbm_factory.train_booster(trees=2, num_leaves=9)]).tables
    rows, _ = lightgbm_factory.generate_training_rows(3, 100)
    rejected_count = 0
    for offset in range(len(valid_bytes) - 4):
        for byte in (0, 1, 255):
            body = valid_bytes[:offset] + bytes([byte]) + valid_bytes[offset + 1 : -4]
            try:
                forest = Forest.from_bytes(body + zlib.crc32(body).to_bytes(4, "little"))
            except InputError:
                rejected_count += 1
            else:
                predictions = forest.predict(rows)
                assert np.isfinite(predictions).all()
                assert forest.predict(rows[:11]).tolist() == predictions[:11].tolist()
    assert rejected_count > 100


def test_forest_rejects_tables_exceeding_memory_limit():
    tree_count = cut_count = 100_000
    with pytest.raises(InputError, match="too much memory"):
        dataclasses.replace(
            ForestTables.from_bytes(train_and_compile_forest("no split at all")[1].tables),
            cut_counts=np.array([cut_count]),
            cuts=np.append(np.arange(cut_count - 1.0), np.inf),
            is_split=np.zeros(tree_count, bool),
            values=np.ones(tree_count),
        )
