"""Diagnostics for skipped rows and discarded values, and their summary lines."""

from collections import defaultdict
from collections.abc import Iterable

from msgspec import Struct

_MAX_LISTED_ROWS = 10


class Diagnostic(Struct, frozen=True):
    file: str
    row: int
    cause: str
    skipped: bool
    """True if the row was skipped; False if only one value was discarded."""
    value: str = ""


def format_count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def summarize_diagnostics(diagnostics: Iterable[Diagnostic]) -> list[str]:
    """Return one summary line per file and cause."""
    groups: dict[tuple[str, bool, str], list[Diagnostic]] = defaultdict(list)
    for diagnostic in diagnostics:
        groups[diagnostic.file, diagnostic.skipped, diagnostic.cause].append(diagnostic)
    lines = []
    for (file, skipped, cause), group in groups.items():
        rows = ", ".join(f"{diagnostic.row} {diagnostic.value}".rstrip() for diagnostic in group[:_MAX_LISTED_ROWS])
        if len(group) > _MAX_LISTED_ROWS:
            rows += f" and {len(group) - _MAX_LISTED_ROWS:,} more"
        action = (
            f"skipped {format_count(len(group), 'row')}" if skipped else f"left out {format_count(len(group), 'value')}"
        )
        lines.append(f"{file}: {action}: {cause} (row{'' if len(group) == 1 else 's'} {rows})")
    return lines
