"""Header row detection, and mapping of headings to canonical column names."""

import csv
import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from itertools import repeat

from msgspec import Struct

from holdshort.errors import ErrorCode, InputError, quote_value
from holdshort.tables.column_schema import MOVEMENT_COLUMNS, PAIRED_DATE_COLUMNS, WEATHER_COLUMNS, ColumnAliases
from holdshort.tables.known_layouts import TableLayout
from holdshort.tables.options import TableOptions

MAX_HEADER_SEARCH_ROWS = 100
MAX_COLUMN_COUNT = 2000

_SEPARATORS = ",;\t|"
_ZONE_HINTS = dict.fromkeys(("utc", "gmt", "z", "zulu"), "utc") | dict.fromkeys(("local", "lt", "lcl"), "local")
_IGNORED_TOKENS = frozenset({*_ZONE_HINTS, "hhmm", "hh", "mm", "ss"})
_TOKEN_PATTERN = re.compile(r"[^\W_]+")
_CONCLUSIVE_MATCH_COUNT = 6
"""A row in which this many cells, and at least half, are known headings is not a title."""
_USER_RANK, _LAYOUT_RANK = -2000, -1000
"""Of two headings for one column, that with the lower rank is read. Generic aliases rank from zero."""

type _AliasIndex = dict[str, tuple[str, int]]
"""The canonical name and the rank of each normalised heading."""


class TableHeader(Struct, frozen=True):
    index: int
    """The zero-based row index."""
    names: Sequence[str]
    """The original headings."""
    positions: Mapping[str, int]
    """The column index of each canonical name."""
    separator: str = ""
    layout: TableLayout | None = None

    @property
    def unused_headings(self) -> list[str]:
        names = (name for position, name in enumerate(self.names) if position not in self.positions.values())
        return [" ".join(name.split()) for name in names if name.strip()]


def get_zone_hint(heading: str) -> str | None:
    """Return the time zone hint in a heading such as "ATD (UTC)": "utc", "local" or None."""
    return next((_ZONE_HINTS[token] for token in _tokenize_heading(heading) if token in _ZONE_HINTS), None)


@lru_cache(maxsize=4096)
def normalize_heading(heading: str) -> str:
    return "".join(_tokenize_heading(heading))


def find_header(
    rows: Iterable[Sequence[str]], aliases: ColumnAliases, options: TableOptions, layouts: Sequence[TableLayout] = ()
) -> TableHeader:
    """Return the row that matches the most columns or, if none matches, has the most non-empty cells."""
    return _select_header({"": rows}, aliases, options, layouts)


def find_text_header(
    lines: Sequence[str], aliases: ColumnAliases, options: TableOptions, layouts: Sequence[TableLayout] = ()
) -> TableHeader:
    """Detect the header and the separator from the first `lines` of a text file."""
    lines = [line[:100_000].rstrip("\r\n") for line in lines[:MAX_HEADER_SEARCH_ROWS]]
    rows_by_separator = {
        separator: map(_split_line, lines, repeat(separator))
        for separator in _SEPARATORS
        if separator == "," or any(separator in line for line in lines)
    }
    return _select_header(rows_by_separator, aliases, options, layouts)


def validate_header(header: TableHeader, source: str, aliases: ColumnAliases, options: TableOptions) -> None:
    """Raise InputError for too many columns, a duplicate heading or an unknown name in `--columns`."""
    if len(header.names) > MAX_COLUMN_COUNT:
        raise InputError(f"{source}: more than the limit of {MAX_COLUMN_COUNT} columns")
    keys = [normalize_heading(name) for name in header.names]
    for column, position in header.positions.items():
        if keys.count(keys[position]) > 1:
            raise InputError(
                f"{source}, row {header.index + 1}: duplicate heading {quote_value(header.names[position])}; "
                f"rename the column that does not contain {column}"
            )
    for canonical_name, source_heading in options.columns.items():
        if (
            source_heading
            and canonical_name not in {*aliases, *MOVEMENT_COLUMNS, *WEATHER_COLUMNS}
            and normalize_heading(source_heading) in keys
        ):
            valid_columns = ", ".join(name for name in aliases if name not in PAIRED_DATE_COLUMNS.values())
            raise InputError(
                f"--columns: unknown column {quote_value(canonical_name)}; valid columns are {valid_columns}",
                ErrorCode.TABLE_OPTION_REQUIRED,
            )


def _select_header(
    rows_by_separator: Mapping[str, Iterable[Sequence[str]]],
    aliases: ColumnAliases,
    options: TableOptions,
    layouts: Sequence[TableLayout],
) -> TableHeader:
    generic_index = _build_alias_index({column: (column, *names) for column, names in aliases.items()}, 0)
    # `--columns` applies to all files, so a file without the mapped heading falls back to the aliases.
    user_index = _build_alias_index(
        {column: [heading] for column, heading in options.columns.items() if heading and column in aliases}, _USER_RANK
    )
    alias_index = generic_index | user_index
    header, best_score = TableHeader(0, [], {}, next(iter(rows_by_separator))), (-1, 0)
    for separator, rows in rows_by_separator.items():
        for index, row in enumerate(rows):
            positions = _match_columns(row, alias_index)
            if (score := (len(positions), sum(map(bool, map(str.strip, row))))) > best_score:
                header, best_score = TableHeader(index, row, positions, separator), score
            if len(positions) >= max(_CONCLUSIVE_MATCH_COUNT, len(row) / 2):
                break
    positions, matching_layout = dict(header.positions), None
    for layout in layouts:
        layout_index = _build_alias_index(layout.aliases, _LAYOUT_RANK)
        if _match_columns(header.names, layout_index).keys() >= set(layout.required_columns):
            positions = _match_columns(header.names, generic_index | layout_index | user_index)
            matching_layout = layout
            break
    positions = {column: position for column, position in positions.items() if options.columns.get(column) != ""}
    return TableHeader(header.index, header.names, positions, header.separator, matching_layout)


def _build_alias_index(aliases: ColumnAliases, first_rank: int) -> _AliasIndex:
    return {
        normalize_heading(alias): (column, rank)
        for column, column_aliases in aliases.items()
        for rank, alias in enumerate(column_aliases, first_rank)
    }


def _match_columns(row: Sequence[str], alias_index: _AliasIndex) -> dict[str, int]:
    matches = []
    for position, heading in enumerate(row[:MAX_COLUMN_COUNT]):
        for key in _get_heading_keys(heading[:200]):
            if match := alias_index.get(key):
                column, rank = match
                # Prefer "ATD (UTC)" to "ATD (local)", because it needs no time zone.
                matches.append((rank, get_zone_hint(heading) != "utc", position, column))
                break
    return {column: position for _, _, position, column in sorted(matches, reverse=True)}


@lru_cache(maxsize=4096)
def _get_heading_keys(heading: str) -> tuple[str, ...]:
    """Return the normalised `heading`, then that without zone and format hints, then without "time"."""
    tokens = _tokenize_heading(heading)
    stripped_key = "".join([token for token in tokens if token not in _IGNORED_TOKENS])
    return ("".join(tokens), stripped_key, stripped_key.removesuffix("time")) if tokens else ()


def _tokenize_heading(heading: str) -> list[str]:
    return _TOKEN_PATTERN.findall(unicodedata.normalize("NFKC", heading).casefold())


def _split_line(line: str, separator: str) -> list[str]:
    try:
        return next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
    except csv.Error:
        return []
