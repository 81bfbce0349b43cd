"""Benchmarks. Run one from tests/ as `python -m benchmarks.NAME`, or all with `make bench`."""

import os

os.environ["ORT_DISABLE_TELEMETRY"] = "1"
