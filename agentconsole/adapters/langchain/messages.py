"""Reads a graph's messages for the console, and writes what the model is told."""

from typing import Any

from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, ToolMessage

from agentconsole.adapters import approver
from agentconsole.client.proposals import Message


def history(state: Any) -> list[BaseMessage]:
    if isinstance(state, list):
        return state
    return list(state.get("messages", ()) if isinstance(state, dict) else state.messages)


def conversation(messages: list[BaseMessage]) -> list[Message]:
    return [
        Message("user" if isinstance(each, HumanMessage) else "assistant", str(each.text))
        for each in messages
        if isinstance(each, HumanMessage | AIMessage)
    ]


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
