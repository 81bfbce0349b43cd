"""The handover summary, as a printable HTML page. Every value is escaped."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from html import escape

from holdshort import Board, Flight, controls
from holdshort.flights import Control, check_slot_compliance, check_tsat_compliance
from holdshort_gui.presenters.alerts import BoardAlert
from holdshort_gui.presenters.shift_log import format_event
from holdshort_gui.presenters.status import format_weather
from holdshort_gui.presenters.time_format import format_hhmm, format_signed_duration

_STYLE = """
body { font-family: sans-serif; font-size: 10pt; color: black; background-color: white; }
h1 { font-size: 16pt; } h2 { font-size: 12pt; margin-top: 14px; margin-bottom: 4px; }
p { margin-top: 2px; margin-bottom: 4px; }
th, td { text-align: left; vertical-align: top; padding: 2px 14px 2px 0; border-bottom: 1px solid #cccccc; }
p, td { white-space: pre-wrap; }
"""


@dataclass(frozen=True, kw_only=True)
class HandoverSummary:
    airport_name: str
    start: datetime
    board: Board
    alerts: Sequence[BoardAlert]
    movements: Sequence[Flight]
    """At least the flights that have moved since `start`."""
    notes: str


def render_summary(summary: HandoverSummary) -> str:
    board, title = summary.board, f"Handover: {summary.airport_name}"
    rows = (*board.rows, *board.left_out_rows)
    callsigns = {row.key: row.flight.callsign for row in rows}
    active_controls = [format_event(item, callsigns) for item in board.controls if _is_listed(item, board.time)]
    alerts = [(alert.callsign, alert.severity.prefix_text(alert.text), alert.detail) for alert in summary.alerts]
    remarks = [(row.flight.callsign, row.flight.remarks) for row in rows if row.flight.remarks and not row.flight.atot]
    flights = [flight for flight in summary.movements if not flight.cancelled and not flight.is_arrival]
    start, end = (f"{time.astimezone(UTC):%Y-%m-%d %H%M}" for time in (summary.start, board.time))
    sections = [
        f"<h1>{escape(title)}</h1>",
        _render_paragraph(f"{start} to {end} UTC\n{format_weather(board)}"),
        "<h2>Controls in force or scheduled</h2>",
        _render_table(("Control", "Flight"), [(text, callsign) for callsign, text in sorted(active_controls)]),
        "<h2>Open alerts</h2>",
        _render_table(("Flight", "Alert", "Reason"), alerts),
        "<h2>Notes</h2>",
        _render_paragraph(summary.notes) if summary.notes else "",
        _render_table(("Flight", "Remarks"), remarks) if remarks or not summary.notes else "",
        "<h2>TSAT compliance</h2>",
        _render_compliance(
            summary,
            [(flight, flight.tsat, flight.asat or flight.aobt) for flight in flights],
            check_tsat_compliance,
            "start-ups were within 5 minutes of the TSAT",
        ),
        "<h2>CTOT compliance</h2>",
        _render_compliance(
            summary,
            [(flight, flight.ctot or flight.edct, flight.atot) for flight in flights],
            check_slot_compliance,
            "take-offs with a slot were in its window (CTOT −5 to +10 minutes, EDCT ±5)",
        ),
    ]
    head = f'<head><meta charset="utf-8"><title>{escape(title)}</title><style>{_STYLE}</style></head>'
    return f'<!DOCTYPE html>\n<html lang="en">{head}<body>\n{"\n".join(sections)}\n</body></html>\n'


def _is_listed(control: Control, now: datetime) -> bool:
    """Return whether `control` is an unexpired instruction. A ready call or an expected landing is a report."""
    until: datetime | None = getattr(control, "until", None)
    return not isinstance(control, controls.Ready | controls.ExpectedArrival) and (until is None or now < until)


def _render_compliance(
    summary: HandoverSummary,
    times: Iterable[tuple[Flight, datetime | None, datetime | None]],
    check_compliance: Callable[[Flight], bool | None],
    description: str,
) -> str:
    """Render the compliant share of the (flight, target, actual) `times` in the shift, and each exception."""
    measured = [
        (flight, target, actual)
        for flight, target, actual in times
        if target and actual and summary.start <= actual <= summary.board.time
    ]
    if not measured:
        return _render_paragraph("No flight to measure.")
    exceptions = [
        (
            flight.callsign,
            format_hhmm(target),
            format_hhmm(actual),
            format_signed_duration((actual - target).total_seconds()),
        )
        for flight, target, actual in measured
        if not check_compliance(flight)
    ]
    compliant_count = len(measured) - len(exceptions)
    text = f"{compliant_count} of {len(measured)} {description}: {100 * compliant_count / len(measured):.0f} %."
    header = ("Outside the window", "Target", "Actual", "Difference, min:s")
    return _render_paragraph(text) + (_render_table(header, exceptions) if exceptions else "")


def _render_paragraph(text: str) -> str:
    return f"<p>{escape(text)}</p>"


def _render_table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    def render_row(tag: str, cells: Sequence[str]) -> str:
        return f"<tr>{''.join(f'<{tag} align=left>{escape(cell)}</{tag}>' for cell in cells)}</tr>"

    if not rows:
        return _render_paragraph("None.")
    body = "\n".join(render_row("td", row) for row in rows)
    # Qt lays out a table with `border-collapse` half as fast.
    return f"<table cellspacing=0><thead>{render_row('th', header)}</thead>{body}</table>"
