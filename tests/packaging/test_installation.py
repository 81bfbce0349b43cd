"""Installation of the SDK outside the checkout, with only its declared dependencies."""

import csv
import os
import shutil
import subprocess
import sys
import venv
from importlib.metadata import Distribution, distribution
from pathlib import Path

from packaging.requirements import Requirement

ROOT = Path(__file__).parents[2]
PIP = [sys.executable, "-m", "pip", "--quiet", "--disable-pip-version-check"]
HEAVY_MODULES = ["torch", "lightgbm", "treelite", "pandas", "polars", "scipy", "PySide6", "cython"]


def run_command(*arguments, cwd, env=None):
    result = subprocess.run(arguments, cwd=cwd, env=env, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    return result.stdout


def link_requirements(package, site):
    """Symlink the dependencies of `package` into `site`, so that the test needs no network."""
    for requirement in map(Requirement, package.requires or ()):
        if requirement.marker is None or requirement.marker.evaluate({"extra": ""}):
            library = distribution(requirement.name)
            for name in {file.parts[0] for file in library.files} - {"..", "__pycache__"}:
                if not (site / name).exists():
                    (site / name).symlink_to(library.locate_file(name))
            link_requirements(library, site)


def test_sdk_builds_without_system_compiler_and_runs_without_extras(tmp_path, monkeypatch):
    monkeypatch.delenv("PYTHONPATH", raising=False)
    # One small kernel exercises the compiler. The others come from the cache.
    for cached_path in ROOT.glob("build/kernels/timestamp_kernel-*"):
        cached_path.unlink()
    offline = ["--no-index", "--no-deps"]
    environment = os.environ | {"PATH": str(tmp_path / "empty")}
    run_command(*PIP, "wheel", *offline, "--no-build-isolation", ROOT, cwd=tmp_path, env=environment)
    venv.create(tmp_path / "env", symlinks=True)
    python, holdshort = tmp_path / "env/bin/python", tmp_path / "env/bin/holdshort"
    run_command(*PIP, "--python", python, "install", *offline, "--no-compile", *tmp_path.glob("*.whl"), cwd=tmp_path)
    (site,) = tmp_path.glob("env/lib/python*/site-packages")
    link_requirements(Distribution.at(*site.glob("holdshort-*.dist-info")), site)

    find_heavy_modules = f"from importlib.util import find_spec; print(list(filter(find_spec, {HEAVY_MODULES})))"
    assert run_command(python, "-c", find_heavy_modules, cwd=tmp_path) == "[]\n"
    assert "simulated" in subprocess.check_output([holdshort, "demo"], stderr=subprocess.STDOUT, text=True).lower()
    demo = site / "holdshort/demo"
    arguments = ["predict", "demo", demo / "movements.csv", "--weather", demo / "weather.csv"]
    forecasts = run_command(holdshort, *arguments, cwd=tmp_path)
    assert len(list(csv.DictReader(forecasts.splitlines()))) > 100
    monkeypatch.setenv("PYTHONPATH", str(ROOT / "sdk"))
    assert forecasts == run_command(Path(sys.executable).with_name("holdshort"), *arguments, cwd=tmp_path)


def test_stale_extension_refuses_to_load(tmp_path):
    shutil.copytree(ROOT / "sdk/holdshort", tmp_path / "holdshort")
    with (tmp_path / "holdshort/inference/forest_kernel.py").open("a") as source_file:
        source_file.write("# edited\n")
    command = [sys.executable, "-c", "import holdshort.inference"]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert "forest_kernel.py changed after it was compiled" in result.stderr
