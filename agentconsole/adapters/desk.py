"""What every adapter does with a model's tool call, whatever the framework."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass

from agentconsole.client import once, requests
from agentconsole.client.clients import BaseClient
from agentconsole.client.errors import ApiError
from agentconsole.client.proposals import Call, Message, Review, current_conversation
from agentconsole.client.scripts import Script
from agentconsole.client.values import Outcome, Request
from agentconsole.sdk import jsontext
from agentconsole.sdk.errors import ToolError
from agentconsole.sdk.jsontext import JsonObject
from agentconsole.sdk.plain import as_text


@dataclass(frozen=True)
class Desk:
    console: BaseClient
    agent: str
    reads: Collection[str]
    reviews: Mapping[str, Review]

    def guards(self, tool: str) -> bool:
        """As with our own tools, one that is not declared a read is a write."""
        return tool not in ([self.reads] if isinstance(self.reads, str) else self.reads)

    def call(
        self,
        *,
        reply: str,
        call_id: str,
        tool: str,
        args: JsonObject,
        schema: JsonObject,
        thread: str | None = None,
        messages: Sequence[Message] = (),
        modifiable: bool = True,
    ) -> Call:
        """`reply` tells the model's reply from every other, since models reuse their call ids."""
        call = Call(
            agent=self.agent,
            conversation=thread or reply,
            key=jsontext.digest([self.agent, thread, reply, call_id, tool, args]),
            tool=tool,
            args=_with_defaults(args, schema),
            schema=schema,
            modifiable=modifiable,
            messages=messages,
        )
        review = self.reviews.get(tool, Review())
        return current_conversation().applied(review.applied(call, call.args))

    def propose(self, call: Call) -> Script[Request | Outcome]:
        """Arguments that do not fit are the model's mistake, and go back to it."""
        try:
            return (yield from once.propose(self.console.transport, call))
        except ApiError as error:
            if not error.is_about("args"):
                raise
            return Outcome(status="invalid", text=f"The arguments do not fit. {error.detail}")

    def perform(
        self, call: Call, body: once.Body, *, pause: Callable[[Request], object] | None = None
    ) -> Script[once.Ran | Outcome]:
        request = yield from self.propose(call)
        if isinstance(request, Outcome):
            return request
        try:
            return (
                yield from once.perform(self.console.transport, call, request, body, pause=pause)
            )
        except ToolError as error:
            return Outcome(status="error", text=str(error))

    def verdict(self, request: str, *, wait: bool) -> Script[Request | Outcome]:
        """The request, while its call may yet run, or else the refusal."""
        http = self.console.transport
        found = yield from (requests.wait if wait else requests.get)(http, request)
        if found.status in ("open", "approved", "answered"):
            return found
        refusal = yield from requests.start(http, request)  # this claims nothing once refused
        return refusal if isinstance(refusal, Outcome) else found


def noted(note: str, result: object) -> str:
    """A result for the model, after the sentence that says what a person changed."""
    text = as_text(result)
    return f"{note}\n{text}"


def _with_defaults(args: JsonObject, schema: JsonObject) -> JsonObject:
    """The reviewer must see the values that the framework would fill in."""
    return args | {
        name: each["default"]
        for name, each in schema.get("properties", {}).items()
        if name not in args and isinstance(each, dict) and each.get("default") is not None
    }
