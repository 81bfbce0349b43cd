"""Conversions between the API's aware datetimes and the engine's Unix timestamps."""

from datetime import UTC, datetime
from functools import lru_cache

from holdshort.errors import InputError, quote_value
from holdshort.timestamp_kernel import compute_timestamp as compute_timestamp
from holdshort.timestamp_kernel import to_optional_timestamp as to_optional_timestamp

MIN_YEAR, MAX_YEAR = 1971, 2199
MIN_TIMESTAMP_S = datetime(MIN_YEAR, 1, 1, tzinfo=UTC).timestamp()
MAX_TIMESTAMP_S = datetime(MAX_YEAR + 1, 1, 1, tzinfo=UTC).timestamp()


def to_timestamp(time: datetime, name: str = "the time") -> float:
    # `pandas.NaT` is a datetime whose `tzinfo` is None and whose `utcoffset` raises ValueError.
    if not isinstance(time, datetime) or time.tzinfo is None or time.utcoffset() is None:
        raise InputError(f"{name} {quote_value(time)} is not a datetime with a time zone")
    return time.timestamp()


def validate_timestamp(time: datetime, name: str = "the time") -> float:
    """Return the Unix timestamp of `time`, which must be aware and between `MIN_YEAR` and `MAX_YEAR`."""
    seconds = compute_timestamp(time) if type(time) is datetime and time.tzinfo is UTC else to_timestamp(time, name)
    if not MIN_TIMESTAMP_S <= seconds < MAX_TIMESTAMP_S:
        raise InputError(f"{name} {time.isoformat()} is not between {MIN_YEAR} and {MAX_YEAR}")
    return seconds


@lru_cache(4096)
def to_datetime(seconds: float) -> datetime:
    """Cached, because successive boards repeat most target times."""
    return datetime.fromtimestamp(seconds, UTC)


def format_iso_time(time: datetime) -> str:
    """Format `time` as in every output: ISO 8601 in UTC, with one-second precision."""
    return time.astimezone(UTC).isoformat(timespec="seconds")[:-6] + "Z"
