"""Shared reader for tables in any supported format."""

import csv
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from copy import replace
from functools import partial
from itertools import chain, islice, repeat
from os import PathLike
from typing import TYPE_CHECKING, Any

from holdshort.errors import ErrorCode, InputError, quote_value
from holdshort.storage.file_reader import decode_text
from holdshort.tables.cell_parsers import convert_to_text
from holdshort.tables.column_schema import ColumnAliases
from holdshort.tables.formats import (
    JSON_START_PATTERN,
    PARQUET_SIGNATURE,
    TableSource,
    convert_json_to_columns,
    parse_json_documents,
    read_decompressed,
    read_parquet_frame,
    wrap_data_frame,
)
from holdshort.tables.headers import (
    MAX_HEADER_SEARCH_ROWS,
    TableHeader,
    find_header,
    find_text_header,
    normalize_heading,
    validate_header,
)
from holdshort.tables.known_layouts import TableLayout
from holdshort.tables.options import TableOptions
from holdshort.tables.source_table import SourceTable
from holdshort.tables.workbooks import is_workbook, read_sheets

if TYPE_CHECKING:
    from narwhals import DataFrame

type _HeaderFinder = Callable[[Any], TableHeader]

_BATCH_ROW_COUNT = 512
_BLOCK_CHARACTERS = 65_536
_LINE_END_PATTERN = re.compile(r"\r\n?|\n")


def read_tables(
    source: TableSource,
    aliases: ColumnAliases,
    options: TableOptions,
    required_columns: Sequence[str],
    layouts: Sequence[TableLayout] = (),
) -> list[SourceTable]:
    """Return the table of `source`, or each workbook sheet that has at least one of `required_columns`."""
    return select_tables(load_tables(source, aliases, options, layouts), aliases, options, required_columns)


def load_tables(
    source: TableSource, aliases: ColumnAliases, options: TableOptions, layouts: Sequence[TableLayout] = ()
) -> list[SourceTable]:
    """Return every table of `source`, and at least one, whichever columns it has."""
    find_row_header = partial(find_header, aliases=aliases, options=options, layouts=layouts)
    if not isinstance(source, str | PathLike):
        return [_convert_frame("DataFrame", wrap_data_frame(source), find_row_header)]
    name, data = str(source), read_decompressed(source)
    if data.startswith(PARQUET_SIGNATURE):
        return [_convert_frame(name, read_parquet_frame(data, source), find_row_header)]
    if is_workbook(data):
        sheets = read_sheets(data, source) or {"": []}
        return [
            _convert_sheet(f"{name}, sheet {quote_value(sheet)}" if len(sheets) > 1 else name, rows, find_row_header)
            for sheet, rows in sheets.items()
        ]
    text = decode_text(data, source)
    del data
    if JSON_START_PATTERN.match(text):
        columns = convert_json_to_columns(parse_json_documents(text, source), source)
        return [_convert_columns(name, list(columns), columns.__getitem__, find_row_header)]
    return [_parse_text_table(name, text, partial(find_text_header, aliases=aliases, options=options, layouts=layouts))]


def select_tables(
    tables: Sequence[SourceTable], aliases: ColumnAliases, options: TableOptions, required_columns: Sequence[str]
) -> list[SourceTable]:
    """Return those `tables` of one source that have one of `required_columns`, or raise InputError."""
    matching_tables = [table for table in tables if any(column in table for column in required_columns)]
    if not matching_tables:
        best_match = find_best_table(tables)
        headings = [quote_value(name) for name in best_match.header.names if name.strip()]
        if not headings:
            raise InputError(f"{best_match.source}: the file is empty")
        raise InputError(
            f"{best_match.source}: no column for {' or '.join(required_columns[:2])} or the like "
            f"among {', '.join(headings[:20])}; name it with --columns {required_columns[0]}=HEADING",
            ErrorCode.TABLE_OPTION_REQUIRED,
        )
    for table in matching_tables:
        validate_header(table.header, table.source, aliases, options)
    matching_tables[0].notes += [
        f"{table.source} is not read" for table in tables if len(table) and table not in matching_tables
    ]
    return matching_tables


def find_best_table(tables: Sequence[SourceTable]) -> SourceTable:
    return max(tables, key=lambda table: (len(table.header.positions), len(table)))


def validate_column_mapping(tables: Sequence[SourceTable], aliases: ColumnAliases, options: TableOptions) -> None:
    """Raise InputError if a heading in `--columns` occurs in none of `tables`."""
    keys = {"", *(normalize_heading(name) for table in tables for name in table.header.names)}
    for column, heading in options.columns.items():
        if tables and column in aliases and column != "date" and normalize_heading(heading) not in keys:
            raise InputError(
                f"{tables[0].source}: no column {quote_value(heading)}, which --columns names for {column}",
                ErrorCode.TABLE_OPTION_REQUIRED,
            )


