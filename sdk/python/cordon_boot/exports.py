"""The `tools` and `hooks` interfaces."""

import json
import os
from random import Random
from typing import Any

from cordon import _hooks, _host, hooks, log
from cordon._output import Image, Piece, to_json, to_pieces
from cordon._tools import Tool

from . import report

tools: dict[str, Tool] = {}
# Generators that top-level code made without a seed. The toolchain seeds only that of `random` itself.
unseeded: list[Random] = []
_started = False


def _start() -> None:
    global _started
    _started = True
    for generator in unseeded:
        generator.seed()
    # The C library starts in `/`, whatever the host says.
    if project := _host.environment.initial_cwd():
        try:
            os.chdir(project)
        except OSError:
            pass


class Tools:
    def list_tools(self) -> list[Any]:
        return [
            _host.tools.Tool(
                tool.name, _host.valid(tool.description), to_json(tool.schema), to_json(tool.hints)
            )
            for tool in tools.values()
        ]

    def call_tool(self, name: str, arguments: str) -> list[Any]:
        if name not in tools:
            raise _host.Err("there is no such tool")
        if not _started:
            _start()
        try:
            result = tools[name].call(arguments)
            if type(result) is str:
                return [_host.tools.Content_Text(_host.valid(result))]
            return [_content(piece) for piece in to_pieces(result)]
        except BaseException as error:
            log.error(report.trace(error))
            message = report.message(error)
        raise _host.Err(_host.valid(message))


def _content(piece: Piece) -> Any:
    if isinstance(piece, str):
        return _host.tools.Content_Text(_host.valid(piece))
    if isinstance(piece, Image):
        return _host.tools.Content_Image(_host.tools.Image(_host.valid(piece.media_type), bytes(piece.data)))
    return _host.tools.Content_Structured(_host.valid(piece.json))


class Hooks:
    def subscriptions(self) -> list[Any]:
        pairs = dict.fromkeys((hook.event, hook.matcher and hook.matcher.pattern) for hook in _hooks.marked)
        return [_host.hooks.Subscription(*pair) for pair in pairs]

    def handle(self, session: Any, event: Any) -> Any:
        if not _started:
            _start()
        try:
            known = _event(hooks.Session(**vars(session)), event)
            answer = None if known is None else _hooks.handle(known)
        except BaseException as error:
            log.error(report.trace(error))
            os.abort()
        if answer is None:
            return _host.hooks.Answer_Pass()
        return getattr(_host.hooks, f"Answer_{answer.kind.title()}")(_host.valid(answer.text))


def _event(session: hooks.Session, event: Any) -> hooks.Event | None:
    value = event.value
    match type(event).__name__:
        case "Event_SessionStart":
            return hooks.SessionStart(session, value)
        case "Event_SessionEnd":
            return hooks.SessionEnd(session, value)
        case "Event_PromptSubmit":
            return hooks.PromptSubmit(session, value)
        case "Event_ToolBefore":
            return hooks.ToolBefore(session, value.name, _action(value.action))
        case "Event_ToolAfter":
            call = value.call
            return hooks.ToolAfter(session, call.name, _action(call.action), value.output, value.failed)
        case "Event_Other" if value.kind == "turn.end":
            fields = json.loads(value.fields)
            return hooks.TurnEnd(session, fields["message"], fields["continued"])
    return None


def _action(action: Any) -> hooks.Action:
    value = action.value
    match type(action).__name__:
        case "Action_Shell":
            return hooks.Shell(value.command, value.directory)
        case "Action_Read":
            return hooks.Read(value)
        case "Action_Write":
            return hooks.Write(value)
        case "Action_Delete":
            return hooks.Delete(value)
    return hooks.Other(value.kind, json.loads(value.fields))
