"""`http.client`, and so `urllib.request`: a connection's socket hands what is written to `wasi:http`."""

import io
from http import HTTPStatus
from typing import Any

from cordon._exchange import Reply, Request, send

NO_PROXY = "a proxy can't be chosen here: Cordon makes the request, through its own proxy if it has one"
_PHRASES = {status.value: status.phrase for status in HTTPStatus}


class Socket:
    def __init__(self, connection: Any) -> None:
        if connection._tunnel_host:
            raise ConnectionError(NO_PROXY)
        host = f"[{connection.host}]" if ":" in connection.host else connection.host
        port = "" if connection.port == connection.default_port else f":{connection.port}"
        self._origin = f"{'https' if connection.default_port == 443 else 'http'}://{host}{port}"
        self._written = io.BytesIO()
        self.settimeout(connection.timeout)

    def settimeout(self, timeout: object) -> None:
        self._timeout = timeout if isinstance(timeout, int | float) else None

    def sendall(self, data: bytes) -> None:
        self._written.write(data)

    def makefile(self, mode: str) -> io.BufferedReader:
        """The response asks for this once the whole request is written."""
        self._written.seek(0)
        request = self._parse(self._written)
        return io.BufferedReader(io.BytesIO(_serialize(send(request))))

    def shutdown(self, how: int) -> None:
        self.close()

    def close(self) -> None:
        self._written = io.BytesIO()

    def _parse(self, written: io.BytesIO) -> Request:
        method, target, _ = written.readline().decode("latin-1").split(" ")
        if not target.startswith("/"):
            raise ConnectionError(NO_PROXY)
        headers = []
        while line := written.readline().rstrip(b"\r\n"):
            name, _, value = line.partition(b":")
            headers.append((name.decode("latin-1").lower(), value.strip()))
        body: bytes | None
        if ("transfer-encoding", b"chunked") in headers:
            chunks = []
            while size := int(written.readline(), 16):
                chunks.append(written.read(size + len(b"\r\n"))[:size])
            body = b"".join(chunks)
        else:
            body = written.read() or (b"" if ("content-length", b"0") in headers else None)
        return Request(method, self._origin + target, headers, body, self._timeout)


def _serialize(reply: Reply) -> bytes:
    lines = [f"HTTP/1.1 {reply.status} {_PHRASES.get(reply.status, '')}".encode()]
    framing = ("connection", "transfer-encoding")
    lines += [b"%s: %s" % (name.encode(), value) for name, value in reply.headers if name not in framing]
    return b"\r\n".join([*lines, b"connection: close", b"", reply.body])


def adapt_http_client(client: Any) -> None:
    def connect(connection: Any) -> None:
        connection.sock = Socket(connection)

    class HTTPSConnection(client.HTTPConnection):  # type: ignore[misc]
        default_port = client.HTTPS_PORT

        def __init__(self, *arguments: Any, context: object = None, **options: Any) -> None:
            super().__init__(*arguments, **options)

    client.HTTPConnection.connect = connect
    client.HTTPSConnection = HTTPSConnection
    client.__all__.append("HTTPSConnection")
    # `urllib.request` makes a TLS context for each opener.
    client._create_https_context = lambda version: None


def adapt_urllib_request(request: Any) -> None:
    usual = request.AbstractHTTPHandler.do_open

    def do_open(*arguments: Any, **options: Any) -> Any:
        """A failure to connect shows only with the response, where `urllib` doesn't expect it."""
        try:
            return usual(*arguments, **options)
        except (ConnectionError, PermissionError) as error:
            raise request.URLError(error) from None

    request.AbstractHTTPHandler.do_open = do_open
