"""Benchmark of the report on each airport's test days."""

import tempfile
from pathlib import Path

from benchmarks.accuracy import copy_date_range
from benchmarks.datasets import DATASETS, require_data
from benchmarks.timing import print_table, run_program


def benchmark_report(site, output_directory):
    arguments = ["report", site.get_pack_path(), *copy_date_range(site, output_directory, site.score_from)]
    page_path = output_directory / "page.html"
    usage = run_program("holdshort-train", *arguments, *site.weather_option, "-o", page_path)
    return site.name, usage.wall_s, usage.cpu_s, usage.peak_mb, page_path.stat().st_size / 1000


if __name__ == "__main__":
    require_data()
    with tempfile.TemporaryDirectory() as output_directory:
        rows = (benchmark_report(site, Path(output_directory)) for site in DATASETS)
        print_table("report", ["Airport", "Seconds", "CPU seconds", "Peak MB", "Page, kB"], rows)
