"""Runs each server natively and through Cordon, and compares its tools, its results and its requests."""

import argparse
import base64
import difflib
import json
import re
import signal
import sys
import tempfile
import textwrap
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from cases import CASES
from support import native, network, postgres, project
from support.case import Case
from support.client import Failure
from support.cordon import LONGEST_TOOL_NAME, Cordon, tool_name
from support.mock import Mock
from support.schema import canonical

MUST_PASS, MUST_RUN_IN_WASM = 25, 10
COMPARED_FIELDS = ["title", "description", "inputSchema", "outputSchema"]
STANDARD_ANNOTATIONS = ["title", "readOnlyHint", "destructiveHint", "idempotentHint", "openWorldHint"]
# These describe the connection or the HTTP client, and not what the server asks for.
TRANSPORT_HEADERS = {
    "accept-encoding",
    "accept-language",
    "connection",
    "content-length",
    "sec-fetch-mode",
    "transfer-encoding",
    "user-agent",
}


@dataclass
class Row:
    case: Case
    runs_in: str = "-"
    tools: int = 0
    failure: str | None = None


class Comparison:
    def __init__(self, scratch, is_verbose):
        self.scratch = scratch
        self.project = scratch / "project"
        self.is_verbose = is_verbose
        self.mock = Mock(scratch)
        project.reset(self.project)

    def install(self, row, cordon):
        self.mock.routes = row.case.routes | row.case.listing_routes
        said = cordon.install(row.case)
        if self.is_verbose:
            print(said)
        row.runs_in = cordon.inspect(row.case.name)["runs_in"]

    def check(self, row, cordon):
        case = row.case
        home = self.scratch / "native" / case.name
        home.mkdir(parents=True)
        self.prepare(case)
        try:
            with native.start(case, self.project, home, self.mock.trust_variables) as client:
                tools = client.initialize().tools()
                row.tools = len(tools)
                expected = self.observe(case, client, {tool["name"]: tool["name"] for tool in tools})
        except Failure as failure:
            raise Failure(f"natively, {failure}") from None
        if cordon:
            self.prepare(case)
            with cordon.start() as client:
                offered = pair_tools(case.name, tools, client.initialize().tools())
                actual = self.observe(case, client, {name: tool["name"] for name, tool in offered.items()})
            require_equal("results or requests", expected, actual, case.varies)
            require_equal(
                "tools",
                {tool["name"]: description_of(tool) for tool in tools},
                {name: description_of(tool) for name, tool in offered.items()},
                case.varies,
            )

    def prepare(self, case):
        project.reset(self.project)
        self.mock.routes = case.routes | case.listing_routes
        self.mock.requests.clear()

    def observe(self, case, client, names):
        results = []
        for call in case.calls:
            if call.tool not in names:
                raise Failure(f"there is no tool {call.tool}; there are {', '.join(names)}")
            result = client.call(names[call.tool], call.arguments_in(self.project))
            if not call.is_answered_by(result):
                text = json.dumps(result, ensure_ascii=False)
                asked = sorted({request.route for request in self.mock.requests})
                raise client.failure(
                    f"{call.tool} didn't show {call.shows!r}: {text[:2000]}\nit asked for {asked}"
                )
            results.append({key: result.get(key) for key in ["content", "structuredContent"]})
        if case.afterwards:
            command, shows = case.afterwards
            results.append(project.shell(self.project, command))
            if shows not in results[-1]:
                raise Failure(f"`{command}` didn't show {shows!r}: {results[-1]}")
        requests = [describe(request) for request in self.mock.requests if is_compared(case, request)]
        if case.secret and case.secret.value not in json.dumps(requests):
            raise Failure(f"the secret didn't reach {case.secret.host}: {requests}")
        observed = {"results": results, "requests": sorted(requests, key=json.dumps)}
        if self.is_verbose:
            print(json.dumps(observed, ensure_ascii=False))
        return observed


def is_compared(case, request):
    """What a server asks for in order to start or to list tools is left out, since Cordon stores the list."""
    is_handshake = '"jsonrpc"' in request.body and '"tools/call"' not in request.body
    return request.route in case.routes and not is_handshake


def describe(request):
    headers = {
        name: value for name, value in sorted(request.headers.items()) if name not in TRANSPORT_HEADERS
    }
    if headers.get("authorization", "").startswith("Basic "):
        headers["authorization"] = f"Basic, of {base64.b64decode(headers['authorization'][6:]).decode()}"
    body = request.body
    if '"jsonrpc"' in body:
        # A relay passes on its client's own numbering.
        body = {key: json.loads(body)["params"][key] for key in ["name", "arguments"]}
    return {"request": f"{request.method} {request.target}", "headers": headers, "body": body}


