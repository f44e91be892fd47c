"""Every assistant can call an MCP server that was not written for Cordon."""

import json
from pathlib import Path

FIXTURE = Path(__file__).parents[1] / "servers/fixtures/server.py"
SECRET = "The key is under the mat."
INSTRUCTIONS = "Run only short programs."

# The SDKs of most servers write schemas like this one.
RUN = {
    "name": "Run-Code",
    "description": "Runs code.",
    "inputSchema": {
        "$schema": "http://json-schema.org/draft-07/schema#",
        "type": "object",
        "properties": {"code": {"type": "string"}},
        "required": ["code"],
        "additionalProperties": False,
    },
    "outputSchema": {"type": "object", "properties": {"words": {"type": "string"}}, "required": ["words"]},
}

COUNT = """
words = str(len(open('notes.txt').read().split())) + ' words'
Path('count.txt').write_text(words)
result = dict(content=[dict(type='text', text=words)], structuredContent=dict(words=words))
"""


def test_a_confined_server_works_on_the_project_and_nothing_else(world, assistant):
    server = world.root / "counter/counter.py"
    offer = {"tools": [RUN], "instructions": INSTRUCTIONS, "capabilities": {"prompts": {}}}
    offer = json.dumps(offer | {"prompts": [{"name": "count"}]})
    world.write(server, FIXTURE.read_text().replace('OFFER = "{}"', f"OFFER = {offer!r}"))
    world.cordon("ext", "install", "exec:/usr/bin/python3", "--grant", "write:project", "--yes", "--", server)
    world.write(world.project / "notes.txt", "one two three")
    world.write(world.user / "diary.txt", SECRET)

    turn = world.turn(
        assistant.tool("counter_run_code", code=COUNT),
        assistant.tool("counter_run_code", code=f"text = open({str(world.user / 'diary.txt')!r}).read()"),
    )
    assert "3 words" in turn.results[0]
    assert (world.project / "count.txt").read_text() == "3 words"
    assert "cordon ext grant counter read:" in turn.results[1]
    assert SECRET not in turn.everything
