"""Published table layouts, whose headings or conventions differ from the generic ones."""

from collections.abc import Sequence

from msgspec import Struct

from holdshort.tables.column_schema import ColumnAliases


class TableLayout(Struct, frozen=True, kw_only=True, eq=False):
    name: str
    required_columns: Sequence[str]
    """The columns that identify the layout: a header must have one of the `aliases` of each."""
    aliases: ColumnAliases
    """These take precedence over the generic aliases."""
    day_first: bool | None = None
    is_utc: bool = False
    is_dated_by_schedule: bool = False
    """Whether a row's date is that of its scheduled time, which its other times follow by up to 21 hours."""
    has_both_ends: bool = False
    """Whether each row is a flight with the times at its origin and at its destination."""
    is_midnight_null: bool = False
    """Whether the actual times of a cancelled flight are written 00:00."""


_BTS_ALIASES: ColumnAliases = {
    "date": ("flight date", "fl date", "date mm dd yyyy"),
    "year": ("year",),
    "month": ("month",),
    "day_of_month": ("day of month", "day"),
    "airline": (
        *("reporting airline", "op unique carrier", "op carrier", "operating airline"),
        *("unique carrier", "carrier", "marketing airline network", "mkt unique carrier", "mkt carrier", "airline"),
    ),
    "callsign": (
        *("flight number reporting airline", "op carrier fl num", "flight number operating airline", "flight num"),
        *("fl num", "flight number marketing airline", "mkt carrier fl num"),
    ),
    "sobt": ("crs dep time", "scheduled departure time"),
    "aobt": ("dep time", "actual departure time"),
    "atot": ("wheels off", "wheels off time"),
    "sibt": ("crs arr time", "scheduled arrival time"),
    "aldt": ("wheels on", "wheels on time"),
    "aibt": ("arr time", "actual arrival time"),
}
_BTS_STATISTICS_ALIASES: ColumnAliases = {
    **_BTS_ALIASES,
    "airline": ("carrier code",),
    "date": ("date mm dd yyyy",),
    "taxi_minutes": ("taxi out time minutes", "taxi in time minutes"),
}

MOVEMENT_LAYOUTS = (
    TableLayout(
        name="EUROCONTROL APDF",
        required_columns=("direction", "runway_time"),
        aliases={
            "direction": ("src phase", "phase"),
            "runway_time": ("mvt time utc", "mvt time"),
            "callsign": ("ap c fltid", "fltid"),
            "registration": ("ap c reg",),
            "aircraft_class": ("ac class", "class"),
            "origin": ("adep icao",),
            "destination": ("ades icao",),
            "runway": ("ap c rwy",),
            "stand": ("ap c stnd", "stnd"),
        },
        is_utc=True,
    ),
    TableLayout(
        name="BTS detailed statistics",
        required_columns=("airline", "date"),
        aliases=_BTS_STATISTICS_ALIASES,
        day_first=False,
        is_dated_by_schedule=True,
        is_midnight_null=True,
    ),
    TableLayout(
        name="BTS on-time performance",
        required_columns=("origin", "sobt"),
        aliases={**_BTS_ALIASES, "origin": ("origin",), "sobt": ("crs dep time",)},
        day_first=False,
        is_dated_by_schedule=True,
        has_both_ends=True,
    ),
)
