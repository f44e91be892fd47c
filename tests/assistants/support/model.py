"""A scripted model on loopback, which speaks Anthropic Messages and both of OpenAI's APIs."""

import json
import re
import threading
import uuid
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

ANSWER = "THE-TURN-HAS-ENDED"

# Cordon's system prompt, by which its own questions are told from an assistant's turns.
INFERENCE = "You answer one request in text."


@dataclass
class Call:
    """A tool call. Text as `arguments` makes it a free-form one, which only Responses has."""

    tool: str
    arguments: dict | str
    namespace: str | None = None


@dataclass
class Refusal:
    """An error of the API's, of a kind that isn't retried."""

    message: str


def text_in(value):
    """Every string in a JSON value, one after another."""
    if isinstance(value, dict):
        value = list(value.values())
    if isinstance(value, list):
        return "\n".join(filter(None, map(text_in, value)))
    return value if isinstance(value, str) else ""


def history(request):
    return request.get("messages") or request["input"]


def tools_in(request):
    """The names of the tools on offer, which Codex may list among the messages, and in groups."""

    def names(holder):
        for tool in holder.get("tools") or []:
            yield from (
                names(tool) if "tools" in tool else [tool.get("function", tool).get("name", tool.get("type"))]
            )

    return {name for holder in [request, *history(request)] for name in names(holder)}


class Script:
    """For each prompt, the calls that the model makes before it answers; and all that it was sent.

    The first prompt that occurs in a request picks the calls, so a parent's comes before its subagent's.
    In place of a call there may be a function, which makes one from the conversation's text.
    """

    def __init__(self, calls):
        self.calls = calls
        self.requests = {prompt: [] for prompt in calls}
        # A resumed session holds the calls of an earlier script.
        self.prefix = f"call{uuid.uuid4().hex[:8]}"

    def call_id(self, prompt, index):
        return f"{self.prefix}p{list(self.calls).index(prompt)}n{index}"

    def next(self, request):
        """The next call's id, and the call or the answer."""
        said = text_in(history(request))
        prompt = next((prompt for prompt in self.calls if prompt in said), None)
        # A request without tools asks for the like of a title.
        if prompt is None or not tools_in(request):
            return None, ANSWER
        self.requests[prompt].append(request)
        made = re.findall(self.call_id(prompt, r"(\d+)"), said)
        index = max(map(int, made), default=-1) + 1
        call = [*self.calls[prompt], ANSWER][index]
        return self.call_id(prompt, index), call(said) if callable(call) else call

    def everything(self, prompt):
        return text_in(self.requests[prompt][-1])

    def results(self, prompt):
        """What came back for each of the prompt's calls."""
        found = {}
        for message in history(self.requests[prompt][-1]):
            blocks = message["content"] if isinstance(message.get("content"), list) else []
            for item in [message, *blocks]:
                if "arguments" not in item and "input" not in item:
                    call_id = item.get("tool_use_id") or item.get("tool_call_id") or item.get("call_id")
                    found[call_id] = text_in(item.get("content") or item.get("output"))
        return [found[self.call_id(prompt, index)] for index in range(len(self.calls[prompt]))]


def messages(model, call_id, reply):
    is_call = isinstance(reply, Call)
    if is_call:
        block = {"type": "tool_use", "id": call_id, "name": reply.tool, "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(reply.arguments)}
    else:
        block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": reply}
    usage = {"input_tokens": 10, "output_tokens": 5}
    message = {"id": f"msg_{uuid.uuid4().hex}", "type": "message", "role": "assistant", "model": model}
    yield {"type": "message_start", "message": {**message, "content": [], "usage": usage}}
    yield {"type": "content_block_start", "index": 0, "content_block": block}
    yield {"type": "content_block_delta", "index": 0, "delta": delta}
    yield {"type": "content_block_stop", "index": 0}
    yield {
        "type": "message_delta",
        "usage": usage,
        "delta": {"stop_reason": "tool_use" if is_call else "end_turn"},
    }
    yield {"type": "message_stop"}


def responses(model, call_id, reply):
    is_call = isinstance(reply, Call)
    if not is_call:
        item = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": reply}]}
    elif isinstance(reply.arguments, str):
        item = {"type": "custom_tool_call", "input": reply.arguments}
    else:
        item = {
            "type": "function_call",
            "arguments": json.dumps(reply.arguments),
            "namespace": reply.namespace,
        }
    if is_call:
        item |= {"call_id": call_id, "name": reply.tool}
    item |= {"id": f"item_{uuid.uuid4().hex}", "status": "completed"}
    response = {"id": f"resp_{uuid.uuid4().hex}", "model": model}
    usage = {"input_tokens": 10, "output_tokens": 5, "total_tokens": 15}
    yield {"type": "response.created", "response": response}
    yield {"type": "response.output_item.done", "output_index": 0, "item": item}
    yield {"type": "response.completed", "response": {**response, "output": [item], "usage": usage}}


def chat_completions(model, call_id, reply):
    is_call = isinstance(reply, Call)
    if is_call:
        function = {"name": reply.tool, "arguments": json.dumps(reply.arguments)}
        delta = {"tool_calls": [{"index": 0, "id": call_id, "type": "function", "function": function}]}
    else:
        delta = {"content": reply}
    chunk = {"id": "chatcmpl-1", "object": "chat.completion.chunk", "created": 1, "model": model}
    yield {**chunk, "choices": [{"index": 0, "delta": {"role": "assistant", **delta}}]}
    yield {
        **chunk,
        "choices": [{"index": 0, "delta": {}, "finish_reason": "tool_calls" if is_call else "stop"}],
    }


APIS = {"/v1/messages": messages, "/v1/responses": responses, "/v1/chat/completions": chat_completions}


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        api = APIS.get(self.path.partition("?")[0])
        if not api:
            return self.send_error(404)
        request = json.loads(body)
        call_id, reply = self.server.next(request)
        if isinstance(reply, Refusal):
            error = {"type": "error", "error": {"type": "invalid_request_error", "message": reply.message}}
            return self.send(400, "application/json", json.dumps(error))
        stream = ""
        for event in api(request["model"], call_id, reply):
            stream += f"event: {event['type']}\n" if "type" in event else ""
            stream += f"data: {json.dumps(event)}\n\n"
        if api is chat_completions:
            stream += "data: [DONE]\n\n"
        self.send(200, "text/event-stream", stream)

    def send(self, status, kind, body):
        self.send_response(status)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body.encode())

    def do_GET(self):
        self.send_error(404)

    def log_message(self, *_):
        pass


class Model(ThreadingHTTPServer):
    """`script` plays the turns. Cordon's own `questions` are kept, and `reply` answers each from its text."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.script = Script({})
        self.questions, self.reply = [], lambda _: ANSWER
        self.requests = []
        threading.Thread(target=self.serve_forever, args=[0.05], daemon=True).start()

    def next(self, request):
        self.requests.append(request)
        if INFERENCE not in text_in(request):
            return self.script.next(request)
        self.questions.append(request)
        return f"question{len(self.questions)}", self.reply(text_in(history(request)))

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()
