"""The clock, the stream, restarts and the Node.js client."""

import json
import os
import shutil
import socket
import sqlite3
import subprocess
from contextlib import closing, suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest
from support.protocol_client import find_mismatches, iter_requests
from support.server_harness import (
    HttpConnection,
    ServerHarness,
    ServerProcess,
    replay_over_http,
    run_server_kill_cycles,
    wait_until,
)
from support.tower_factory import make_departure, make_time

from holdshort import Flight, controls
from holdshort.cli.main import main
from holdshort.protocol import publisher
from holdshort.protocol.patches import apply_patch
from holdshort.server import connections
from holdshort.storage import DEMO_DIRECTORY


def add_departures(harness, count):
    flights = [make_departure(f"ABC{number}", tobt=make_time(10 + number)) for number in range(count)]
    harness.tower.update_all(flights, harness.clock())


def get_board_document(harness):
    document = json.loads(harness.connect_http("viewer").open_path("/v1/board").read())
    assert document.pop("ok")
    return document


def test_time_more_than_a_minute_ahead_is_rejected(harness):
    connection, flight = harness.connect_http("feed"), {"event": "flight", "callsign": "ABC1"}
    future_time = make_time(0) + timedelta(seconds=61)
    for request in (
        flight | {"time": future_time},
        flight | {"timestamp": future_time},
        {"event": "batch", "events": [flight | {"timestamp": future_time}]},
    ):
        status, response = connection.send_request(**request)
        assert (status, response["code"]) == (400, "time_ahead")
    assert harness.tower.movements() == []
    assert connection.get_response(**flight, time=make_time(1), id=7)["id"] == 7
    (source,) = connection.get_response(ask="status")["sources"]
    assert (source["name"], source["last_success"]) == ("feed", "2026-03-02T08:00:00Z")
    assert "ahead of the server's clock" in source["last_error"]


def test_position_that_waits_for_the_tower_blocks_no_other_request(harness):
    feed, position = harness.connect_http("feed"), {"event": "position", "icao24": "A1", "latitude": 55, "longitude": 2}
    assert feed.get_response(**position)["revision"] == 1
    with harness.tower.lock:
        feed.request("POST", "/v1/requests", json.dumps(position).encode(), feed.headers)
        for _ in range(3):
            assert harness.connect_http().open_path("/healthz").status == 200
    assert json.load(feed.getresponse())["revision"] == 2


def test_reads_do_not_write(harness):
    add_departures(harness, 3)
    connection, revision = harness.connect_http("viewer"), get_board_document(harness)["revision"]
    for request in ({"ask": "plan"}, {"ask": "board"}, {"ask": "forecast", "callsign": "ABC1"}):
        connection.get_response(**request)
        connection.get_response(**request, time=make_time(-30))
    assert harness.tower.revision == revision


def test_server_replans_as_time_passes(harness, monkeypatch):
    monkeypatch.setattr(publisher, "IDLE_INTERVAL_S", 0.05)
    add_departures(harness, 1)
    events = harness.connect_http().iter_events()
    board = json.loads(next(events)[2])
    harness.clock.now = make_time(30)
    board = apply_patch(board, json.loads(next(events)[2])["changes"])
    assert (board["time"], "Overdue" in board["rows"][0]["planned"]["attention"]) == ("2026-03-02T08:30:00Z", True)


def test_stream_sends_a_snapshot_then_only_changes_and_resumes(harness):
    add_departures(harness, 30)
    events = harness.connect_http("viewer").iter_events()
    name, snapshot_id, snapshot_data = next(events)
    board = json.loads(snapshot_data)
    assert (name, board) == ("snapshot", get_board_document(harness))
    changes = []
    for event in (Flight("ABC29", stand="12"), controls.NotReady("ABC28"), make_departure("NEW1", tobt=make_time(90))):
        harness.tower.update(event, make_time(0))
        changes.append(next(events))
        board = apply_patch(board, json.loads(changes[-1][2])["changes"])
        assert (changes[-1][0], board) == ("change", get_board_document(harness))
        assert len(changes[-1][2]) < len(snapshot_data) / 5
    resumed_events = harness.connect_http("viewer").iter_events(snapshot_id)
    assert [next(resumed_events) for _ in changes] == changes
    assert next(harness.connect_http("viewer").iter_events("1-unknown"))[:2] == ("snapshot", changes[-1][1])


