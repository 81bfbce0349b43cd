"""The ASGI application: authentication, limits and the HTTP endpoints."""

import asyncio
import math
import time
from collections import Counter
from functools import cache
from importlib.resources import files
from pathlib import PurePath

import msgspec
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response, StreamingResponse
from starlette.routing import Route
from starlette.types import Receive, Scope, Send

from holdshort.errors import ErrorCode, HoldshortError
from holdshort.protocol.access import Principal
from holdshort.protocol.codec import MAX_REQUEST_BYTES, encode_response
from holdshort.protocol.responses import PROTOCOL_VERSION, ErrorResponse
from holdshort.protocol.service import TowerService
from holdshort.protocol.typed_requests import decode_typed_request
from holdshort.server.connections import REQUEST_TIMEOUT_S
from holdshort.server.openapi import STATUS_CODES, build_openapi_document
from holdshort.server.rate_limit import DEFAULT_REQUESTS_PER_SECOND, RateLimiter
from holdshort.server.stream import BoardStreams
from holdshort.server.tokens import TokenFile

MAX_STREAMS_PER_CLIENT = 64
_JSON = "application/json"
_STATIC_MEDIA_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript"}
_HEADERS = {"Cache-Control": "no-store", "X-Content-Type-Options": "nosniff"}
_PAGE_HEADERS = _HEADERS | {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; img-src data:; "
        "base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
    ),
    "Referrer-Policy": "no-referrer",
}


class _RateLimitError(HoldshortError):
    code = ErrorCode.RATE_LIMITED
    retry_after_s = 1.0


class _EventStreamResponse(StreamingResponse):
    """Counts itself in `stream_counts` while it is open."""

    media_type = "text/event-stream"
    stream_counts: Counter[str]
    client_name: str

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        self.stream_counts[self.client_name] += 1
        try:
            await super().__call__(scope, receive, send)
        finally:
            self.stream_counts[self.client_name] -= 1