def validate_empty_result(tables: Sequence[SourceTable]) -> None:
    """Raise InputError if `tables`, which produced no records, have diagnostics. Empty tables are valid."""
    for table in tables:
        for diagnostic in table.diagnostics:
            raise InputError(f"{table.source}: no row can be used (row {diagnostic.row}: {diagnostic.cause})")


def _convert_frame(source: str, frame: DataFrame[Any], find_row_header: _HeaderFinder) -> SourceTable:
    return _convert_columns(source, frame.columns, lambda name: frame.get_column(name).to_list(), find_row_header)


def _convert_columns(
    source: str, names: Sequence[Any], get_values: Callable[[Any], Iterable[object]], find_row_header: _HeaderFinder
) -> SourceTable:
    """Return a table whose rows are numbered from 1, because its header is not a row."""
    table = SourceTable(source, replace(find_row_header([list(map(str, names))]), index=-1))
    columns = {position: convert_to_text(get_values(names[position])) for position in table.stored_positions}
    table.add_columns(range(1, max(map(len, columns.values()), default=0) + 1), columns.__getitem__)
    return table


def _convert_sheet(source: str, rows: list[list[str]], find_row_header: _HeaderFinder) -> SourceTable:
    header = find_row_header(rows[:MAX_HEADER_SEARCH_ROWS])
    return SourceTable(source, header, enumerate(rows[header.index + 1 :], header.index + 2))


def _parse_text_table(source: str, text: str, find_line_header: _HeaderFinder) -> SourceTable:
    if (nul_index := text.find("\0")) >= 0:
        line = text.count("\n", 0, nul_index) + 1
        raise InputError(f"{source}, line {line}: NUL byte; the file is corrupt, or not in a format that is read")
    if "\r" in text:
        text = _LINE_END_PATTERN.sub("\n", text)
    lines = chain.from_iterable(_iter_line_blocks(text))
    first_lines = list(islice(lines, MAX_HEADER_SEARCH_ROWS))
    header = find_line_header(first_lines)
    table = SourceTable(source, header)
    lines = chain(first_lines[header.index + 1 :], lines)
    row_number, last_width = header.index + 2, 0
    while batch := list(islice(lines, _BATCH_ROW_COUNT)):
        if cells := _split_regular_lines(batch, header):
            row_count, last_width = len(batch), len(header.names)
            table.add_cells(range(row_number, row_number + row_count), cells)
        else:
            rows = _parse_quoted_lines(batch, lines, table, row_number)
            row_count, last_width = len(rows), len(rows[-1])
            table.add_rows(range(row_number, row_number + row_count), rows)
        row_number += row_count
    if len(table) and 1 < last_width < len(header.names) and not text.endswith("\n"):
        table.skip_row(len(table) - 1, "the file ends in the middle of this row", is_parse_error=True)
    return table


def _iter_line_blocks(text: str) -> Iterator[list[str]]:
    """Split `text` block by block, which bounds the memory for the lines."""
    start = 0
    while start < len(text):
        end = text.find("\n", start + _BLOCK_CHARACTERS) + 1 or len(text)
        yield text[start:end].removesuffix("\n").split("\n")
        start = end


def _split_regular_lines(lines: Sequence[str], header: TableHeader) -> list[str] | None:
    """Return the cells of full, unquoted and unpadded `lines`, or None. This is faster than `csv`."""
    separator, separator_count = header.separator, len(header.names) - 1
    text = separator.join(lines)
    if '"' in text or f"{separator} " in text or separator * separator_count in lines:
        return None
    return text.split(separator) if set(map(str.count, lines, repeat(separator))) == {separator_count} else None


def _parse_quoted_lines(
    lines: Sequence[str], later_lines: Iterator[str], table: SourceTable, first_row_number: int
) -> list[list[str]]:
    """Parse as many rows as there are `lines`. Cells with line breaks consume some of `later_lines`."""
    header = table.header
    terminated_lines = map("{}\n".format, chain(lines, later_lines))
    reader = csv.reader(terminated_lines, delimiter=header.separator, skipinitialspace=True)
    rows: list[list[str]] = []
    try:
        rows.extend(islice(reader, len(lines)))
    except csv.Error:
        raise _build_unclosed_quote_error(table.source, first_row_number + len(rows)) from None
    for row_number, row in enumerate(rows if reader.line_num > len(rows) else (), first_row_number):
        if _has_embedded_rows(row, header):
            raise _build_unclosed_quote_error(table.source, row_number)
    return rows


def _has_embedded_rows(row: Sequence[str], header: TableHeader) -> bool:
    """Return whether a multi-line cell has a line with a full row of separators (an unclosed quote)."""
    continuation_lines = (line for cell in row for line in cell.splitlines()[1:])
    return any(line.count(header.separator) >= len(header.names) - 1 > 0 for line in continuation_lines)


def _build_unclosed_quote_error(source: str, row: int) -> InputError:
    return InputError(f"{source}, row {row}: a quote is never closed, or a cell is too long")
