"""Reads a run's history for the console, and writes what the model is told."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from pydantic_ai import (
    ModelMessage,
    ModelResponse,
    RetryPromptPart,
    ToolCallPart,
    ToolReturn,
    ToolReturnPart,
    UserPromptPart,
)
from pydantic_ai.messages import is_multi_modal_content

from agentconsole.adapters import approver
from agentconsole.client.messages import Message
from agentconsole.runtime.plain_json import jsonable


def conversation(history: Sequence[ModelMessage]) -> Iterator[Message]:
    calls: dict[str, ToolCallPart] = {}
    for message in history:
        if isinstance(message, ModelResponse):
            calls |= {call.tool_call_id: call for call in message.tool_calls}
            yield Message("assistant", message.text or "")
            continue
        for part in message.parts:
            if isinstance(part, UserPromptPart):
                pieces = [part.content] if isinstance(part.content, str) else part.content
                yield Message("user", "\n".join(each for each in pieces if isinstance(each, str)))
            elif isinstance(part, ToolReturnPart | RetryPromptPart) and part.tool_name:
                yield _result(part, calls.get(part.tool_call_id))


def _result(part: ToolReturnPart | RetryPromptPart, call: ToolCallPart | None) -> Message:
    """A retry's own text is sent only if the tool wrote it. A validator's repeats the values."""
    if isinstance(part, ToolReturnPart):
        text, is_error = part.model_response_str(), part.outcome != "success"
    else:
        text = part.content if isinstance(part.content, str) else "The arguments do not fit."
        is_error = True
    args = approver.read_arguments(call.args) if call else None
    name = part.tool_name or ""
    return Message("tool", text, name, args=args, tool_call_id=part.tool_call_id, is_error=is_error)


def reported(result: Any) -> Any:
    return jsonable(result.return_value if isinstance(result, ToolReturn) else result)


def noted(result: Any, note: str) -> Any:
    """Put the note before a result. An image or a file keeps its type."""
    if not note:
        return result
    if isinstance(result, ToolReturn):
        return replace(result, return_value=noted(result.return_value, note))
    parts = result if isinstance(result, list) else [result]
    if any(map(is_multi_modal_content, parts)):
        return [note, *parts]
    return approver.noted(note, result)
