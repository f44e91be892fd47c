"""httpx: its default transports send through `wasi:http`."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from cordon._exchange import Request, send, send_async

from .http_client import NO_PROXY


def adapt_httpx(httpx: Any) -> None:
    def initialize(
        transport: Any, *_: object, proxy: object = None, uds: object = None, **__: object
    ) -> None:
        if proxy or uds:
            raise ValueError(NO_PROXY)

    def outgoing(request: Any, body: bytes) -> Request:
        headers = [(name.decode("latin-1"), value) for name, value in request.headers.raw]
        content = body if body or "content-length" in request.headers else None
        timeout = request.extensions.get("timeout", {}).get("read")
        return Request(request.method, str(request.url), headers, content, timeout)

    def incoming(status: int, headers: list[tuple[str, bytes]], body: bytes) -> Any:
        return httpx.Response(status, headers=headers, stream=httpx.ByteStream(body))

    @contextmanager
    def own_errors(request: Any) -> Iterator[None]:
        if request.url.scheme not in ("http", "https"):
            raise httpx.UnsupportedProtocol("the URL must start with https:// or http://")
        try:
            yield
        except TimeoutError as error:
            raise httpx.ReadTimeout(str(error)) from None
        except OSError as error:
            raise httpx.ConnectError(str(error)) from None
        except ValueError as error:
            raise httpx.LocalProtocolError(str(error)) from None

    def handle_request(transport: Any, request: Any) -> Any:
        body = b"".join(request.stream)
        with own_errors(request):
            return incoming(*send(outgoing(request, body)))

    async def handle_async_request(transport: Any, request: Any) -> Any:
        body = b"".join([chunk async for chunk in request.stream])
        with own_errors(request):
            return incoming(*await send_async(outgoing(request, body)))

    httpx.HTTPTransport.handle_request = handle_request
    httpx.AsyncHTTPTransport.handle_async_request = handle_async_request
    for transport in (httpx.HTTPTransport, httpx.AsyncHTTPTransport):
        transport.__init__ = initialize
        # These manage the pool of connections. Those of the base classes do nothing.
        for name in {"__enter__", "__exit__", "close", "__aenter__", "__aexit__", "aclose"} & {
            *vars(transport)
        }:
            delattr(transport, name)


adapt_httpx2 = adapt_httpx
