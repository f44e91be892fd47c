"""An HTTP client. Needs a `net` or `net-private` capability for each host.

There is nothing to do for a secret: Cordon adds its header to requests for the host that it is bound to.
A request that gets no response raises an `OSError`. Any status is a response, not an error.
"""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, TypedDict
from urllib.parse import urlencode, urljoin, urlsplit

from ._exchange import Reply, Request, send, send_async
from ._output import to_json

if TYPE_CHECKING:
    from typing import Unpack

_MAX_REDIRECTS = 10


class Options(TypedDict, total=False):
    params: Mapping[str, object]
    """Added to the query. A list repeats its name, and `None` is left out."""
    headers: Mapping[str, str]
    body: bytes | str | None
    json: object
    """The body, as JSON."""
    timeout: float | None
    """Seconds to wait for the response to start, and for each later part of it."""


@dataclass(frozen=True)
class Response:
    url: str
    """Where the redirects ended."""
    status: int
    headers: dict[str, str]
    """With names in lower case. The values of a repeated one are joined by commas."""
    body: bytes

    @property
    def ok(self) -> bool:
        return 200 <= self.status < 300

    @property
    def text(self) -> str:
        return self.body.decode(errors="replace")

    def json(self) -> Any:
        try:
            return json.loads(self.body)
        except ValueError as error:
            raise ValueError(f"the reply is not JSON: {error}") from None

    def raise_for_status(self) -> "Response":
        if not self.ok:
            raise StatusError(self)
        return self


class StatusError(OSError):
    def __init__(self, response: Response) -> None:
        super().__init__(f"{urlsplit(response.url).hostname} answered with status {response.status}")
        self.response = response


def get(url: str, **options: "Unpack[Options]") -> Response:
    return request("GET", url, **options)


def post(url: str, **options: "Unpack[Options]") -> Response:
    return request("POST", url, **options)


def request(method: str, url: str, **options: "Unpack[Options]") -> Response:
    """Follows redirects, each of which needs its own grant."""
    step: Request | Response = _first(method, url, options)
    for _ in range(_MAX_REDIRECTS + 1):
        if isinstance(step, Request):
            step = _after(step, send(step))
    return _final(step)


async def request_async(method: str, url: str, **options: "Unpack[Options]") -> Response:
    """As `request`, while other tasks run."""
    step: Request | Response = _first(method, url, options)
    for _ in range(_MAX_REDIRECTS + 1):
        if isinstance(step, Request):
            step = _after(step, await send_async(step))
    return _final(step)


def _first(method: str, url: str, options: Options) -> Request:
    if unknown := options.keys() - Options.__optional_keys__:
        known = ", ".join(sorted(Options.__optional_keys__))
        raise TypeError(f"a request has no option `{min(unknown)}`; it takes {known}")
    params = {name: value for name, value in options.get("params", {}).items() if value is not None}
    if params:
        url = url.partition("#")[0]
        url += ("&" if "?" in url else "?") + urlencode(params, doseq=True)
    headers = {name.lower(): str(value).encode() for name, value in options.get("headers", {}).items()}
    body = options.get("body")
    if "json" in options:
        if body is not None:
            raise TypeError("a request takes `body` or `json`, not both")
        body = to_json(options["json"])
        headers.setdefault("content-type", b"application/json")
    if not isinstance(body, bytes | str | None):
        raise TypeError(f"`body` must be bytes or str, not {type(body).__name__}; use `json` for a value")
    content = body.encode() if isinstance(body, str) else body
    return Request(method.upper(), url, list(headers.items()), content, options.get("timeout"))


def _after(sent: Request, reply: Reply) -> Request | Response:
    """The response, or the request that it redirects to."""
    headers: dict[str, str] = {}
    for name, value in reply.headers:
        text = value.decode(errors="replace")
        headers[name] = f"{headers[name]}, {text}" if name in headers else text
    if reply.status not in (301, 302, 303, 307, 308) or "location" not in headers:
        return Response(sent.url, reply.status, headers, reply.body)
    following = sent._replace(url=urljoin(sent.url, headers["location"]))
    if urlsplit(following.url)[:2] != urlsplit(sent.url)[:2]:
        kept = [header for header in sent.headers if header[0] not in ("authorization", "cookie")]
        following = following._replace(headers=kept)
    if reply.status == 303 and sent.method != "HEAD" or reply.status < 303 and sent.method == "POST":
        kept = [header for header in following.headers if header[0] != "content-type"]
        following = following._replace(method="GET", headers=kept, body=None)
    return following


def _final(step: Request | Response) -> Response:
    if isinstance(step, Request):
        raise ConnectionError(f"there were more than {_MAX_REDIRECTS} redirects")
    return step
