"""One web server that stands in for every host, and records what it is asked."""

import json
import ssl
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import trustme

from support.network import MOCK_ADDRESS, in_background

# Next.js serves there while an app is developed.
DEVELOPMENT_SERVER = ("127.0.0.1", 3000)


@dataclass
class Request:
    method: str
    host: str
    target: str
    headers: dict
    body: str

    @property
    def route(self):
        return f"{self.method} {self.host}{self.target.partition('?')[0]}"


@dataclass
class Reply:
    body: str = ""
    content_type: str = "application/json"
    status: int = 200


class Mock:
    """`routes` maps "METHOD host/path" to JSON, to a `Reply`, or to a function of the request for either."""

    def __init__(self, scratch):
        self.routes = {}
        self.requests = []
        self.authority = trustme.CA()
        self.context_for = cache(self.new_context)
        # The registries' certificates must be trusted too.
        system = Path(ssl.get_default_verify_paths().cafile).read_bytes()
        self.certificates = scratch / "certificates.pem"
        self.certificates.write_bytes(system + self.authority.cert_pem.bytes())

        tls = self.new_context("mock.example")
        tls.sni_callback = lambda connection, host, _: setattr(connection, "context", self.context_for(host))
        for address in [(MOCK_ADDRESS, 443), (MOCK_ADDRESS, 80), DEVELOPMENT_SERVER]:
            server = Server(address, Handler)
            server.mock = self
            if address[1] == 443:
                server.socket = tls.wrap_socket(
                    server.socket, server_side=True, do_handshake_on_connect=False
                )
            in_background(server.serve_forever)

    def new_context(self, host):
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        self.authority.issue_cert(host or MOCK_ADDRESS).configure_cert(context)
        return context

    @property
    def trust_variables(self):
        names = ["SSL_CERT_FILE", "NODE_EXTRA_CA_CERTS", "REQUESTS_CA_BUNDLE"]
        return dict.fromkeys(names, str(self.certificates))

    def reply_to(self, request):
        self.requests.append(request)
        reply = self.routes.get(request.route, Reply("{}", status=404))
        reply = reply(request) if callable(reply) else reply
        return reply if isinstance(reply, Reply) else Reply(json.dumps(reply, ensure_ascii=False))


class Server(ThreadingHTTPServer):
    request_queue_size = 64


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    # A reply's body would otherwise wait 40 ms for the client to acknowledge its head.
    disable_nagle_algorithm = True

    def handle(self):
        # A browser's own background requests end at the handshake, since it doesn't trust the authority.
        with suppress(ssl.SSLError, ConnectionError):
            super().handle()

    def respond(self):
        headers = {name.lower(): value for name, value in self.headers.items()}
        request = Request(
            self.command, headers.get("host", ""), self.path, headers, self.read_body().decode()
        )
        reply = self.server.mock.reply_to(request)
        body = reply.body.encode()
        self.send_response_only(reply.status)
        self.send_header("Content-Type", reply.content_type)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(b"" if self.command == "HEAD" else body)

    do_GET = do_HEAD = do_OPTIONS = do_POST = do_PUT = do_PATCH = do_DELETE = respond

    def read_body(self):
        if self.headers.get("Transfer-Encoding") != "chunked":
            return self.rfile.read(int(self.headers.get("Content-Length", 0)))
        body = b""
        while size := int(self.rfile.readline(), 16):
            body += self.rfile.read(size)
            self.rfile.readline()
        self.rfile.readline()
        return body


def mcp_endpoint(tool, result):
    """A remote MCP server with one tool, for the servers that only relay."""

    def respond(request):
        message = json.loads(request.body)
        if "id" not in message:
            return Reply(status=202)
        answer = {"jsonrpc": "2.0", "id": message["id"]}
        match message["method"]:
            case "initialize":
                version = message["params"]["protocolVersion"]
                server = {"name": "mock", "version": "1"}
                answer["result"] = {
                    "protocolVersion": version,
                    "capabilities": {"tools": {}},
                    "serverInfo": server,
                }
            case "tools/list":
                schema = {"type": "object", "properties": {"query": {"type": "string"}}}
                answer["result"] = {
                    "tools": [{"name": tool, "description": "Looks it up.", "inputSchema": schema}]
                }
            case "tools/call":
                answer["result"] = {"content": [{"type": "text", "text": json.dumps(result)}]}
            case _:
                answer["error"] = {"code": -32601, "message": "Method not found"}
        return Reply(f"event: message\ndata: {json.dumps(answer)}\n\n", "text/event-stream")

    return respond
