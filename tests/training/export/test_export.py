import csv
import io
import json
import subprocess

import numpy as np
import pytest

import holdshort
from holdshort.cli.main import main as holdshort_main
from holdshort.forecast import TAXI_OUT_TERMS
from holdshort.history import predict_rows
from holdshort.inference.onnx_regressor import open_session
from holdshort.storage.model_loader import DEMO_DIRECTORY
from holdshort.storage.pack import read_pack, write_pack
from holdshort_training.cli.main import main
from holdshort_training.export.c_generator import has_build_tools
from holdshort_training.export.forest_compiler import compile_forest
from holdshort_training.taxi.forests import train_booster

requires_compiler = pytest.mark.skipif(not has_build_tools(), reason="needs make and a C compiler")


def write_modified_demo_pack(path, build_members):
    pack = read_pack(DEMO_DIRECTORY / "demo.holdshort")
    write_pack(path, pack.manifest, build_members(pack))
    return path


def build_small_forest_members(pack):
    """Return the members of `pack` with small forests; the demo's forests take 30 s to compile."""
    members, rng = dict(pack.members), np.random.default_rng(0)
    for name, features in pack.manifest["features"].items():
        rows = rng.exponential(5, (300, len(features)))
        forest = compile_forest([train_booster({"num_iterations": 5}, rows, rows.sum(axis=1), features)])
        members |= {f"forests/{name}.treelite": forest.treelite, f"forests/{name}.tables": forest.tables}
    return members


@pytest.fixture(scope="module")
def pack(tmp_path_factory):
    return write_modified_demo_pack(tmp_path_factory.mktemp("pack") / "small.holdshort", build_small_forest_members)


@pytest.fixture(scope="module")
def export_directory(pack, tmp_path_factory):
    export_directory = tmp_path_factory.mktemp("a vendor's directory")
    assert main(["export", str(pack), "-o", str(export_directory)]) == 0
    return export_directory


@pytest.fixture(scope="module")
def schema(export_directory):
    return json.loads((export_directory / "schema.json").read_text())


def find_library(export_directory):
    return next(path for path in export_directory.iterdir() if path.suffix in (".so", ".dylib", ".dll"))


@requires_compiler
def test_example_passes_in_final_export_directory(export_directory, schema):
    process = subprocess.run(["make", "check"], cwd=export_directory, capture_output=True, text=True, check=True)
    turnaround_names = {target + suffix for target in ("taxi_in", "off_block") for suffix in ("", "_low", "_high")}
    assert set(schema["forests"]) == {"links", "taxi_out", "taxiing", *turnaround_names}
    for name in schema["forests"]:
        assert f"{name}: 500 of 500 vectors match" in process.stdout
        assert {"0.9999999999999999", "nan"} <= set((export_directory / f"vectors/{name}.csv").read_text().split(","))


@requires_compiler
def test_native_library_matches_table_forecasts(pack, export_directory, demo_day):
    models = holdshort.load(pack), holdshort.load(pack, library=find_library(export_directory))
    assert [type(model.forests["taxi_out"]).__name__ for model in models] == ["Forest", "NativeForest"]
    table_forecasts_s, native_forecasts_s = (
        [forecast.taxi_out_s for _, forecast in predict_rows(model, *demo_day)] for model in models
    )
    assert len(table_forecasts_s) > 100
    assert native_forecasts_s == pytest.approx(table_forecasts_s, abs=1e-6)


@requires_compiler
def test_load_rejects_library_of_another_pack(export_directory):
    with pytest.raises(holdshort.HoldshortError, match="exported from another pack"):
        holdshort.load("demo", library=find_library(export_directory))


def test_documented_linear_formula_matches_sdk_baseline(pack, schema):
    names = schema["forests"]["taxi_out"]["features"]
    rng = np.random.default_rng(0)
    rows = rng.normal(500, 1000, (50, len(names)))
    rows[:25, [names.index(term["feature"]) for term in schema["linear"]["terms"][::2]]] = np.nan
    filled_rows = rows.copy()
    baseline_s = TAXI_OUT_TERMS.fill_baseline(filled_rows, holdshort.load(pack).linear_weights)

    features = dict(zip(names, rows.T, strict=True))
    linear_s = features["unimpeded_s"] + schema["linear"]["constant_s"]
    for term in schema["linear"]["terms"]:
        linear_s += term["weight"] * np.nan_to_num(features[term["feature"]].clip(term["low"], term["high"]))
    elapsed_s = features["elapsed_s"].clip(0)
    np.testing.assert_allclose(np.maximum(linear_s, elapsed_s), baseline_s)
    np.testing.assert_allclose(linear_s - elapsed_s, filled_rows[:, names.index("linear_remaining_s")])


def test_onnx_model_matches_test_vectors(export_directory, schema):
    network = schema["occupancy"]["network"]
    vectors = np.loadtxt(export_directory / "occupancy.vectors.csv", np.float32, delimiter=",")
    assert vectors.shape[1] == len(network["features"]) + 1
    session = open_session((export_directory / "occupancy.onnx").read_bytes())
    (predictions,) = session.run([network["output"]], {network["input"]: vectors[:, :-1].copy()})
    np.testing.assert_allclose(predictions[:, 0], vectors[:, -1], atol=1e-4)


def test_exported_routes_match_route_command(pack, export_directory, capsys):
    assert holdshort_main(["route", str(pack)]) == 0
    text = (export_directory / "routes.csv").read_text()
    assert text == capsys.readouterr().out
    assert all(row["handovers"] and row["estimated_taxi_s"] for row in csv.DictReader(io.StringIO(text)))


def test_source_only_skips_build_and_leaves_stdout_empty(pack, tmp_path, capfd):
    assert main(["export", str(pack), "-o", str(tmp_path / "out"), "--source-only"]) == 0
    captured = capfd.readouterr()
    assert not captured.out
    assert len(captured.err.splitlines()) == 2
    assert "holdshort serve" in captured.err
    assert (tmp_path / "out/Makefile").exists()
    assert not list(tmp_path.glob("out/*holdshort_forests.[sd]*"))


def test_export_without_forests_writes_remaining_files(tmp_path):
    def remove_forests(pack):
        return {name: data for name, data in pack.members.items() if not name.startswith(("forests/", "turnaround"))}

    assert (
        main(
            [
                "export",
                str(write_modified_demo_pack(tmp_path / "p.holdshort", remove_forests)),
                "-o",
                str(tmp_path / "out"),
            ]
        )
        == 0
    )
    file_names = {path.name for path in (tmp_path / "out").iterdir()}
    assert {"occupancy.onnx", "routes.csv", "schema.json"} <= file_names
    assert "Makefile" not in file_names


def test_export_rejects_non_empty_directory(pack, tmp_path, capsys):
    (tmp_path / "README.md").write_text("mine")
    assert main(["export", str(pack), "-o", str(tmp_path)]) == 2
    assert "is in use" in capsys.readouterr().err
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


@requires_compiler
def test_failed_build_leaves_no_output(pack, tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("CC", "false")
    assert main(["export", str(pack), "-o", str(tmp_path / "out")]) == 2
    assert "failed `make check`" in capsys.readouterr().err
    assert not list(tmp_path.iterdir())
