"""Import of the flight lists and message files that appear in a directory."""

import os
import signal
import sys
import threading
import time
import zlib
from collections import Counter
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import NamedTuple, Self

import msgspec

from holdshort.errors import ErrorCode, HoldshortError, InputError
from holdshort.messages import MessageBody, split_messages
from holdshort.protocol.message_intake import apply_message
from holdshort.protocol.responses import ErrorResponse
from holdshort.protocol.service import TowerService
from holdshort.storage.atomic_write import write_atomically
from holdshort.storage.file_reader import MEGABYTE, FilePath, read_bytes, read_text
from holdshort.tables.movements import read_movements
from holdshort.tables.options import TableOptions

_TABLE_SUFFIXES = (".csv", ".tsv", ".xlsx", ".xlsm", ".xlsb", ".xls", ".ods", ".parquet", ".json", ".gz")
_TEMPORARY_SUFFIXES = (".tmp", ".temp", ".part", ".partial", ".filepart", ".crdownload", ".swp", "~")
_MAX_TEXT_FILE_BYTES = 10 * MEGABYTE
_SELF_DELIMITING_SUFFIXES = tuple(suffix for suffix in _TABLE_SUFFIXES if suffix not in (".csv", ".tsv"))
"""A truncated file of these formats cannot be parsed, and is read again when it changes."""
_TEXT_TERMINATORS = (b"\n", b"\r", b")", b"=", b"\x03", b"NNNN")
_UNTERMINATED_SETTLE_FACTOR = 15
_MAX_ARRIVAL_SKEW = timedelta(minutes=1)
"""Files that arrive within this interval supersede each other in the order of their import."""


class FileVersion(NamedTuple):
    size: int
    modified_ns: int


class ImportedFile(NamedTuple):
    version: FileVersion
    message_checksums: tuple[int, ...]


