"""Time from a change to its arrival at 20 streaming clients, and memory, under 200 positions a second.

The argument is the duration in minutes (1). Each row covers five minutes.
"""

import selectors
import socket
import sys
import tempfile
import threading
import time
from bisect import bisect_left
from collections import deque
from contextlib import ExitStack, closing, suppress
from datetime import UTC, datetime, timedelta
from http.client import HTTPException
from itertools import count, cycle
from pathlib import Path
from random import Random

import numpy as np
from support.server_harness import HttpConnection, ServerProcess, wait_until

import holdshort
from benchmarks.datasets import CHANGI, require_data
from benchmarks.timing import print_table

CLIENT_COUNT, FLIGHT_COUNT, POSITIONS_PER_SECOND = 20, 200, 200
DEPARTURE_INTERVAL_S, TAXI_OUT_S, MEAN_CHANGE_INTERVAL_S = 50, 720, 0.25
ROW_MINUTES = 5
RUNWAYS = ("02C", "02L")


class SyntheticTraffic:
    """200 departures at Changi. At each interval one leaves its stand, one takes off and one is added."""

    def __init__(self, model):
        self._projection, self._numbers = model.airport.projection, count()
        routes = []
        for stand, runway in zip(model.airport.stands, cycle(RUNWAYS)):
            with suppress(holdshort.NoRouteError):
                routes.append(model.route(stand, runway))
        self._routes, self._start_time = cycle(routes), datetime.now(UTC) - timedelta(seconds=TAXI_OUT_S)
        self.flights = deque()

    def iter_due_events(self):
        now = datetime.now(UTC)
        while self.flights and (now - self.flights[0]["tobt"]).total_seconds() > TAXI_OUT_S:
            yield {"callsign": self.flights.popleft()["callsign"], "atot": now}
        while len(self.flights) < FLIGHT_COUNT:
            number, route = next(self._numbers), next(self._routes)
            fields = {
                "callsign": f"SIA{number}",
                "tobt": self._start_time + timedelta(seconds=number * DEPARTURE_INTERVAL_S),
            }
            self.flights.append(fields | {"route": route})
            yield fields | {"type": "A320", "stand": route.stand, "runway": route.runway}
        # Another thread reads this while the queue changes.
        self._tracked_flights = tuple(self.flights)
        for flight in self.flights:
            if flight["tobt"] <= now and "aobt" not in flight:
                flight["aobt"] = flight["tobt"]
                yield {"callsign": flight["callsign"], "aobt": flight["aobt"]}

    def build_position(self, index):
        flight = self._tracked_flights[index % FLIGHT_COUNT]
        elapsed_s = max((datetime.now(UTC) - flight["tobt"]).total_seconds(), 0)
        point = flight["route"].get_point_at(flight["route"].holding_distance_m * min(elapsed_s / TAXI_OUT_S, 1))
        latitude, longitude = self._projection.to_latlon(*point)
        return {"callsign": flight["callsign"], "latitude": latitude, "longitude": longitude, "onground": True}


def record_arrivals(server, arrivals_by_client):
    """Read all streams on one thread, and record the revision and time of each completely received write."""
    request = f"GET /v1/stream HTTP/1.1\r\nHost: 127.0.0.1\r\nAuthorization: Bearer {server.tokens['viewer']}\r\n\r\n"
    with ExitStack() as stack, selectors.DefaultSelector() as selector, suppress(OSError):
        for arrivals in arrivals_by_client:
            connection = stack.enter_context(socket.create_connection(("127.0.0.1", server.port)))
            connection.sendall(request.encode())
            selector.register(connection, selectors.EVENT_READ, (bytearray(), arrivals))
        while True:
            for key, _ in selector.select():
                buffer, arrivals = key.data
                if not (data := key.fileobj.recv(1 << 16)):
                    return
                buffer += data
                # The end of an event or heartbeat, and then that of its HTTP chunk.
                if buffer.endswith(b"\n\n\r\n"):
                    if (id_index := buffer.rfind(b"\nid: ")) >= 0:
                        arrivals.append((int(buffer[id_index + 5 : buffer.index(b"-", id_index)]), time.perf_counter()))
                    buffer.clear()


