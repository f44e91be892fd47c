"""Serves the model of tests/assistants. Each line of input sets its script or asks what it was sent."""

import json
import sys

from support.assistants import Claude
from support.model import Call, Model, Refusal, Script


def reply_from(given):
    if isinstance(given, str):
        return given
    return Refusal(given["refusal"]) if "refusal" in given else Call(given["tool"], given["input"])


with Model() as model:
    claude = Claude()
    setup = {
        "url": model.url,
        "program": claude.program,
        "variables": claude.variables(model.url),
        "login": claude.in_workspace(model.url),
    }
    print(json.dumps(setup), flush=True)
    for line in sys.stdin:
        given = json.loads(line)
        if turns := given.get("turns"):
            model.script = Script({prompt: [*map(reply_from, calls)] for prompt, calls in turns.items()})
        print(json.dumps(None if turns else model.script.everything(given["prompt"])), flush=True)
