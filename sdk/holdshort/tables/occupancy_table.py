"""Occupancy tables: one departure per row, from any number of airports, without timestamps."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from msgspec import Struct

from holdshort.forecast.occupancy.model import OccupancyModel
from holdshort.forecast.occupancy.tabular import FORECAST_COLUMNS, OccupancyRecord, forecast_records
from holdshort.storage.file_reader import FilePath
from holdshort.tables.column_schema import (
    DIRECTED_COLUMNS,
    KG_PER_LB,
    MOVEMENT_COLUMNS,
    TIMESTAMP_COLUMNS,
    VALID_RANGES,
    WEATHER_COLUMNS,
)
from holdshort.tables.diagnostics import format_count, summarize_diagnostics
from holdshort.tables.headers import find_header, normalize_heading
from holdshort.tables.options import TableOptions
from holdshort.tables.reader import read_tables, validate_column_mapping
from holdshort.tables.source_table import SourceTable

OCCUPANCY_COLUMNS: Mapping[str, Sequence[str]] = {
    "airport": ("icao", "aerodrome", "airport icao"),
    "type": MOVEMENT_COLUMNS["type"],
    "runway": MOVEMENT_COLUMNS["runway"],
    "elevation_m": ("airport elevation m",),
    "wind_direction_deg": (*WEATHER_COLUMNS["wind_direction_deg"], "wd"),
    "wind_speed_kt": (*WEATHER_COLUMNS["wind_speed_kt"], "ws kt"),
    "takeoff_weight_kg": MOVEMENT_COLUMNS["takeoff_weight_kg"],
    "takeoff_weight_lb": MOVEMENT_COLUMNS["takeoff_weight_lb"],
    "liftoff_speed_kt": MOVEMENT_COLUMNS["liftoff_speed_kt"],
    "holding_s": ("holding time s",),
    "entry_distance_m": ("distance m",),
    "backtrack": ("whether to turn back", "turn back"),
    "actual_occupancy_s": ("drot s", "drot"),
}
_OCCUPANCY_RANGES = {
    **{column: VALID_RANGES[column] for column in OCCUPANCY_COLUMNS if column in VALID_RANGES},
    "elevation_m": (-500.0, 5000.0),
    "holding_s": (0.0, 1800.0),
    "entry_distance_m": (0.0, 6000.0),
    "actual_occupancy_s": (5.0, 1800.0),
}
_OCCUPANCY_ONLY_COLUMNS = ("actual_occupancy_s", "elevation_m", "holding_s", "entry_distance_m", "backtrack")
"""The columns that do not occur in movement tables."""


class OccupancyTable(Struct, frozen=True):
    records: list[OccupancyRecord]
    header: list[str]
    cells: list[list[str]]
    """The original cells of each record, excluding the columns of a previous forecast."""
    summary: list[str]


def is_occupancy_table(tables: Sequence[SourceTable], options: TableOptions) -> bool:
    """Return whether the movement `tables` of one file have an occupancy-specific column and no timestamp column."""
    if any(column in table for table in tables for column in (*TIMESTAMP_COLUMNS, *DIRECTED_COLUMNS)):
        return False
    headers = (find_header([table.header.names], OCCUPANCY_COLUMNS, options) for table in tables)
    return any(column in header.positions for header in headers for column in _OCCUPANCY_ONLY_COLUMNS)


def read_occupancy_table(
    paths: Iterable[FilePath], options: TableOptions | None = None, *, training: bool = False
) -> OccupancyTable:
    """Read `paths`. If `training` is true, skip rows without `actual_occupancy_s`."""
    options = options or TableOptions()
    required_columns = _OCCUPANCY_ONLY_COLUMNS[:1] if training else _OCCUPANCY_ONLY_COLUMNS
    tables = [table for path in paths for table in read_tables(path, OCCUPANCY_COLUMNS, options, required_columns)]
    validate_column_mapping(tables, OCCUPANCY_COLUMNS, options)
    occupancy_records: list[OccupancyRecord] = []
    summary = []
    headings: dict[tuple[str, int], str] = {}
    source_rows = []
    for table in tables:
        table_records = _parse_records(table, training)
        valid_indexes = table.get_valid_row_indexes()
        occupancy_records += [table_records[index] for index in valid_indexes]
        keys = [normalize_heading(name) for name in table.header.names]
        column_keys = [(key, keys[:position].count(key)) for position, key in enumerate(keys)]
        headings = headings | dict(zip(column_keys, table.header.names, strict=True)) | headings
        source_rows += [dict(zip(column_keys, table.get_row(index), strict=True)) for index in valid_indexes]
        notes = [format_count(len(valid_indexes), "departure") + " in an occupancy table", *table.notes]
        if unused_headings := table.header.unused_headings:
            notes.append(f"columns not read: {', '.join(name[:30] for name in unused_headings[:20])}")
        summary += [f"{table.source}: {'; '.join(notes)}", *summarize_diagnostics(table.diagnostics)]
    for column in FORECAST_COLUMNS:
        headings.pop((normalize_heading(column), 0), None)
    cells = [[source_row.get(column_key, "") for column_key in headings] for source_row in source_rows]
    return OccupancyTable(occupancy_records, list(headings.values()), cells, summary)


def predict_table(model: OccupancyModel, table: OccupancyTable) -> tuple[list[str], list[list[object]]]:
    """Return the header and rows of `table` with the occupancy forecast columns appended."""
    forecasts = forecast_records(model, table.records)
    rows: list[list[object]] = [
        [*cells, *forecast_cells] for cells, forecast_cells in zip(table.cells, forecasts, strict=True)
    ]
    return [*table.header, *FORECAST_COLUMNS], rows


def _parse_records(table: SourceTable, training: bool) -> list[OccupancyRecord]:
    columns: dict[str, list[Any]] = {name: table.parse_codes(name) for name in ("airport", "type", "runway")}
    for name, valid_range in _OCCUPANCY_RANGES.items():
        columns[name] = table.parse_numbers(name, valid_range, null_markers=("vrb", "calm") if "wind" in name else ())
    columns["backtrack"] = table.parse_flags("backtrack")
    columns["takeoff_weight_kg"] = [
        kg or (lb and lb * KG_PER_LB)
        for kg, lb in zip(columns["takeoff_weight_kg"], columns["takeoff_weight_lb"], strict=True)
    ]
    records = list(map(OccupancyRecord, *(columns[name] for name in OccupancyRecord._fields), strict=False))
    for index, record in enumerate(records):
        if training and record.actual_occupancy_s is None:
            table.skip_row(index, "no actual_occupancy_s")
    return records
