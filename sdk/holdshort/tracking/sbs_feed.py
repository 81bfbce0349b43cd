"""Threaded TCP client and decoder for BaseStation (SBS-1) feeds, as served by dump1090."""

import contextlib
import math
import socket
import threading
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, Self
from urllib.parse import urlsplit

from holdshort.errors import HoldshortError, InputError
from holdshort.flights.events import Position

IDLE_THRESHOLD_S = 30.0
_CONNECT_TIMEOUT_S = 3.0
_READ_TIMEOUT_S = 150.0
"""dump1090 sends an empty line each minute, so a longer idle period indicates a broken connection."""
_MIN_RETRY_DELAY_S, _MAX_RETRY_DELAY_S = 0.25, 5.0
_MAX_LINE_LENGTH = 1024
_MAX_AIRCRAFT_COUNT = 5000


@dataclass(frozen=True, slots=True)
class FeedStatus:
    """The state of a surveillance feed, and a description of it for display."""

    state: Literal["connected", "quiet", "down"]
    text: str


class BaseStationDecoder:
    """Decoder that combines separate callsign, velocity and position messages into positions."""

    def __init__(self) -> None:
        self._callsigns: dict[str, str | None] = {}
        self._pending_values: dict[str, dict[str, float]] = {}

    def decode_line(self, line: str) -> Position | None:
        """Return the position in `line`, or None if it has none or is not a BaseStation message."""
        fields = [field.strip() for field in line.split(",")]
        if len(fields) < 16 or fields[0] != "MSG" or not fields[4]:
            return None
        address = fields[4].lower()
        callsign = self._callsigns.pop(address, None)
        callsign = self._callsigns[address] = fields[10].rstrip("@_ ") or callsign
        if len(self._callsigns) > _MAX_AIRCRAFT_COUNT:
            oldest_address = next(iter(self._callsigns))
            del self._callsigns[oldest_address]
            self._pending_values.pop(oldest_address, None)
        # Each value is emitted once, because a repeated value would be treated as a new measurement.
        values = self._pending_values.pop(address, {})
        for name, text in zip(("altitude", "groundspeed", "track"), fields[11:14], strict=True):
            # With --gnss, dump1090 appends H to a geometric altitude.
            if (value := _parse_finite_float(text.removesuffix("H"))) is not None:
                values[name] = value
        latitude, longitude = _parse_finite_float(fields[14]), _parse_finite_float(fields[15])
        if latitude is None or longitude is None or abs(latitude) > 90 or abs(longitude) > 180:
            self._pending_values[address] = values
            return None
        return Position(
            latitude=latitude,
            longitude=longitude,
            callsign=callsign,
            icao24=address,
            altitude=values.get("altitude"),
            groundspeed=values.get("groundspeed"),
            track=values.get("track"),
            onground={"-1": True, "1": True, "0": False}.get(fields[21]) if len(fields) > 21 else None,
        )


def _parse_finite_float(text: str) -> float | None:
    try:
        value = float(text) if text else math.nan
    except ValueError:
        return None
    return value if math.isfinite(value) else None


class SbsFeedClient:
    """Client that calls `on_position` on its reader thread, and reconnects until it is closed.

    Message timestamps have no zone and use another clock, so the caller timestamps each position.
    """

    def __init__(self, address: str, on_position: Callable[[Position], object]) -> None:
        self.address = address
        self._host, self._port = _parse_address(address)
        self._on_position = on_position
        self._closed = threading.Event()
        self._thread = threading.Thread(target=self._run_reconnect_loop, name="holdshort-feed", daemon=True)
        self._socket: socket.socket | None = None
        self._error_message: str | None = "not connected yet"
        self._position_count = 0
        self._last_position_count = -1
        self._last_activity_at = 0.0

    def start(self) -> None:
        """Start the reader thread. `Tower.follow` has already done so."""
        self._thread.start()

    def close(self) -> None:
        """Disconnect, and stop the reader thread."""
        self._closed.set()
        if (connection := self._socket) is not None:
            with contextlib.suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)
        if self._thread.is_alive() and self._thread is not threading.current_thread():
            self._thread.join(_CONNECT_TIMEOUT_S + 1)

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def get_status(self, now: float) -> FeedStatus:
        """Return the status at `now`. Idle time is measured between calls, so poll about once a second."""
        error_message = "closed" if self._closed.is_set() else self._error_message
        if error_message or self._position_count != self._last_position_count:
            self._last_position_count, self._last_activity_at = self._position_count, now
        if error_message:
            return FeedStatus("down", f"Feed down: {error_message}")
        idle_s = now - self._last_activity_at
        if idle_s < IDLE_THRESHOLD_S:
            return FeedStatus("connected", "Feed connected")
        duration_text = f"{idle_s:.0f} s" if idle_s < 120 else f"{idle_s // 60:.0f} min"
        return FeedStatus("quiet", f"Feed quiet for {duration_text}")

    def _run_reconnect_loop(self) -> None:
        decoder = BaseStationDecoder()
        retry_delay_s = _MIN_RETRY_DELAY_S
        try:
            while not self._closed.is_set():
                previous_count = self._position_count
                try:
                    self._read_positions(decoder)
                    self._error_message = "the server closed the connection; reconnecting"
                except OSError as error:
                    self._error_message = f"{str(error.strerror or error).lower()}; reconnecting"
                retry_delay_s = (
                    _MIN_RETRY_DELAY_S
                    if self._position_count > previous_count
                    else min(2 * retry_delay_s, _MAX_RETRY_DELAY_S)
                )
                self._closed.wait(retry_delay_s)
        finally:
            self._error_message = "the reader thread has stopped"

    def _read_positions(self, decoder: BaseStationDecoder) -> None:
        with (
            socket.create_connection((self._host, self._port), _CONNECT_TIMEOUT_S) as connection,
            connection.makefile("rb") as stream,
        ):
            connection.settimeout(_READ_TIMEOUT_S)
            self._socket, self._error_message = connection, None
            while not self._closed.is_set() and (line := stream.readline(_MAX_LINE_LENGTH)):
                # A line truncated by a disconnect could end in the middle of a longitude.
                if line.endswith(b"\n") and (position := decoder.decode_line(line.decode("ascii", "replace"))):
                    self._position_count += 1
                    with contextlib.suppress(HoldshortError):
                        self._on_position(position)


def _parse_address(address: str) -> tuple[str, int]:
    with contextlib.suppress(ValueError):
        parts = urlsplit(f"//{address.strip().removeprefix('tcp://')}")
        if parts.hostname and parts.port and not parts.path and parts.hostname.encode("idna"):
            return parts.hostname, parts.port
    raise InputError(f"feed address must be HOST:PORT (dump1090 uses port 30003); got {address!r}")