def test_client_that_does_not_read_is_dropped_and_delays_no_other(harness, monkeypatch):
    monkeypatch.setattr(connections, "WRITE_TIMEOUT_S", 0.1)
    connection_made = connections.LimitedHttpProtocol.connection_made

    def limit_send_buffer(protocol, transport):
        transport.get_extra_info("socket").setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, 65536)
        connection_made(protocol, transport)

    monkeypatch.setattr(connections.LimitedHttpProtocol, "connection_made", limit_send_buffer)
    add_departures(harness, 40)
    slow_connection, client = harness.connect_http("viewer"), harness.connect_client()
    with slow_connection.open_path("/v1/stream") as slow_response:
        for number in range(30):
            flights = [Flight(f"ABC{index}", remarks=f"{number:4}" * 250) for index in range(40)]
            revision = harness.tower.update_all(flights, make_time(0)).revision
            wait_until(lambda revision=revision: client.get_board().revision >= revision)
        received_bytes = 0
        with suppress(ConnectionError):
            while chunk := slow_response.fp.read1():
                received_bytes += len(chunk)
                assert received_bytes < 30 * 40 * 1000


def test_day_over_http_gives_the_forecasts_of_predict(demo_model, demo_day, tmp_path, capsys):
    main(["predict", "demo", str(DEMO_DIRECTORY / "movements.csv"), "--weather", str(DEMO_DIRECTORY / "weather.csv")])
    requests = [request for request in iter_requests(*demo_day) if request["time"] <= make_time(-100)]
    forecast_count = sum("ask" in request for request in requests)
    predict_lines = capsys.readouterr().out.splitlines()[: forecast_count + 1]
    with ServerHarness(demo_model, tmp_path, requests[0]["time"]) as harness:
        assert find_mismatches(replay_over_http(harness, requests), "\n".join(predict_lines)) == []
    assert forecast_count > 10


def test_kills_lose_no_acknowledged_event_and_clients_converge(tmp_path):
    acknowledged, stored, boards = run_server_kill_cycles(tmp_path, kill_count=2)
    assert acknowledged and acknowledged <= stored
    assert boards[0] == boards[1] == boards[2]


def test_online_backup_of_the_journal_restores_the_board(harness, tmp_path):
    add_departures(harness, 3)
    expected_board = harness.connect_client().get_board()
    (restore_directory := tmp_path / "restored").mkdir()
    with (
        closing(sqlite3.connect(tmp_path / "journal")) as journal,
        closing(sqlite3.connect(restore_directory / "journal")) as backup,
    ):
        journal.backup(backup)
    with ServerHarness(harness.tower.model, restore_directory, make_time(0)) as restored:
        assert restored.connect_client().get_board().rows == expected_board.rows


def test_command_watches_a_directory_and_stops_cleanly(tmp_path):
    (inbox := tmp_path / "inbox").mkdir()
    (inbox / "list.csv").write_text(f"callsign,sobt\nABC1,{datetime.now(UTC) + timedelta(hours=1):%Y-%m-%d %H:%M}\n")
    with (
        ServerProcess("demo", tmp_path, "--watch", inbox) as server,
        closing(HttpConnection(server.port, server.tokens["viewer"])) as connection,
    ):
        assert any(b"ABC1" in data for _, _, data in connection.iter_events())
        server.process.terminate()
        assert (server.process.communicate(timeout=30)[1], server.process.returncode) == ("", 0)


@pytest.mark.skipif(not shutil.which("node"), reason="needs Node.js")
def test_node_example_receives_its_tsat_on_the_stream(harness):
    command = ["node", Path(__file__).parents[3] / "examples" / "live-tsat.mjs", harness.server.url]
    environment = os.environ | {"HOLDSHORT_TOKEN": harness.tokens["feed"]}
    result = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=60)
    assert (result.stdout, result.stderr) == ("QWA34 starts up at 2026-03-02T08:20:00Z\n", "")


def test_resent_mark_and_undo_change_nothing(harness):
    add_departures(harness, 1)
    connection = harness.connect_http()
    requests = [{"event": "mark", "callsign": "ABC0", "stage": stage} for stage in ("ready", "taxiing", "lined up")]
    requests = [request | {"time": make_time(minute)} for minute, request in enumerate([*requests, {"event": "undo"}])]
    for minute, request in enumerate([*requests, requests[0], requests[3]]):
        harness.clock.now = make_time(minute + 0.1)
        connection.get_response(**request)
    assert [row.stage for row in harness.tower.board(harness.clock(), issue=False).rows] == ["taxiing"]
