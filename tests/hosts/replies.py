"""A model's answer, a tool call or the word "done", in each vendor's streaming format."""

import json
import uuid
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Call:
    tool: str
    arguments: dict[str, Any]
    namespace: str | None = None


def fresh_id(prefix: str) -> str:
    return f"{prefix}_{uuid.uuid4().hex[:12]}"


def stream(*events: dict[str, Any]) -> str:
    return "".join((f"event: {e['type']}\n" if "type" in e else "") + f"data: {json.dumps(e)}\n\n" for e in events)


def anthropic(call: Call | None) -> str:
    usage = {"input_tokens": 1, "output_tokens": 1}
    start: dict[str, Any] = {"type": "text", "text": ""}
    delta = {"type": "text_delta", "text": "done"}
    if call:
        start = {"type": "tool_use", "id": fresh_id("toolu"), "name": call.tool, "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(call.arguments)}
    message = {"id": fresh_id("msg"), "type": "message", "role": "assistant", "model": "mock", "content": []}
    return stream(
        {"type": "message_start", "message": {**message, "usage": usage}},
        {"type": "content_block_start", "index": 0, "content_block": start},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": {"stop_reason": "tool_use" if call else "end_turn"}, "usage": usage},
        {"type": "message_stop"},
    )


def openai_responses(call: Call | None) -> str:
    item: dict[str, Any]
    item = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": "done"}]}
    if call:
        item = {"type": "function_call", "name": call.tool, "namespace": call.namespace, "call_id": fresh_id("call")}
        item["arguments"] = json.dumps(call.arguments)
    usage = {"input_tokens": 1, "output_tokens": 1, "total_tokens": 2}
    return stream(
        {"type": "response.created", "response": {"id": "r"}},
        {"type": "response.output_item.done", "item": item},
        {"type": "response.completed", "response": {"id": "r", "usage": usage}},
    )


def openai_chat(call: Call | None) -> str:
    delta: dict[str, Any] = {"role": "assistant", "content": "done"}
    if call:
        function = {"name": call.tool, "arguments": json.dumps(call.arguments)}
        tool_call = {"index": 0, "id": fresh_id("call"), "type": "function", "function": function}
        delta = {"role": "assistant", "tool_calls": [tool_call]}
    choice = {"index": 0, "delta": delta, "finish_reason": "tool_calls" if call else "stop"}
    return stream({"choices": [choice]}) + "data: [DONE]\n\n"


def google(call: Call | None) -> str:
    part = {"functionCall": {"name": call.tool, "args": call.arguments}} if call else {"text": "done"}
    return stream({"candidates": [{"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}]})


BY_PATH_ENDING: dict[str, Callable[[Call | None], str]] = {
    "/messages": anthropic,
    "/responses": openai_responses,
    "/chat/completions": openai_chat,
    ":streamGenerateContent": google,
}