class DirectoryWatcher:
    """Imports each new or changed file in `directory` into `service`, until it is closed. It changes no file there.

    A file is read when it has not changed for `settle_s`. `state_path` stores which files are imported, so
    that a restart does not repeat them. The directory is polled, because network shares send no notifications.
    """

    def __init__(
        self,
        service: TowerService,
        directory: FilePath,
        options: TableOptions | None = None,
        *,
        state_path: FilePath | None = None,
        settle_s: float = 2.0,
    ) -> None:
        self.directory = Path(directory).resolve()
        if not self.directory.is_dir():
            raise InputError(f"{directory} is not a directory")
        self.source = _escape_surrogates(f"directory {self.directory.name}")
        self._service, self._options, self._settle_s = service, options, settle_s
        self._state_path = None if state_path is None else Path(state_path)
        self._imported_files: dict[str, ImportedFile] = {}
        if self._state_path is not None:
            if self._state_path.resolve().parent == self.directory:
                raise InputError(f"the journal must not be in the watched directory {directory}")
            # Without the state, every file is imported again, which changes nothing that is newer.
            with suppress(InputError, msgspec.DecodeError):
                self._imported_files = msgspec.json.decode(read_bytes(self._state_path), type=dict[str, ImportedFile])
        self._pending_versions: dict[str, tuple[FileVersion, float]] = {}
        self._last_timestamp = datetime.min.replace(tzinfo=UTC)
        self._unterminated_list: tuple[Path, bytes] | None = None
        """The path and content of the last import, if that was a list which added flights and ended inside a line."""
        self._closed = threading.Event()
        self._thread = threading.Thread(target=self._run_poll_loop, name="holdshort-watcher", daemon=True)
        self._thread.start()

    def close(self) -> None:
        self._closed.set()
        self._thread.join()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _run_poll_loop(self) -> None:
        while not self._closed.wait(self._settle_s / 4):
            try:
                self._import_complete_files()
            except OSError as error:
                self._record_error(f"{error.filename}: {error.strerror}")

    def _import_complete_files(self) -> None:
        files = self._list_files()
        previous_files = self._imported_files
        self._imported_files = {name: imported for name, imported in previous_files.items() if name in files}
        previous_pending, self._pending_versions = self._pending_versions, {}
        for name, (path, status) in sorted(files.items(), key=lambda item: (item[1][1].st_mtime_ns, item[0])):
            version = FileVersion(status.st_size, status.st_mtime_ns)
            imported_version, checksums = previous_files.get(name, (None, ()))
            if version == imported_version or version.size == 0 or self._closed.is_set():
                continue
            pending_version, first_seen_at = previous_pending.get(name, (None, 0.0))
            first_seen_at = first_seen_at if version == pending_version else time.monotonic()
            self._pending_versions[name] = version, first_seen_at
            is_complete = self._is_complete(path, time.monotonic() - first_seen_at)
            if is_complete and (new_checksums := self._import_file(path, status, checksums)) is not None:
                self._imported_files[name] = ImportedFile(version, new_checksums)
        if self._imported_files != previous_files and self._state_path is not None:
            with write_atomically(self._state_path) as temporary_path:
                temporary_path.write_bytes(msgspec.json.encode(self._imported_files))

    def _is_complete(self, path: Path, unchanged_s: float) -> bool:
        if unchanged_s < self._settle_s:
            return False
        if (is_open := _is_open_for_writing(path)) is not None:
            return not is_open
        # A buffered writer nearly always pauses in the middle of a line.
        return unchanged_s >= _UNTERMINATED_SETTLE_FACTOR * self._settle_s or not _is_unterminated(_read_tail(path))

    def _list_files(self) -> dict[str, tuple[Path, os.stat_result]]:
        files = {}
        for path in self.directory.iterdir():
            if not path.name.startswith((".", "~")) and not path.name.lower().endswith(_TEMPORARY_SUFFIXES):
                # The writer can rename a file at any moment.
                with suppress(FileNotFoundError):
                    if path.is_file():
                        files[_escape_surrogates(path.name)] = path, path.stat()
        return files

    def _import_file(self, path: Path, status: os.stat_result, checksums: tuple[int, ...]) -> tuple[int, ...] | None:
        """Import `path` and record the outcome. `checksums` are those of the messages in its previous version.

        Return the checksums of its messages, or None if the failure is temporary.
        """
        try:
            is_table = path.suffix.lower() in _TABLE_SUFFIXES
            bodies = [] if is_table else split_messages(read_text(path, _MAX_TEXT_FILE_BYTES))
            if not any(body.format for body in bodies):
                self._import_flight_list(path, status)
                return ()
            new_checksums = tuple(zlib.crc32(msgspec.json.encode(body)) for body in bodies)
            self._import_messages(path, status, bodies, _count_leading_repeats(new_checksums, checksums))
            return new_checksums
        except Exception as error:
            response = ErrorResponse.from_error(error)
            self._record_error(response.error if path.name in response.error else f"{path.name}: {response.error}")
            is_temporary = response.code is ErrorCode.JOURNAL_IO or isinstance(error.__cause__, OSError)
            return None if is_temporary else checksums

    def _allocate_timestamp(self, status: os.stat_result) -> datetime:
        """Return a distinct timestamp for a list or message of a file, from the time at which the file arrived."""
        # A copy can retain an old modification time, but its status change time is that of its arrival.
        age = timedelta(seconds=max(time.time() - max(status.st_mtime, status.st_ctime), 0))
        timestamp = self._service.clock() - age
        if timestamp <= self._last_timestamp < timestamp + _MAX_ARRIVAL_SKEW:
            timestamp = self._last_timestamp + timedelta(microseconds=1)
        self._last_timestamp = timestamp
        return timestamp

    def _import_messages(self, path: Path, status: os.stat_result, bodies: list[MessageBody], start_index: int) -> None:
        service, errors, self._unterminated_list = self._service, [], None
        for number, body in enumerate(bodies[start_index:], start_index + 1):
            received_at = self._allocate_timestamp(status)
            try:
                apply_message(
                    service.tower, body, service.clock(), received_at=received_at, typed=False, source=self.source
                )
            except HoldshortError as error:
                if error.code is ErrorCode.JOURNAL_IO:
                    raise
                errors.append(f"message {number}: {error}")
        if len(errors) < len(bodies) - start_index:
            service.record_outcome(self.source, None)
        if errors:
            self._record_error(f"{path.name}: skipped {len(errors)} of {len(bodies)} messages; {'; '.join(errors[:5])}")

    def _import_flight_list(self, path: Path, status: os.stat_result) -> None:
        service, tower, airport = self._service, self._service.tower, self._service.tower.model.airport
        content = b"" if path.suffix.lower() in _SELF_DELIMITING_SUFFIXES else read_bytes(path)
        movements = read_movements(path, self._options, default_icao=airport.icao if airport else None)
        callsigns = {flight.callsign for flight in movements.flights} if _is_unterminated(content) else set()
        with tower.lock:
            previous_list, self._unterminated_list = self._unterminated_list, None
            if previous_list and previous_list[0] == path and _continues_last_line(previous_list[1], content):
                # The truncated row can have added a flight that does not exist, and no list removes a flight.
                tower.undo(service.clock(), source=self.source)
            known_keys = {key for callsign in callsigns for key in tower.find_flights(callsign)}
            timestamp = self._allocate_timestamp(status)
            tower.apply_flight_list(
                movements.flights, service.clock(), source=self.source, timestamp=timestamp, columns=movements.columns
            )
            if any(tower.find_flights(callsign).keys() - known_keys for callsign in callsigns):
                self._unterminated_list = path, content
        service.record_outcome(self.source, None)
        if movements.remarks:
            self._record_error("; ".join(line.strip() for line in movements.summary))

    def _record_error(self, message: str) -> None:
        self._service.record_outcome(self.source, _escape_surrogates(message))


