"""The journal's writer: a snapshot, the transactions after it, the archive and the audit log."""

import sqlite3
import zlib
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, suppress
from pathlib import Path

from msgspec import msgpack

from holdshort.engine.archive import compress_value, decompress_value
from holdshort.engine.journal_files import JournalLock, count_unreadable_commits
from holdshort.engine.journal_format import (
    FORMAT_VERSION,
    SCHEMA_STATEMENTS,
    JournalContents,
    build_error,
    read_contents,
    translate_errors,
    translate_sqlite_error,
)
from holdshort.engine.results import AuditEntry
from holdshort.engine.state import EngineState
from holdshort.engine.transactions import Transaction
from holdshort.errors import ErrorCode

# Together these limits bound the recovery time.
_MAX_TRANSACTIONS = 2000
_MAX_TRANSACTION_BYTES = 4_000_000
_POSITION_WEIGHT = 0.1
"""A position is quick to replay. At full weight, a feed would pause the tower for a snapshot every few seconds."""


class Journal:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.notices: list[str] = []
        self.audit_entries: list[AuditEntry] = []
        """Those since the snapshot. Recovery regenerates them from the transactions."""
        self._transaction_count = self._position_count = self._byte_count = 0
        self._version: int | None = None
        self._durable = True
        with translate_errors(path), ExitStack() as cleanup:
            # An absolute path also prevents SQLite from interpreting special file names.
            self._resolved_path = path.resolve()
            self._lock = JournalLock(self._resolved_path)
            cleanup.callback(self._lock.release, remove=not self._lock.acknowledged_revision)
            self._verify_files()
            self._database = sqlite3.connect(
                self._resolved_path, timeout=0.2, isolation_level=None, check_same_thread=False
            )
            cleanup.callback(self._database.close)
            self._contents = read_contents(self._database, path)
            self._prepare_database()
            cleanup.pop_all()

    def pop_contents(self) -> JournalContents | None:
        """Return what the journal held when it was opened, or None if it is new."""
        contents, self._contents = self._contents, None
        return contents

    @property
    def is_snapshot_due(self) -> bool:
        weighted_count = self._transaction_count - (1 - _POSITION_WEIGHT) * self._position_count
        return weighted_count >= _MAX_TRANSACTIONS or self._byte_count >= _MAX_TRANSACTION_BYTES

    def append_transaction(self, revision: int, transaction: Transaction, durable: bool) -> None:
        """Append `transaction`, which survives a process kill as soon as this call returns.

        If `durable` is false, it survives a power failure only after the next durable write.
        """
        body = msgpack.encode(transaction)
        try:
            self._set_durable(durable)
            self._database.execute("INSERT INTO transactions VALUES (?, ?, ?)", (revision, body, zlib.crc32(body)))
        except sqlite3.Error as error:
            raise translate_sqlite_error(self.path, error) from error
        self._transaction_count += 1
        self._position_count += transaction.kind == "positions"
        self._byte_count += len(body)
        if durable:
            # The transaction is committed, so this call must not fail. A stale revision only weakens a check.
            with suppress(OSError):
                self._lock.write_revision(revision)

    def write_snapshot(self, state: EngineState, inactive_models: Mapping[str, bytes] | None = None) -> None:
        """Atomically replace the transactions with `state`, creating or migrating the schema if necessary.

        `inactive_models` must be given whenever the model is new to the journal.
        """
        database, model = self._database, state.model
        with translate_errors(self.path):
            self._set_durable(True)
            with database:
                database.execute("BEGIN IMMEDIATE")
                if self._version != FORMAT_VERSION:
                    for table in ("snapshot", "changes", "archive"):
                        database.execute(f"DROP TABLE IF EXISTS {table}")
                    for statement in SCHEMA_STATEMENTS:
                        database.execute(statement)
                database.execute("DELETE FROM transactions")
                database.execute("DELETE FROM snapshot")
                snapshot = compress_value(state.to_snapshot())
                database.execute("INSERT INTO snapshot VALUES (?, ?, ?)", (model.name, model.identity, snapshot))
                self._write_archive(state)
                self._write_audit_entries(state.archive_days)
                if inactive_models is not None:
                    database.execute("DELETE FROM airport")
                    if model.airport is not None:
                        geojson = compress_value(model.airport.to_geojson())
                        database.execute("INSERT INTO airport VALUES (?)", (geojson,))
                    database.execute("DELETE FROM inactive_models")
                    database.executemany("INSERT INTO inactive_models VALUES (?, ?)", inactive_models.items())
        self._version = FORMAT_VERSION
        self._transaction_count = self._position_count = self._byte_count = 0
        self.audit_entries.clear()

    def iter_audit_entries(self, first_day: int) -> Iterator[AuditEntry]:
        """Yield the entries, newest first, omitting stored groups that end before `first_day`."""
        yield from reversed(self.audit_entries)
        with translate_errors(self.path):
            query = "SELECT body FROM audit WHERE day >= ? ORDER BY last_revision DESC"
            for (body,) in self._database.execute(query, (first_day,)).fetchall():
                yield from reversed(decompress_value(body, list[AuditEntry]))

    def close(self) -> None:
        self._database.close()
        self._lock.release(remove=True)

    def _verify_files(self) -> None:
        """Inspect the files before SQLite does, because its recovery discards the evidence."""
        is_empty = self._resolved_path.exists() and self._resolved_path.stat().st_size == 0
        lost_commit_count = count_unreadable_commits(self._resolved_path)
        if lost_commit_count > 1:
            cause = "has a corrupt -wal file; restore a backup, or move that file away to lose the latest changes"
            raise build_error(self.path, cause, ErrorCode.JOURNAL_CORRUPT)
        if lost_commit_count:
            self.notices.append("The journal's last change was incomplete or corrupt, and is lost.")
        elif is_empty:
            self.notices.append("The journal was an empty file. Anything that it held is lost.")

    def _prepare_database(self) -> None:
        revision = 0
        if (contents := self._contents) is not None:
            self._version, self._transaction_count = contents.version, len(contents.checkpoint.transactions)
            revision = contents.checkpoint.snapshot.revision + self._transaction_count
        if (lost_count := self._lock.acknowledged_revision - revision) > 0:
            self.notices = [f"The journal is truncated: its last {lost_count:,} changes are lost."]
        # Truncating the log removes any torn frames, which the next `_verify_files` would count.
        self._database.executescript(
            "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA fullfsync = ON;"
            "PRAGMA wal_autocheckpoint = 256; PRAGMA journal_size_limit = 2000000; PRAGMA wal_checkpoint(TRUNCATE);"
        )
        self._lock.write_revision(revision)

    def _write_archive(self, state: EngineState) -> None:
        stored_numbers = {number for (number,) in self._database.execute("SELECT number FROM archive")}
        self._database.executemany("DELETE FROM archive WHERE number = ?", zip(stored_numbers - state.archive.keys()))
        self._database.executemany(
            "INSERT INTO archive VALUES (?, ?, ?)",
            [
                (number, chunk.day, chunk.body)
                for number, chunk in state.archive.items()
                if number not in stored_numbers
            ],
        )

    def _write_audit_entries(self, day_count: int) -> None:
        if not (entries := self.audit_entries):
            return
        day = int(entries[-1].time.timestamp() // 86400)
        self._database.execute(
            "INSERT INTO audit VALUES (?, ?, ?)", (entries[-1].revision, day, compress_value(entries))
        )
        # As in the archive, retention counts days that have data.
        self._database.execute(
            "DELETE FROM audit WHERE day NOT IN "
            "(SELECT day FROM audit GROUP BY day ORDER BY max(last_revision) DESC LIMIT ?)",
            (day_count + 1,),
        )

    def _set_durable(self, durable: bool) -> None:
        if durable != self._durable:
            self._database.execute(f"PRAGMA synchronous = {'FULL' if durable else 'NORMAL'}")
            self._durable = durable
