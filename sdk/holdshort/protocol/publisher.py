"""Automatic replanning, and the history of boards that streams resume from."""

import threading
import time
import traceback
import zlib
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from typing import Any, NamedTuple

import msgspec

from holdshort.engine import CommitNotice, Tower
from holdshort.protocol.listeners import ListenerSet
from holdshort.protocol.patch_kernel import compute_patch
from holdshort.protocol.responses import BoardChange
from holdshort.protocol.wire_types import convert_to_wire

IDLE_INTERVAL_S = 5.0
"""The interval between plans while nothing changes."""
POSITION_INTERVAL_S = 1.0
"""The interval between plans while only positions change."""
_MIN_INTERVAL_S = 0.005
"""A pause after each plan, in which the streams are written and a burst of events can take the tower's lock."""
_HISTORY_LENGTH = 120


class StreamEvent(NamedTuple):
    name: str
    id: str
    data: bytes


@dataclass(frozen=True)
class Publication:
    """One board, in each form that readers need."""

    response: Any
    checksum: int
    """That of the first board and all changes since. Time alone changes a board, so no revision identifies one."""
    history: tuple[tuple[str, StreamEvent], ...]
    """The latest changes, oldest first, each with the id of the board that it applies to."""

    @cached_property
    def id(self) -> str:
        return _format_board_id(self.response.revision, self.checksum)

    @cached_property
    def snapshot(self) -> StreamEvent:
        return StreamEvent("snapshot", self.id, msgspec.json.encode(self.response))


class BoardPublisher(ListenerSet):
    """Replans `tower` on its own thread after each change and as time passes, and notifies its listeners."""

    def __init__(self, tower: Tower, clock: Callable[[], datetime]) -> None:
        super().__init__()
        self.is_healthy = True
        """Whether the last attempt to plan succeeded."""
        self._tower, self._clock = tower, clock
        self._replan_lock, self._wake_event, self._closed = threading.RLock(), threading.Event(), threading.Event()
        self._has_changes = self._has_positions = False
        self._published_at = time.monotonic()
        tower.add_listener(self._record_commit)
        with tower.lock:
            self._publication = self._build_publication(None)
        self._thread = threading.Thread(target=self._run_replan_loop, name="holdshort-planner", daemon=True)
        self._thread.start()

    def get_publication(self) -> Publication:
        """Return the current board, after any replan that a change or a jump of the clock has made due."""
        with self._replan_lock:
            age_s = abs((self._clock() - self._publication.response.time).total_seconds())
            if self._has_changes or age_s > 2 * IDLE_INTERVAL_S:
                self.publish_board()
            return self._publication

    def get_events_after(self, last_event_id: str | None) -> list[StreamEvent]:
        """Return the changes after the board `last_event_id`, or a snapshot if that is not in the history."""
        publication = self._publication
        if last_event_id == publication.id:
            return []
        for index in reversed(range(len(publication.history))):
            if publication.history[index][0] == last_event_id:
                return [event for _, event in publication.history[index:]]
        return [publication.snapshot]

    def publish_board(self) -> None:
        """Replan now. A host whose clock runs faster than real time calls this at each step."""
        with self._replan_lock:
            previous = self._publication
            # The comparison also holds the lock, so that waiting events do not compete with it for the GIL.
            with self._tower.lock:
                self._publication = self._build_publication(previous)
            if self._publication is not previous:
                self.notify_listeners()

    def close(self) -> None:
        if not self._closed.is_set():
            self._closed.set()
            self._wake_event.set()
            self._thread.join()
            self._tower.remove_listener(self._record_commit)

    def _record_commit(self, notice: CommitNotice) -> None:
        if notice.kind == "positions":
            if not self._has_positions:
                self._has_positions = True
                self._wake_event.set()
        elif notice.kind != "plan":
            self._has_changes = True
            self._wake_event.set()

    def _build_publication(self, previous: Publication | None) -> Publication:
        self._has_changes = self._has_positions = False
        self._published_at = time.monotonic()
        try:
            board = self._tower.board(self._clock())
        except BaseException:
            # Readers must get the error, and not the previous board.
            self._has_changes, self.is_healthy = True, False
            raise
        self.is_healthy = True
        response = convert_to_wire(board)
        if previous is None:
            return Publication(response, zlib.crc32(msgspec.json.encode(response)), ())
        if not (patch := compute_patch(previous.response, response)):
            return previous
        data = msgspec.json.encode(BoardChange(board.revision, patch))
        checksum = zlib.crc32(data, previous.checksum)
        event = StreamEvent("change", _format_board_id(board.revision, checksum), data)
        history = (*previous.history[1 - _HISTORY_LENGTH :], (previous.id, event))
        return Publication(response, checksum, history)

    def _compute_delay_s(self) -> float:
        interval_s = 0.0 if self._has_changes else POSITION_INTERVAL_S if self._has_positions else IDLE_INTERVAL_S
        return self._published_at + interval_s - time.monotonic()

    def _run_replan_loop(self) -> None:
        while not self._closed.is_set():
            if (delay_s := self._compute_delay_s()) > 0:
                self._wake_event.wait(delay_s)
                self._wake_event.clear()
                continue
            try:
                with self._replan_lock:
                    if self._compute_delay_s() <= 0:
                        self.publish_board()
            except Exception:
                traceback.print_exc()
            self._closed.wait(_MIN_INTERVAL_S if self.is_healthy else POSITION_INTERVAL_S)


def _format_board_id(revision: int, checksum: int) -> str:
    return f"{revision}-{checksum:08x}"