def _escape_surrogates(text: str) -> str:
    """Escape the undecodable bytes of a file name, which JSON cannot hold."""
    return text.encode(errors="backslashreplace").decode()


def _count_leading_repeats(checksums: tuple[int, ...], previous_checksums: tuple[int, ...]) -> int:
    """Return the number of messages at the start of a file that its previous version had."""
    remaining_counts = Counter(previous_checksums)
    for index, checksum in enumerate(checksums):
        remaining_counts[checksum] -= 1
        if remaining_counts[checksum] < 0:
            return index
    return len(checksums)


def _read_tail(path: Path) -> bytes:
    """Return the last bytes of a text file, or no bytes for any other."""
    # The import reports any error.
    with suppress(OSError), path.open("rb") as file:
        file.seek(max(file.seek(0, os.SEEK_END) - 8, 0))
        return b"" if path.suffix.lower() in _SELF_DELIMITING_SUFFIXES else file.read()
    return b""


def _is_unterminated(content: bytes) -> bool:
    """Return whether `content` ends inside a line or a message."""
    # UTF-16 has a zero byte beside each ASCII character.
    return bool(content) and not content.replace(b"\0", b"").endswith(_TEXT_TERMINATORS)


def _continues_last_line(old_content: bytes, new_content: bytes) -> bool:
    next_byte = new_content[len(old_content) :].lstrip(b"\0")[:1]
    return new_content.startswith(old_content) and next_byte not in (b"", b"\r", b"\n")


def _is_open_for_writing(path: Path) -> bool | None:
    """Return whether a writer has `path` open, or None if unknown: only Linux tells, and only the file's owner."""
    if sys.platform != "linux":
        return None
    import fcntl

    try:
        with path.open("rb") as file:
            # A writer that opens the file during the lease causes a signal. The default, SIGIO, would be fatal.
            fcntl.fcntl(file, fcntl.F_SETSIG, signal.SIGURG)
            fcntl.fcntl(file, fcntl.F_SETLEASE, fcntl.F_RDLCK)
    except OSError as error:
        return True if isinstance(error, BlockingIOError) else None
    return False
