"""The `holdshort serve` command."""

import argparse
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, nullcontext
from datetime import UTC, datetime
from io import BufferedIOBase
from typing import cast

from holdshort.console.arguments import add_table_options, parse_table_options
from holdshort.console.runner import print_message
from holdshort.engine.tower import Tower
from holdshort.errors import InputError
from holdshort.protocol import DirectoryWatcher, TowerService
from holdshort.protocol.codec import serve_lines
from holdshort.protocol.dispatcher import RequestDispatcher
from holdshort.storage.model_loader import load


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL", help="a pack, an airport file, or demo")
    parser.add_argument("--journal", metavar="FILE", help="persist events in this file and resume from it")
    parser.add_argument(
        "--feed",
        metavar="HOST:PORT",
        help="read BaseStation (SBS-1) positions, timed by this machine's clock",
    )
    group = parser.add_argument_group("serving HTTP")
    group.add_argument("--listen", metavar="HOST:PORT", help="serve HTTP at this address, instead of standard input")
    group.add_argument("--tokens", metavar="FILE", help="the clients' tokens, from `holdshort token add`")
    group.add_argument("--certificate", metavar="FILE", help="a PEM certificate and key; required except on loopback")
    group.add_argument("--watch", metavar="DIRECTORY", help="import the flight lists and messages that appear here")
    group.add_argument("--rate-limit", metavar="N", type=int, help="requests a second for each token (by its role)")
    add_table_options(parser)


def run_command(args: argparse.Namespace) -> None:
    _validate_server_options(args)
    with Tower(load(args.model), args.journal) as tower:
        if tower.notice:
            print_message(tower.notice)
        if args.listen is None:
            _serve_lines(tower, args)
        else:
            _serve_http(tower, args)


def _validate_server_options(args: argparse.Namespace) -> None:
    if args.listen is None:
        for name in ("tokens", "certificate", "watch", "rate_limit"):
            if getattr(args, name) is not None:
                raise InputError(f"--{name.replace('_', '-')} needs --listen")
        return
    from holdshort.server.invitation import validate_listen_address

    validate_listen_address(args.listen, has_certificate=args.certificate is not None)
    if args.tokens is None:
        raise InputError("--listen needs --tokens FILE; create the file with `holdshort token add`")
    if args.rate_limit is not None and args.rate_limit < 1:
        raise InputError(f"--rate-limit must be at least 1; got {args.rate_limit}")


def _serve_lines(tower: Tower, args: argparse.Namespace) -> None:
    dispatcher = RequestDispatcher(tower)
    with nullcontext() if args.feed is None else _connect_feed(dispatcher, args.feed):
        serve_lines(cast(BufferedIOBase, sys.stdin.buffer), sys.stdout.buffer, dispatcher.handle_line)


def _serve_http(tower: Tower, args: argparse.Namespace) -> None:
    from holdshort.server import TokenFile, TowerServer

    # After each system call, a stream waits this long for the planner to release the GIL. The default is 5 ms.
    sys.setswitchinterval(0.0005)
    stop_event = threading.Event()
    signal.signal(signal.SIGTERM, lambda *_: stop_event.set())
    with ExitStack() as stack:
        service = stack.enter_context(TowerService(tower))
        if args.feed is not None:
            stack.enter_context(_connect_feed(service.dispatcher, args.feed))
        if args.watch is not None:
            state_path = args.journal and f"{args.journal}.imports"
            stack.enter_context(DirectoryWatcher(service, args.watch, parse_table_options(args), state_path=state_path))
        tokens = TokenFile(args.tokens)
        server = stack.enter_context(
            TowerServer(service, args.listen, tokens, certificate=args.certificate, requests_per_second=args.rate_limit)
        )
        print_message(f"Listening on {server.url}")
        if server.fingerprint:
            print_message(f"Certificate fingerprint: {server.fingerprint}")
        if args.journal is None:
            print_message("Without --journal, all flights and controls are lost when the server stops.")
        # On Windows, a wait without a timeout cannot be interrupted.
        while not stop_event.wait(1.0):
            pass


@contextmanager
def _connect_feed(dispatcher: RequestDispatcher, address: str) -> Iterator[None]:
    """Read the feed at `address`. It has no usable timestamps and the engine no clock: use system time."""
    from holdshort.tracking.sbs_feed import FeedStatus

    feed = dispatcher.tower.follow(address, lambda: datetime.now(UTC))
    dispatcher.feed_status = FeedStatus("down", "Feed down: not connected yet")
    stop_event = threading.Event()

    def poll_feed_status() -> None:
        last_logged_state = None
        while not stop_event.wait(1.0):
            status = feed.get_status(datetime.now(UTC).timestamp())
            if status.state != last_logged_state:
                print_message(status.text)
                last_logged_state = status.state
            dispatcher.feed_status = status

    threading.Thread(target=poll_feed_status, daemon=True).start()
    try:
        yield
    finally:
        stop_event.set()
        feed.close()
