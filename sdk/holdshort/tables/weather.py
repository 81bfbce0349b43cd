"""Reader for tables of weather observations."""

from collections.abc import Sequence
from copy import deepcopy, replace
from datetime import UTC, datetime
from functools import partial
from typing import Any

from msgspec import Struct
from msgspec.structs import fields

from holdshort.errors import ErrorCode, InputError
from holdshort.flights.events import Weather
from holdshort.tables.column_schema import VALID_RANGES, WEATHER_COLUMNS
from holdshort.tables.diagnostics import Diagnostic, format_count
from holdshort.tables.formats import TableSource
from holdshort.tables.metars import parse_condition, parse_metar, parse_metar_day_and_hour, parse_metar_station
from holdshort.tables.options import TableOptions
from holdshort.tables.reader import load_tables, select_tables, validate_column_mapping, validate_empty_result
from holdshort.tables.source_table import SourceTable
from holdshort.tables.timestamp_columns import parse_timestamp_columns

_NUMERIC_FIELDS = [field.name for field in fields(Weather) if field.name in VALID_RANGES]


class WeatherHistory(Struct, frozen=True):
    observations: list[tuple[datetime, Weather]]
    """In time order."""
    remarks: list[Diagnostic]
    summary: list[str]


def read_weather(path: TableSource, options: TableOptions | None = None, station: str | None = None) -> WeatherHistory:
    """Read the observations in `path`. `station` is required if the file contains several stations."""
    options = options or TableOptions()
    return parse_weather_tables(load_tables(path, WEATHER_COLUMNS, options), options, station)


def parse_weather_tables(tables: Sequence[SourceTable], options: TableOptions, station: str | None) -> WeatherHistory:
    tables = select_tables(tables, WEATHER_COLUMNS, options, ("metar", *_NUMERIC_FIELDS, "condition"))
    validate_column_mapping(tables, WEATHER_COLUMNS, options)
    observations: dict[tuple[datetime, Weather], None] = {}
    summary = []
    for table in tables:
        previous_count = len(observations)
        _parse_weather_table(table, options, station, observations)
        summary += table.format_summary(format_count(len(observations) - previous_count, "weather observation"))
    if not observations:
        validate_empty_result(tables)
    sorted_observations = sorted(observations, key=lambda observation: observation[0])
    return WeatherHistory(
        sorted_observations, [diagnostic for table in tables for diagnostic in table.diagnostics], summary
    )


def _parse_weather_table(
    table: SourceTable,
    options: TableOptions,
    station: str | None,
    observations: dict[tuple[datetime, Weather], None],
) -> None:
    if "time" not in table:
        if "date" not in table:
            raise InputError(
                f"{table.source}: no column for time; name it with --columns time=HEADING",
                ErrorCode.TABLE_OPTION_REQUIRED,
            )
        table.set_column("time", table.get_heading("date"), list(table.get_cells("date")))
    if options.timezone and "metar" in table and _is_in_utc(table, options):
        options = replace(options, timezone=UTC)
    times = parse_timestamp_columns(table, ["time"], options)["time"]
    selected_station, other_station_indexes = _select_station(table, station)
    reports = table.parse_column("metar", partial(_parse_metar_cell, station=selected_station))
    columns: dict[str, list[Any]] = {
        name: table.parse_numbers(name, null_markers=("vrb", "var", "variable", "m"))
        for name in _NUMERIC_FIELDS
        if name in table
    }
    columns["condition"] = table.parse_column("condition", parse_condition, strict=False)
    empty_weather = Weather()
    for index, time in enumerate(times):
        column_values = {name: values[index] for name, values in columns.items() if values[index] is not None}
        report = reports[index]
        weather = replace(report, **column_values) if report and column_values else report or Weather(**column_values)
        if index in other_station_indexes:
            table.skip_row(index, "another station")
        elif time is None or weather == empty_weather:
            table.skip_row(index, "no observation" if time else "no time")
        elif (time, weather) in observations:
            table.skip_row(index, "a repeat of an earlier row")
        else:
            observations[time, weather] = None
    table.get_valid_row_indexes()


def _is_in_utc(table: SourceTable, options: TableOptions) -> bool:
    """Return whether the times, read as UTC, match the METAR headers, regardless of `options.timezone`."""
    times = parse_timestamp_columns(deepcopy(table), ["time"], replace(options, timezone=UTC))["time"]
    header_times = map(parse_metar_day_and_hour, table.get_cells("metar"))
    matches = [
        f"{time:%d%H}" == header_time
        for time, header_time in zip(times, header_times, strict=True)
        if time and header_time
    ]
    return 4 * sum(matches) > 3 * len(matches)


def _parse_metar_cell(text: str, station: str | None) -> Weather | None:
    if station and parse_metar_station(text) not in (None, station):
        return None
    try:
        return parse_metar(text)
    except InputError:
        raise ValueError("is not a METAR") from None


def _select_station(table: SourceTable, station: str | None) -> tuple[str | None, set[int]]:
    """Return the selected station and the row indexes of other stations, if `table` has several."""
    stations = [
        metar_station_id or column_station_id
        for metar_station_id, column_station_id in zip(
            table.parse_column("metar", parse_metar_station), table.parse_codes("station"), strict=True
        )
    ]
    names = sorted(set(filter(None, stations)))
    if len(names) <= 1:
        return None, set()
    selected_station = (station or "").upper()
    if selected_station not in names:
        raise InputError(
            f"{table.source}: contains {len(names)} stations ({', '.join(names[:25])}); choose one with --station"
        )
    return selected_station, {index for index, name in enumerate(stations) if name not in (None, selected_station)}
