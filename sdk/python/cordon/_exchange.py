"""One request and its response over `wasi:http`, with no redirect followed."""

import re
from collections.abc import Generator, Iterable
from contextlib import closing, suppress
from typing import Any, NamedTuple
from urllib.parse import SplitResult, quote, urlsplit

from . import _host

Headers = list[tuple[str, bytes]]

# These concern the connection, which is the host's. It refuses them.
_CONNECTION_HEADERS = frozenset(
    "connection content-length host http2-settings keep-alive proxy-authenticate proxy-authorization "
    "proxy-connection transfer-encoding upgrade".split()
)
# WASI allows no longer blocking write.
_WRITE_SIZE = 4096
_READ_SIZE = 1 << 20
_FAILURES: dict[str, tuple[type[OSError], str]] = {
    "HttpRequestDenied": (PermissionError, "the sandbox refused the request"),
    "DestinationNotFound": (ConnectionError, "the name has no address"),
    "ConnectionRefused": (ConnectionRefusedError, "the connection was refused"),
    "TlsCertificateError": (ConnectionError, "its certificate was not accepted"),
}


class Request(NamedTuple):
    method: str
    url: str
    headers: Iterable[tuple[str, bytes]]
    body: bytes | None
    timeout: float | None


class Reply(NamedTuple):
    status: int
    headers: Headers
    body: bytes


def send(request: Request) -> Reply:
    with closing(_steps(request)) as steps:
        try:
            while True:
                next(steps).block()
        except StopIteration as end:
            return Reply(*end.value)


async def send_async(request: Request) -> Reply:
    from ._loop import running_loop

    loop = running_loop()
    async with loop.requests:
        with closing(_steps(request)) as steps:
            try:
                while True:
                    await loop.until_ready(next(steps))
            except StopIteration as end:
                return Reply(*end.value)


def _steps(request: Request) -> Generator[Any, None, Reply]:
    """Yields each pollable that it waits for. The host traps if a resource outlives its parent."""
    url = urlsplit(request.url)
    if url.scheme not in ("http", "https") or not url.hostname:
        raise ValueError(f"`{request.url}` is not a URL that starts with https:// or http://")
    with _start(request, url) as pending:
        with pending.subscribe() as answered:
            yield answered
        outcome = pending.get().value
    if isinstance(outcome, _host.Err):
        raise _explain(outcome.value, url)
    with outcome.value as response:
        with response.headers() as fields:
            headers = [(name.lower(), value) for name, value in fields.entries()]
        chunks = []
        with response.consume() as body, body.stream() as stream, stream.subscribe() as readable:
            try:
                while True:
                    yield readable
                    chunks.append(stream.read(_READ_SIZE))
            except _host.Err as error:
                if not isinstance(error.value, _host.streams.StreamError_Closed):
                    why = error.value.value.to_debug_string()
                    kind = TimeoutError if "timeout" in why.lower() else ConnectionError
                    raise kind(f"the reply from {url.hostname} broke off: {why}") from None
        return Reply(response.status(), headers, b"".join(chunks))


def _start(request: Request, url: SplitResult) -> Any:
    outgoing = _prepare(request, url)
    options = _host.types.RequestOptions()
    if request.timeout is not None:
        nanoseconds = int(min(max(request.timeout, 0), 1e9) * 1e9)
        options.set_first_byte_timeout(nanoseconds)
        options.set_between_bytes_timeout(nanoseconds)
    body = outgoing.body() if request.body else None
    try:
        pending = _host.outgoing_handler.handle(outgoing, options)
    except _host.Err as error:
        raise _explain(error.value, url) from None
    if body and request.body:
        # If this fails, the response says why.
        with suppress(_host.Err):
            with body.write() as stream:
                for start in range(0, len(request.body), _WRITE_SIZE):
                    stream.blocking_write_and_flush(request.body[start : start + _WRITE_SIZE])
            _host.types.OutgoingBody.finish(body, None)
    return pending


def _prepare(request: Request, url: SplitResult) -> Any:
    types = _host.types
    headers = [(name, value) for name, value in request.headers if name.lower() not in _CONNECTION_HEADERS]
    if request.body is not None:
        headers.append(("content-length", b"%d" % len(request.body)))
    try:
        outgoing = types.OutgoingRequest(types.Fields.from_list(headers))
    except _host.Err:
        raise ValueError("a header has a character that HTTP does not allow") from None
    authority = url.netloc.rpartition("@")[2]
    target = (url.path or "/") + (f"?{url.query}" if url.query else "")
    try:
        outgoing.set_method(types.Method_Other(request.method))
        outgoing.set_scheme(types.Scheme_Https() if url.scheme == "https" else types.Scheme_Http())
        outgoing.set_authority(authority if authority.isascii() else authority.encode("idna").decode())
        outgoing.set_path_with_query(quote(target, safe="%/:?@!$&'()*+,;=[]"))
    except _host.Err:
        raise ValueError("the method or URL is malformed") from None
    return outgoing


def _explain(code: Any, url: SplitResult) -> OSError:
    name = type(code).__name__.removeprefix("ErrorCode_")
    words = re.sub("(?<=.)(?=[A-Z])", " ", name).lower()
    if isinstance(detail := getattr(code, "value", None), str):
        words = detail
    kind, why = _FAILURES.get(name, (TimeoutError if name.endswith("Timeout") else ConnectionError, words))
    return kind(f"can't reach {url.hostname}: {why}")
