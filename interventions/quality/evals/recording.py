"""Reads from a session's log what the model had before it when it made a call."""

from base64 import b64encode
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from agentconsole.runtime.embedded_json import parse
from agentconsole.runtime.jsontext import JsonObject
from agentconsole.sdk import model
from interventions.quality.evals.cases import (
    AssistantMessage,
    Image,
    Message,
    RecordedCall,
    UserMessage,
)
from sessions import files
from sessions.log.events import AgentReplied, CallFinished, CallStarted, Event, TurnFinished
from sessions.log.session_secrets import SessionSecrets
from sessions.models import Mode, Session
from sessions.state.history import History


class Recording:
    """One session's log. Everything that it returns has the session's secrets masked."""

    def __init__(self, session: Session, log: list[Event], secrets: SessionSecrets) -> None:
        self._session, self._log, self._secrets = session, log, secrets
        self._calls = {
            call.id: (event.seq, call)
            for event in log
            if isinstance(event.payload, AgentReplied) and session.mode == Mode.LIVE
            for call in event.payload.calls
        }

    def has_model_call(self, call_id: str) -> bool:
        """Return False for a call that a workflow, a tool or an agent elsewhere made."""
        return call_id in self._calls

    def conversation_before(self, call_id: str) -> list[Message]:
        return list(self._messages(self._history_before(call_id)))

    def other_results(self, call_id: str) -> Iterator[RecordedCall]:
        """Yield results beyond the conversation that a model might need on its way to the call.

        It may take the turn's steps in another order. So these are the calls of the same reply,
        the turn's later writes that succeeded, and the lookups from before anything else changed,
        including those that a compaction dropped.
        """
        made_at, _ = self._calls[call_id]
        history = self._history_before(call_id)
        shown = {each.call_id for each in history if isinstance(each, model.ToolResult)}
        others = self._calls.keys() - {call_id, *shown}
        writes: dict[str, JsonObject | None] = {}  # the arguments that each ran with
        is_unchanged = is_same_turn = True
        for event in self._log:
            is_later = event.seq > made_at
            match payload := event.payload:
                case TurnFinished() if is_later:
                    is_same_turn = False
                case CallStarted() if payload.effect != "read":
                    writes[payload.call_id] = payload.args
                    is_unchanged &= not is_later
                case CallFinished() if payload.call_id in others:
                    seq, call = self._calls[payload.call_id]
                    is_ok = payload.outcome == "ok"
                    is_usable = is_later and is_same_turn if call.id in writes else is_unchanged
                    told = model.ToolResult(call.id, call.tool, payload.result, not is_ok)
                    if seq == made_at or (is_ok and is_usable and not payload.note):
                        yield self._recorded(told)
                    # A model that has improved makes the call as the reviewer corrected it.
                    if payload.note and (seq == made_at or is_usable):
                        corrected = replace(told, text=payload.tool_result)
                        yield self._recorded(corrected, writes.get(call.id))

    def _history_before(self, call_id: str) -> list[model.Message]:
        made_at, _ = self._calls[call_id]
        history = History(lambda file: files.load(self._session.id, file.key))
        for event in self._log:
            if event.seq < made_at:
                history.apply(event)
        return history.for_model()

    def _messages(self, history: list[model.Message]) -> Iterator[Message]:
        """Reasoning and provider state are left out, since they belong to one model."""
        results = {each.call_id: each for each in history if isinstance(each, model.ToolResult)}
        for message in history:
            text = self._secrets.mask(message.text)
            if isinstance(message, model.UserMessage):
                images = [
                    Image(
                        name=self._secrets.mask(each.name),
                        media_type=each.media_type,
                        content=b64encode(each.content).decode(),
                    )
                    for each in message.images
                ]
                yield UserMessage(role="user", text=text, images=images)
            elif isinstance(message, model.AssistantMessage):
                calls = [self._recorded(results[each.id]) for each in message.calls]
                yield AssistantMessage(role="assistant", text=text, calls=calls)

    def _recorded(self, result: model.ToolResult, args: JsonObject | None = None) -> RecordedCall:
        _, call = self._calls[result.call_id]
        return RecordedCall(
            tool=call.tool,
            args=self._secrets.mask_arguments(args or _object_in(call.shown_arguments)),
            result=self._secrets.mask(result.text),
            is_error=result.is_error,
        )


def _object_in(arguments: str) -> JsonObject:
    found: Any = next(iter(parse(arguments)), None)
    return found if isinstance(found, dict) else {}
