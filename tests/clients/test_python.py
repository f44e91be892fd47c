"""The official Python client, in both lifecycles."""

import os
import re
import signal
from contextlib import AsyncExitStack, asynccontextmanager
from uuid import uuid4

import anyio
import httpx2
import pytest
from mcp import Client, MCPError, StdioServerParameters
from mcp.client.streamable_http import streamable_http_client
from mcp.types import ToolListChangedNotification

MODES = {"2025-11-25": "legacy", "2026-07-28": "auto"}

pytestmark = [pytest.mark.anyio, pytest.mark.parametrize("revision", MODES)]


@pytest.fixture(params=["stdio", "http"])
def over(request):
    return request.param


@pytest.fixture
def connect(home, revision, over):
    @asynccontextmanager
    async def connect(**options):
        async with AsyncExitStack() as stack:
            stack.enter_context(anyio.fail_after(120))
            if over == "stdio":
                server = StdioServerParameters(
                    command=str(home.program), args=["mcp"], cwd=home.project, env=home.env
                )
            else:
                headers = {"Authorization": f"Bearer {home.cordon('token', '--project', home.project)}"}
                http = httpx2.AsyncClient(headers=headers, timeout=None, trust_env=False)
                url = home.json("daemon", "status")["url"]
                server = streamable_http_client(
                    f"{url}/mcp", http_client=await stack.enter_async_context(http)
                )
            client = await stack.enter_async_context(Client(server, mode=MODES[revision], **options))
            assert client.protocol_version == revision
            yield client

    return connect


@asynccontextmanager
async def listening(connect):
    """Gives a client, and a stream with an item for each change to the tool list that it hears of."""
    send, heard = anyio.create_memory_object_stream(100)

    async def on_message(message):
        if isinstance(message, ToolListChangedNotification):
            await send.send(message)

    async with send, heard, connect(message_handler=on_message) as client:
        if MODES[client.protocol_version] == "legacy":
            yield client, heard
        else:
            async with client.listen(tools_list_changed=True) as subscription:
                yield client, subscription


async def until(happened):
    while not happened():
        await anyio.sleep(0.025)


def words(result):
    return "\n".join(piece.text for piece in result.content)


async def assert_answers(client):
    result = await client.call_tool("probe_act", {"op": "echo", "a": "héllo\n✓"})
    assert (result.is_error, words(result)) == (False, "héllo\n✓")


async def assert_hears_of_changes(home, client, changes):
    name = f"e{uuid4().hex[:8]}"

    async def hear_until(offered):
        async for _ in changes:
            if any(tool.name == f"{name}_echo" for tool in (await client.list_tools()).tools) == offered:
                return
        pytest.fail("the subscription ended")

    await anyio.to_thread.run_sync(home.install, "echo", "--name", name)
    await hear_until(offered=True)
    await anyio.to_thread.run_sync(home.cordon, "ext", "disable", name)
    await hear_until(offered=False)


async def test_lists_tools_with_their_schemas_and_hints(connect):
    async with connect() as client:
        look = next(tool for tool in (await client.list_tools()).tools if tool.name == "probe_look")
    assert "only reads" in look.description
    assert look.input_schema["required"] == ["op"]
    assert look.annotations.read_only_hint


async def test_gets_text(connect):
    async with connect() as client:
        await assert_answers(client)


async def test_gets_an_image_and_structured_content(connect):
    async with connect() as client:
        result = await client.call_tool("probe_mixed")
    text, image = result.content
    assert text.text == "words"
    assert (image.mime_type, image.data) == ("image/png", "AQID")
    assert result.structured_content == {"answer": 42}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [({"op": "fail", "a": "no luck"}, "^no luck$"), ({"op": 7}, r"\bop\b.*string")],
    ids=["failure", "invalid-arguments"],
)
async def test_gets_a_tool_error(connect, arguments, message):
    async with connect() as client:
        result = await client.call_tool("probe_act", arguments)
    assert result.is_error
    assert re.search(message, words(result))


async def test_gets_an_unknown_tool_as_a_protocol_error(connect):
    async with connect() as client:
        with pytest.raises(MCPError) as raised:
            await client.call_tool("probe_absent")
    assert raised.value.code == -32602


async def test_is_told_how_to_allow_a_refused_read(home, connect):
    outside = home.root / "outside.txt"
    outside.write_text("private words")
    async with connect() as client:
        result = await client.call_tool("probe_file", {"op": "read", "a": str(outside)})
    assert result.is_error
    assert re.search("cordon ext grant probe '?read:", words(result))
    assert "private words" not in words(result)


async def test_gets_progress(connect):
    reports = []

    async def record(*report):
        reports.append(report)

    async with connect() as client:
        await client.call_tool(
            "probe_act", {"op": "progress", "n": 3, "a": "working"}, progress_callback=record
        )
        await until(lambda: len(reports) >= 3)
    assert reports == [(step, 3, "working") for step in (1, 2, 3)]


async def test_hears_of_an_install_and_a_disable(home, connect):
    async with listening(connect) as (client, changes):
        await assert_hears_of_changes(home, client, changes)


async def test_stops_the_guest_by_cancelling(home, connect):
    def cancelled_calls():
        calls = home.json("audit", "--kind", "call", "--limit", "1000")
        return sum(call["message"] == "cancelled" for call in calls)

    file, earlier = home.project / uuid4().hex, cancelled_calls()
    async with connect() as client:
        async with anyio.create_task_group() as calls:
            calls.start_soon(client.call_tool, "probe_act", {"op": "tick", "a": str(file)})
            await until(file.exists)
            calls.cancel_scope.cancel()
        await until(lambda: cancelled_calls() > earlier)
        with anyio.fail_after(30):
            while f"rolled back: {file}" not in words(await client.call_tool("probe_act", {"op": "echo"})):
                await anyio.sleep(0.05)
        assert not file.exists()
        await assert_answers(client)


@pytest.mark.parametrize("over", ["stdio"])
@pytest.mark.parametrize("end", ["stopped", "killed"])
async def test_outlives_the_daemon(home, connect, end):
    def is_gone(pid):
        return home.json("daemon", "status")["pid"] != pid

    async with listening(connect) as (client, changes):
        await assert_answers(client)
        pid = home.json("daemon", "status")["pid"]
        if end == "stopped":
            home.cordon("daemon", "stop")
        else:
            os.kill(pid, signal.SIGKILL)
        await until(lambda: is_gone(pid))
        await assert_answers(client)
        await assert_hears_of_changes(home, client, changes)
