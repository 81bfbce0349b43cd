import sys
import time
from contextlib import ExitStack

import pytest
from support.server_harness import ManualClock, wait_until
from support.tower_factory import make_time, make_tower

from holdshort import Flight, InputError
from holdshort.protocol import DirectoryWatcher, LocalTowerClient, TowerService

SETTLE_S = 0.08
HEADER = "callsign,stand,sobt\n"


class WatchedTower(ExitStack):
    def __init__(self, directory):
        super().__init__()
        self.inbox, self._state_path = directory / "inbox", directory / "imports"
        self.inbox.mkdir()
        self.clock = ManualClock(make_time(0))
        self.service = self.enter_context(TowerService(make_tower(), self.clock))
        self.client = self.enter_context(LocalTowerClient(self.service))
        self.start_watcher()

    def start_watcher(self):
        watcher = DirectoryWatcher(self.service, self.inbox, state_path=self._state_path, settle_s=SETTLE_S)
        self.watcher = self.enter_context(watcher)

    def append_text(self, name, text):
        """Append `text` to a file, close it, and wait until the watcher has stored it as imported."""

        def read_state():
            return self._state_path.exists() and self._state_path.read_bytes()

        previous_state = read_state()
        with (self.inbox / name).open("a") as file:
            file.write(text)
        wait_until(lambda: read_state() != previous_state)

    def get_stands(self):
        return {flight.callsign: flight.stand for flight in self.client.get_movements()}

    def wait_for_error(self):
        return wait_until(lambda: [source for source in self.client.get_status().sources if source.last_error])[0]


@pytest.fixture
def watched(tmp_path):
    with WatchedTower(tmp_path) as watched:
        yield watched


def test_new_and_changed_lists_are_imported_and_temporary_files_are_not(watched):
    (watched.inbox / "other.csv.part").write_text(f"{HEADER}PART1,11,2026-03-02 09:00\n")
    for minutes, stand in ((0, "11"), (1, "12")):
        watched.clock.now = make_time(minutes)
        (watched.inbox / "list.csv").write_text(f"{HEADER}ABC1,{stand},2026-03-02 09:00\n", encoding="utf-16")
        wait_until(lambda stand=stand: watched.get_stands() == {"ABC1": stand})
    (source,) = watched.client.get_status().sources
    assert (source.name, source.last_error) == ("directory inbox", None)


@pytest.mark.skipif(sys.platform != "linux", reason="requires file leases")
def test_file_is_not_imported_while_its_writer_pauses(watched):
    with (watched.inbox / "list.csv").open("w") as file:
        print(f"{HEADER}ABC1,11,2026-03-02 09:00", file=file, flush=True)
        time.sleep(5 * SETTLE_S)
        assert watched.get_stands() == {}
        print("ABC2,12,2026-03-02 09:10", file=file)
    assert wait_until(watched.get_stands) == {"ABC1": "11", "ABC2": "12"}


def test_valid_messages_of_a_file_are_applied_and_the_others_are_reported(watched):
    (watched.inbox / "aftn.txt").write_text(
        "(FPL-ABC1-IS-A320/M-S/C-XWRN0900-N0450F350 DCT-EGLL0130-0)\n(CNL-XYZ9-LFPG0900-EGLL-0)\n"
        "-TITLE SAM -ARCID ABC1 -ADEP XWRN -ADES EGLL -EOBD 260302 -EOBT 0900 -CTOT 0930\n"
    )
    source = watched.wait_for_error()
    assert source.last_error.startswith("aftn.txt: skipped 1 of 3 messages; message 2:") and source.last_success
    assert [flight.ctot for flight in watched.client.get_movements()] == [make_time(90)]


def test_unreadable_file_is_reported_and_later_files_are_imported(watched):
    (watched.inbox / "broken.xlsx").write_bytes(b"PK\x03\x04\x00")
    assert "broken.xlsx" in watched.wait_for_error().last_error
    (watched.inbox / "list.csv").write_text(f"{HEADER}ABC1,11,2026-03-02 09:00\n")
    assert wait_until(watched.get_stands) == {"ABC1": "11"}


def test_restart_imports_only_new_files(watched):
    (watched.inbox / "first.csv").write_text(f"{HEADER}ABC1,11,2026-03-02 09:00\n")
    wait_until(watched.get_stands)
    watched.watcher.close()
    assert watched.service.tower.undo(make_time(0))
    watched.start_watcher()
    (watched.inbox / "second.csv").write_text(f"{HEADER}ABC2,12,2026-03-02 09:00\n")
    assert wait_until(watched.get_stands) == {"ABC2": "12"}


def test_missing_directory_is_rejected(watched):
    with pytest.raises(InputError, match="not a directory"):
        DirectoryWatcher(watched.service, watched.inbox / "missing")


def test_partial_line_delays_import_where_open_writers_are_unknown(watched, monkeypatch):
    monkeypatch.setattr("holdshort.protocol.watcher._is_open_for_writing", lambda _: None)
    (watched.inbox / "list.csv").write_text("callsign,sobt,stand\nABC1,2026-03-02 09:00,1")
    time.sleep(4 * SETTLE_S)
    assert watched.get_stands() == {}
    (watched.inbox / "list.csv").write_text("callsign,sobt,stand\nABC1,2026-03-02 09:00,12")
    assert wait_until(watched.get_stands) == {"ABC1": "12"}


LIST_TEXT = "sobt,stand,callsign\n2026-03-02 09:00,11,ABC1\n2026-03-02 09:10,12,NEW22\n2026-03-02 09:20,13,ABC3\n"


@pytest.mark.parametrize("last_text", ["callsign\n", "ABC1\n", "09:10,1", "NEW2", "NEW22"])
def test_list_that_is_read_in_part_ends_with_the_result_of_the_complete_file(watched, last_text):
    watched.append_text("old.csv", f"{HEADER}ABC1,14,2026-03-02 09:00\nABC3,15,2026-03-02 09:20\n")
    length = LIST_TEXT.index(last_text) + len(last_text)
    watched.append_text("new.csv", LIST_TEXT[:length])
    watched.append_text("new.csv", LIST_TEXT[length:])
    assert watched.get_stands() == {"ABC1": "11", "NEW22": "12", "ABC3": "13"}
    assert [row.dropped for row in watched.client.get_board().rows] == [False] * 3


def test_only_appended_messages_are_applied_even_after_a_restart(watched):
    delay = "(DLA-ABC1-XWRN0930-EGLL-0)\n"
    slot = "-TITLE SAM -ARCID ABC1 -ADEP XWRN -ADES EGLL -EOBD 260302 -EOBT 0930\n"
    watched.append_text("aftn.txt", f"(FPL-ABC1-IS-A320/M-S/C-XWRN0900-N0450F350 DCT-EGLL0130-0)\n{delay}{slot}")
    watched.clock.now = make_time(1)
    watched.client.send_event(Flight("ABC1", tobt=make_time(100)))
    watched.watcher.close()
    watched.clock.now = make_time(2)
    watched.start_watcher()
    watched.append_text("aftn.txt", "-CTOT 0955\n")
    assert [(flight.tobt, flight.ctot) for flight in watched.client.get_movements()] == [
        (make_time(100), make_time(115))
    ]
    watched.append_text("aftn.txt", delay)
    assert [flight.tobt for flight in watched.client.get_movements()] == [make_time(90)]