def send_positions(server, traffic, duration_s, send_times):
    with closing(HttpConnection(server.port, server.tokens["feed"])) as connection, suppress(OSError, HTTPException):
        due_at = time.perf_counter()
        for index in range(duration_s * POSITIONS_PER_SECOND):
            # A backlog of more than a second is dropped, as a receiver would drop it.
            due_at = max(due_at + 1 / POSITIONS_PER_SECOND, time.perf_counter() - 1)
            time.sleep(max(due_at - time.perf_counter(), 0))
            connection.get_response(event="position", **traffic.build_position(index))
            send_times.append(time.perf_counter())


def read_process_usage(pid):
    """Return the resident memory in MB and the CPU time in seconds."""
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return int(fields[21]) * 4096 / 1e6, (int(fields[11]) + int(fields[12])) / 100


def iter_rows(server, traffic, minute_count):
    random, send_times, arrivals_by_client = Random(0), [], [[] for _ in range(CLIENT_COUNT)]
    with closing(HttpConnection(server.port, server.tokens["controller"])) as connection:
        connection.get_response(event="batch", events=[{"event": "flight", **row} for row in traffic.iter_due_events()])
        threading.Thread(target=record_arrivals, args=(server, arrivals_by_client), daemon=True).start()
        wait_until(lambda: all(arrivals_by_client))
        threading.Thread(
            target=send_positions, args=(server, traffic, 61 * minute_count, send_times), daemon=True
        ).start()
        for first_minute in range(0, minute_count, ROW_MINUTES):
            end_minute = min(first_minute + ROW_MINUTES, minute_count)
            changes, start, start_cpu_s = [], time.perf_counter(), read_process_usage(server.process.pid)[1]
            while time.perf_counter() < start + 60 * (end_minute - first_minute):
                time.sleep(random.uniform(0, 2 * MEAN_CHANGE_INTERVAL_S))
                flight = traffic.flights[random.randrange(30, FLIGHT_COUNT)]
                delay = {
                    "callsign": flight["callsign"],
                    "tobt": flight["tobt"] + timedelta(seconds=random.randrange(600)),
                }
                for fields in (delay, *traffic.iter_due_events()):
                    changes.append((time.perf_counter(), connection.get_response(event="flight", **fields)["revision"]))
            wait_until(lambda revision=changes[-1][1]: all(times[-1][0] >= revision for times in arrivals_by_client))
            latencies_ms = [
                1000
                * (max(arrivals[bisect_left(arrivals, (revision,))][1] for arrivals in arrivals_by_client) - sent_at)
                for sent_at, revision in changes
            ]
            (memory_mb, cpu_s), elapsed_s = read_process_usage(server.process.pid), time.perf_counter() - start
            percentiles_ms = np.percentile(latencies_ms, (50, 99)).tolist()
            yield (
                f"{first_minute}-{end_minute}",
                len(send_times) / elapsed_s,
                len(changes),
                *percentiles_ms,
                max(latencies_ms),
                (cpu_s - start_cpu_s) / elapsed_s,
                memory_mb,
            )
            send_times.clear()


def main(minute_count=1):
    require_data()
    pack_path = CHANGI.get_pack_path()
    with tempfile.TemporaryDirectory() as directory, ServerProcess(pack_path, Path(directory)) as server:
        print_table(
            "From a change to the last of 20 streams",
            (
                "Minutes",
                "Positions/s",
                "Changes",
                "Median, ms",
                "99th percentile, ms",
                "Max, ms",
                "Cores",
                "Memory, MB",
            ),
            iter_rows(server, SyntheticTraffic(holdshort.load(pack_path)), minute_count),
        )


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
