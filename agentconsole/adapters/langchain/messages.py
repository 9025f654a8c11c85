"""Reads a graph's messages for the console, and writes what the model is told."""

from collections.abc import Iterator
from typing import Any

from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, ToolCall, ToolMessage

from agentconsole.adapters import approver
from agentconsole.client.messages import Message


def history(state: Any) -> list[BaseMessage]:
    if isinstance(state, list):
        return state
    return list(state.get("messages", ()) if isinstance(state, dict) else state.messages)


def conversation(messages: list[BaseMessage]) -> Iterator[Message]:
    calls: dict[str | None, ToolCall] = {}
    for each in messages:
        if isinstance(each, HumanMessage):
            yield Message("user", str(each.text))
        elif isinstance(each, AIMessage):
            calls |= {call["id"]: call for call in each.tool_calls}
            yield Message("assistant", str(each.text))
        elif isinstance(each, ToolMessage):
            call = calls.get(each.tool_call_id)
            yield Message(
                "tool",
                str(each.text),
                call["name"] if call else each.name or "",
                args=call["args"] if call else None,
                tool_call_id=each.tool_call_id,
                is_error=each.status == "error",
            )


def text(result: Any, call_id: str | None) -> str:
    answer = _answer(result, call_id)
    return str(answer.text) if answer else ""


def noted(result: Any, note: str, call_id: str | None) -> Any:
    if note and (answer := _answer(result, call_id)):
        if isinstance(answer.content, str):
            answer.content = approver.noted(note, answer.content)
        else:
            answer.content = [{"type": "text", "text": note}, *answer.content]
    return result


def _answer(result: Any, call_id: str | None) -> ToolMessage | None:
    """Find the tool's message in a result, which may be a command that holds it, or a list."""
    if isinstance(result, ToolMessage):
        return result
    if isinstance(result, list):
        return next(filter(None, (_answer(each, call_id) for each in result)), None)
    update = getattr(result, "update", None)
    messages = update.get("messages", ()) if isinstance(update, dict) else ()
    return next((m for m in messages if getattr(m, "tool_call_id", "") == call_id), None)
