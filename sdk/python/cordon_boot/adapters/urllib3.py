"""urllib3 and requests. Their retries, redirects, cookies and decoding stay their own."""

from typing import Any

from .http_client import Socket


def adapt_urllib3(urllib3: Any) -> None:
    class HTTPSConnection(urllib3.connection.HTTPConnection):  # type: ignore[misc]
        default_port = 443
        # Cordon checks the certificate.
        is_verified = True

        def __init__(
            self, host: str, port: int | None = None, *, timeout: object = None, **_: object
        ) -> None:
            super().__init__(host, port, timeout=timeout)

    urllib3.connection.HTTPConnection._new_conn = lambda connection: Socket(connection)
    urllib3.connection.HTTPSConnection = urllib3.HTTPSConnectionPool.ConnectionCls = HTTPSConnection


def adapt_requests(requests: Any) -> None:
    """Its look for ~/.netrc would be refused on every request."""
    requests.sessions.get_netrc_auth = lambda *_, **__: None
