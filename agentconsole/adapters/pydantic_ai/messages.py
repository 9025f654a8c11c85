"""Reads a run's history for the console, and writes what the model is told."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from pydantic_ai import ModelMessage, ModelResponse, ToolReturn, UserPromptPart
from pydantic_ai.messages import is_multi_modal_content

from agentconsole.adapters import approver
from agentconsole.client.proposals import Message
from agentconsole.runtime.plain_json import jsonable


def conversation(history: Sequence[ModelMessage]) -> Iterator[Message]:
    for message in history:
        if isinstance(message, ModelResponse):
            yield Message("assistant", message.text or "")
            continue
        for part in message.parts:
            if isinstance(part, UserPromptPart):
                pieces = [part.content] if isinstance(part.content, str) else part.content
                yield Message("user", "\n".join(each for each in pieces if isinstance(each, str)))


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