def pair_tools(extension, native_tools, offered):
    """Gives Cordon's tool for each native name, and requires that neither list has more."""
    unpaired = {tool["name"]: tool for tool in offered if tool["name"].startswith(tool_name(extension, ""))}
    # Cordon's own search of its memory starts like the tools of the server that is named `memory`.
    unpaired.pop("memory_search", None)
    paired = {}
    for tool in sorted(native_tools, key=lambda tool: len(tool["name"])):
        name = tool_name(extension, tool["name"])
        if len(name) > LONGEST_TOOL_NAME:
            alike = (
                short
                for short, other in unpaired.items()
                if other.get("description") == tool.get("description")
            )
            name = next(alike, name)
        if name not in unpaired:
            raise Failure(f"Cordon doesn't offer {tool['name']} as {name}; it has {sorted(unpaired)[:20]}")
        paired[tool["name"]] = unpaired.pop(name)
    if unpaired:
        raise Failure(f"only Cordon offers {sorted(unpaired)}")
    return paired


def description_of(tool):
    description = {key: tool.get(key) for key in COMPARED_FIELDS}
    description["annotations"] = {key: tool.get("annotations", {}).get(key) for key in STANDARD_ANNOTATIONS}
    for key in ["inputSchema", "outputSchema"]:
        description[key] = canonical(description[key], description[key])
    return description


def require_equal(what, expected, actual, varies=None):
    texts = [json.dumps(value, indent=1, sort_keys=True, ensure_ascii=False) for value in (expected, actual)]
    lines = [(re.sub(varies, "…", text) if varies else text).splitlines() for text in texts]
    if difference := list(difflib.unified_diff(*lines, "natively", "through Cordon", lineterm="", n=2)):
        raise Failure("\n".join([f"the {what} differ", *(line[:1000] for line in difference[:40])]))


def attempt(what, rows, step):
    for row in rows:
        if row.failure is None:
            print(f"{what} {row.case.name}", flush=True)
            try:
                step(row)
            except Failure as failure:
                row.failure = str(failure)
                print(textwrap.indent(row.failure, "    "), flush=True)


def run(rows, scratch, options):
    absent = [row for row in rows if not native.is_installed(row.case.source)]
    attempt("Downloading", absent, lambda row: native.install(row.case.source))
    with ExitStack() as stack:
        cordon = None
        with network.enter(scratch):
            comparison = Comparison(scratch, options.verbose)
            if any(postgres.URL in row.case.arguments for row in rows):
                stack.enter_context(postgres.running(scratch))
            if not options.native:
                cordon = Cordon(scratch / "cordon", comparison.project, comparison.mock.trust_variables)
                stack.enter_context(cordon)
                attempt("Installing", rows, lambda row: comparison.install(row, cordon))
                # The calls then rest only on what was stored.
                cordon.run("daemon", "stop")
        attempt("Calling", rows, lambda row: comparison.check(row, cordon))


def main():
    parser = argparse.ArgumentParser(prog="tests/servers/run", description=__doc__)
    parser.add_argument(
        "names", nargs="*", metavar="NAME", help="run only these, all of which must then pass"
    )
    parser.add_argument("--native", action="store_true", help="leave Cordon out, to try a new case")
    parser.add_argument("--verbose", action="store_true", help="print the installs, results and requests")
    options = parser.parse_args()
    cases = {case.name: case for case in CASES}
    if unknown := set(options.names) - set(cases):
        parser.error(f"there is no case for {', '.join(unknown)}; there are {', '.join(cases)}")
    rows = [Row(cases[name]) for name in options.names or cases]
    # The daemon and the servers lead sessions of their own, so only the cleaning up ends them.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    # The path is short, since a Unix socket's must be.
    with tempfile.TemporaryDirectory(prefix="cordon-") as scratch:
        run(rows, Path(scratch).resolve(), options)

    print(f"\n{'Server':<64} {'Runs in':<10} Tools  Result")
    for row in rows:
        result = f"FAILED: {row.failure.splitlines()[0][:80]}" if row.failure else "ok"
        print(f"{row.case.source:<64} {row.runs_in:<10} {row.tools:>5}  {result}")
    passed = [row for row in rows if row.failure is None]
    in_wasm = sum(row.runs_in == "wasm" for row in passed)
    print(f"\n{len(passed)} of {len(rows)} pass, {in_wasm} of them in WASM.")
    if len(passed) < (must_pass := len(rows) if options.names else MUST_PASS):
        sys.exit(f"error: at least {must_pass} must pass")
    if in_wasm < MUST_RUN_IN_WASM and not options.names and not options.native:
        sys.exit(f"error: at least {MUST_RUN_IN_WASM} must pass in WASM")


if __name__ == "__main__":
    main()
