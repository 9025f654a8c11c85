"""What every adapter does with a model's tool call, whatever the framework."""

import warnings
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

from pydantic import ValidationError

from agentconsole.client import once, requests
from agentconsole.client.arguments import CallArguments
from agentconsole.client.clients import BaseClient
from agentconsole.client.errors import ApiError
from agentconsole.client.messages import Message
from agentconsole.client.proposals import Call, Review, current_conversation
from agentconsole.client.scripts import Script
from agentconsole.client.values import Outcome, Request
from agentconsole.runtime import jsontext, masking
from agentconsole.runtime.jsontext import JsonObject
from agentconsole.runtime.plain_json import as_text, jsonable
from agentconsole.sdk.arguments import field_errors
from agentconsole.sdk.errors import InvalidArguments, ToolError


class UnguardedWarning(UserWarning):
    """An agent can act in a way that does not pass the console."""


class ToolMayHaveRun(Exception):
    """A framework took this failure for harmless, though the write may have happened."""


@dataclass(frozen=True, kw_only=True)
class ToolCall:
    """A model's call of a tool. `reply` identifies its reply, since models reuse call ids."""

    reply: str
    call_id: str
    tool: str
    arguments: CallArguments[Any]
    thread: str | None = None
    messages: Sequence[Message] = ()
    summary: str = ""  # unless the tool's review has one
    modifiable: bool = True


@dataclass(frozen=True)
class ToolCallApprover:
    console: BaseClient
    agent: str
    reads: Collection[str] = ()
    reviews: Mapping[str, Review] = field(default_factory=dict)
    trusts_errors: bool = False

    def guards(self, tool: str) -> bool:
        """Return True if a tool is guarded. One that is not declared a read counts as a write."""
        return tool not in ([self.reads] if isinstance(self.reads, str) else self.reads)

    def warn_unguarded(self, name: str, why: str) -> None:
        """Warn that a tool is not guarded, unless the author has named it in `reads`."""
        if self.guards(name):
            message = f"{name} {why} If that is intended, add {name!r} to reads=."
            warnings.warn(message, UnguardedWarning, stacklevel=2)

    def propose(self, tool_call: ToolCall) -> Script[Request | Outcome]:
        return self._propose(self._call(tool_call))

    def perform(
        self,
        tool_call: ToolCall,
        body: once.Body,
        *,
        pause: Callable[[Request], object] | None = None,
    ) -> Script[once.Ran | Outcome]:
        """Propose a call, and run `body` with the approved arguments, as JSON."""
        call = self._call(tool_call)
        request = yield from self._propose(call)
        if isinstance(request, Outcome):
            return request
        http = self.console.transport
        try:
            return (yield from once.perform(http, call, request, body, pause=pause))
        except ToolError as error:
            return Outcome(status="error", text=str(error))

    def verdict(self, request: str, *, wait: bool) -> Script[Request | Outcome]:
        """Return the request if its call may still run, or else the refusal."""
        http = self.console.transport
        found = yield from (requests.wait if wait else requests.get)(http, request)
        if found.status in ("open", "approved", "answered"):
            return found
        refusal = yield from requests.start(http, request)  # this claims nothing once refused
        return refusal if isinstance(refusal, Outcome) else found

    def _call(self, made: ToolCall) -> Call:
        names = [self.agent, made.thread, made.reply, made.call_id, made.tool]
        call = Call(
            agent=self.agent,
            conversation=made.thread or made.reply,
            key=jsontext.digest([*names, made.arguments.sent]),
            tool=made.tool,
            args=made.arguments.shown,
            schema=made.arguments.schema,
            modifiable=made.modifiable,
            messages=self._masked(made.messages),
        )
        review = self.reviews.get(call.tool, Review())
        call = current_conversation().applied(review.applied(call, call.args))
        return replace(call, summary=call.summary or made.summary)

    def _masked(self, messages: Sequence[Message]) -> list[Message]:
        """Mask the secrets of earlier calls, which the console may not have been asked about."""
        masked = []
        for message in messages:
            secret = self.reviews.get(message.name, Review()).secret_names
            if secret and (args := message.args):
                content = masking.mask_in_value(jsonable(message.content), args, secret)
                message = replace(
                    message, content=content, args=masking.mask_arguments(args, secret)
                )
            masked.append(message)
        return masked

    def _propose(self, call: Call) -> Script[Request | Outcome]:
        """Propose a call. Arguments that do not fit give an outcome that tells the model so."""
        try:
            # The key covers all that the model sent, so no argument needs to be compared.
            return (yield from once.propose(self.console.transport, call, fixed=()))
        except ApiError as error:
            if not error.is_about("args"):
                raise
            return invalid(error.detail)


def invalid(problem: object) -> Outcome:
    if isinstance(problem, ValidationError):  # its own text repeats the values, secret ones too
        problem = InvalidArguments(field_errors(problem))
    return Outcome(status="invalid", text=f"The arguments do not fit. {problem}")


def noted(note: str, result: object) -> str:
    """Return a result as text for the model, after the note about what a person changed."""
    text = as_text(result)
    return f"{note}\n{text}" if note else text


def read_arguments(written: Any) -> JsonObject | None:
    """Return the arguments of an earlier call, or None if the model wrote no JSON object."""
    if isinstance(written, str):
        with suppress(ValueError):
            written = jsontext.loads_exactly(written)
    return written if isinstance(written, dict) else None