class TowerApplication(Starlette):
    def __init__(self, service: TowerService, tokens: TokenFile, requests_per_second: float | None = None) -> None:
        self.streams = BoardStreams(service)
        self._service, self._tokens, self._requests_per_second = service, tokens, requests_per_second
        self._rate_limiters: dict[Principal, RateLimiter] = {}
        self._stream_counts: Counter[str] = Counter()
        super().__init__(
            routes=[
                Route("/v1/requests", self._handle_request, methods=["POST"]),
                Route("/v1/board", self._get_board),
                Route("/v1/stream", self._open_stream),
                Route("/openapi.json", self._get_openapi_document),
                Route("/healthz", self._get_health),
                Route("/", _build_static_response("index.html"), methods=["GET"]),
                *(
                    Route(f"/static/{name}", _build_static_response(name), methods=["GET"])
                    for name in ("tsat.css", "tsat.js", "board-stream.js")
                ),
            ],
            exception_handlers={HoldshortError: self._handle_error, HTTPException: self._handle_error},
        )
        self.router.redirect_slashes = False

    async def _handle_request(self, request: Request) -> Response:
        principal = self._admit_request(request)
        body = await _read_body(request)

        def handle_body() -> tuple[bytes, ErrorCode | None, float]:
            start_cpu_s = time.thread_time()
            return *self._service.handle_request(body, principal), time.thread_time() - start_cpu_s

        # Positions are most of the requests, and the switch to a thread and back costs as much as applying one.
        if _is_position(body) and (lock := self._service.tower.lock).acquire(blocking=False):
            try:
                content, error_code, cpu_s = handle_body()
            finally:
                lock.release()
        else:
            content, error_code, cpu_s = await asyncio.to_thread(handle_body)
        self._rate_limiters[principal].charge_cpu_time(cpu_s)
        return Response(content, STATUS_CODES.get(error_code, 400) if error_code else 200, _HEADERS, _JSON)

    async def _get_board(self, request: Request) -> Response:
        self._admit_request(request)
        publication = await asyncio.to_thread(self._service.publisher.get_publication)
        headers = _HEADERS | {"ETag": f'"{publication.id}"'}
        if request.headers.get("If-None-Match") == headers["ETag"]:
            return Response(status_code=304, headers=headers)
        return Response(encode_response(publication.response, True), 200, headers, _JSON)

    async def _open_stream(self, request: Request) -> Response:
        principal = self._admit_request(request)
        await asyncio.to_thread(self._service.publisher.get_publication)
        if self._stream_counts[principal.name] >= MAX_STREAMS_PER_CLIENT:
            raise _RateLimitError(f"a token can have at most {MAX_STREAMS_PER_CLIENT} open streams")
        last_event_id = request.headers.get("Last-Event-ID", "").strip('"')
        events = self.streams.iter_events(last_event_id, lambda: self._find_principal(request) == principal)
        response = _EventStreamResponse(events, headers=_HEADERS | {"X-Accel-Buffering": "no"})
        response.stream_counts, response.client_name = self._stream_counts, principal.name
        return response

    async def _get_openapi_document(self, request: Request) -> Response:
        self._admit_request(request)
        return Response(_encode_openapi_document(), 200, _HEADERS, _JSON)

    async def _get_health(self, request: Request) -> Response:
        is_healthy = self._service.publisher.is_healthy
        content = msgspec.json.encode({"ok": is_healthy, "protocol_version": PROTOCOL_VERSION})
        return Response(content, 200 if is_healthy else 503, _HEADERS, _JSON)

    async def _handle_error(self, request: Request, error: Exception) -> Response:
        headers = dict(_HEADERS)
        if isinstance(error, HTTPException):
            headers |= error.headers or {}
            response, status_code = ErrorResponse(error.detail, ErrorCode.INVALID_INPUT), error.status_code
            # A known path reports its allowed methods; an unknown one reveals nothing without a token.
            if status_code == 404 and self._find_principal(request) is None:
                return await self._handle_error(request, _build_unauthorized_error())
        else:
            response = ErrorResponse.from_error(error)
            status_code = STATUS_CODES.get(response.code, 400)
        if isinstance(error, _RateLimitError):
            headers["Retry-After"] = str(math.ceil(error.retry_after_s))
        elif status_code == 401:
            headers["WWW-Authenticate"] = "Bearer"
        return Response(encode_response(response, False), status_code, headers, _JSON)

    def _find_principal(self, request: Request) -> Principal | None:
        scheme, _, token = request.headers.get("Authorization", "").partition(" ")
        return self._tokens.authenticate_token(token.strip()) if scheme.lower() == "bearer" else None

    def _admit_request(self, request: Request) -> Principal:
        """Authenticate `request` and count it against its client's rate limit."""
        if (principal := self._find_principal(request)) is None:
            raise _build_unauthorized_error()
        if principal not in self._rate_limiters:
            rate = self._requests_per_second or DEFAULT_REQUESTS_PER_SECOND[principal.role]
            self._rate_limiters[principal] = RateLimiter(rate)
        if retry_after_s := self._rate_limiters[principal].acquire_request():
            error = _RateLimitError(f"{principal.name} has exceeded its request rate")
            error.retry_after_s = retry_after_s
            raise error
        return principal


async def _read_body(request: Request) -> bytes:
    """Read the body. Stop after it exceeds `MAX_REQUEST_BYTES`, which the decoder then reports."""
    body = bytearray()
    try:
        async with asyncio.timeout(REQUEST_TIMEOUT_S):
            async for chunk in request.stream():
                body += chunk
                if len(body) > MAX_REQUEST_BYTES:
                    break
    except TimeoutError, ClientDisconnect:
        raise HTTPException(408, f"the body did not arrive within {REQUEST_TIMEOUT_S:.0f} s") from None
    return bytes(body)


def _is_position(body: bytes) -> bool:
    request = decode_typed_request(body)
    return request is not None and request.operation.name == "position"


def _build_unauthorized_error() -> HoldshortError:
    return HoldshortError("the token is missing, unknown or revoked", ErrorCode.UNAUTHORIZED)


def _build_static_response(name: str) -> Response:
    content = (files("holdshort.server") / "static" / name).read_bytes()
    return Response(content, 200, _PAGE_HEADERS, _STATIC_MEDIA_TYPES[PurePath(name).suffix])


@cache
def _encode_openapi_document() -> bytes:
    return msgspec.json.encode(build_openapi_document())
