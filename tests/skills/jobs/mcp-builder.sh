#!/usr/bin/env bash
# Evaluates a new MCP server with a model.
cat >server.py <<'PYTHON'
import json, sys

TOOL = {"name": "add", "description": "Adds.", "inputSchema": {"type": "object"}}
for line in sys.stdin:
    message = json.loads(line)
    given = message.get("params", {})
    result = {
        "initialize": {"protocolVersion": given.get("protocolVersion"), "capabilities": {"tools": {}}, "serverInfo": {"name": "sums", "version": "1"}},
        "tools/list": {"tools": [TOOL]},
        "tools/call": {"content": [{"type": "text", "text": str(sum(given.get("arguments", {}).values()))}]},
    }.get(message["method"], {})
    if "id" in message:
        print(json.dumps({"jsonrpc": "2.0", "id": message["id"], "result": result}), flush=True)
PYTHON
echo '<evaluation><qa_pair><question>2 + 3?</question><answer>5</answer></qa_pair></evaluation>' >evaluation.xml
export ANTHROPIC_API_KEY=made-up-key
extra_step secret set mcp-builder-anthropic --host api.anthropic.com <<<"$ANTHROPIC_API_KEY"
python "$S/scripts/evaluation.py" -t stdio -c python -a server.py -o report.md evaluation.xml
grep 'Accuracy.*1/1' report.md
grep 'Total Tool Calls' report.md
