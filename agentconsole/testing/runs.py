"""What a test sees of a session and its requests."""

import json
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple
from uuid import UUID

from pydantic_core import to_jsonable_python

from agentconsole.audit.models import Details
from agentconsole.runtime.jsontext import JsonObject
from agentconsole.sdk.agent import IfBusy
from agentconsole.testing.spot_checks import SpotCheck
from interventions import request_context
from interventions.controls import budgets
from interventions.models import Action, Interrupt
from interventions.quality import models as quality
from interventions.requests import decisions, giving_back
from sessions import actions
from sessions.log import frames
from sessions.log.events import (
    AgentReplied,
    CallFinished,
    CallRequested,
    CallStarted,
    Payload,
    ProposedCall,
    TurnFinished,
    TurnStarted,
)
from sessions.log.reading import read_events
from sessions.models import Session

if TYPE_CHECKING:
    from agentconsole.testing.console import Console

_OPERATOR = "operator"


class Executed(NamedTuple):
    tool: str
    args: JsonObject


class Result(NamedTuple):
    tool: str
    outcome: str
    text: str


@dataclass(frozen=True)
class Request:
    """A request as a reviewer saw it. A decision that is refused raises its `Problem`."""

    console: "Console" = field(repr=False)
    id: UUID = field(repr=False)
    kind: str
    tool: str
    args: JsonObject
    summary: str
    code: str
    reason: str
    priority: str
    rule: str
    facts: JsonObject
    revision: int
    checks: list[JsonObject] = field(default_factory=list)  # each has a `code` and a `text`
    records: JsonObject = field(default_factory=dict)
    unread_message: int | None = None
    budgets: list[JsonObject] = field(default_factory=list)  # as the API gives them

    def approve(self, comment: str = "", *, by: str = _OPERATOR, seen: int | None = None) -> None:
        """Approve the call. With `seen`, it is refused if the customer wrote after that `seq`."""
        self._decide(Action.APPROVE, by, comment, seen=seen)

    def give_back(self, comment: str = "", *, by: str = _OPERATOR) -> None:
        """Withdraw a call that has an `unread_message`, so that the agent reads the message."""
        giving_back.give_back(self.id, by=self.console.person(by), comment=comment)
        self.console.settle()

    def modify(
        self,
        changes: JsonObject | None = None,
        /,
        *,
        comment: str = "",
        by: str = _OPERATOR,
        **named: Any,
    ) -> None:
        """Approve with some arguments changed. Use the dict for one named `comment` or `by`."""
        args = self.args | to_jsonable_python((changes or {}) | named)
        self._decide(Action.MODIFY, by, comment, args=args)

    def reject(self, comment: str = "", *, by: str = _OPERATOR) -> None:
        self._decide(Action.REJECT, by, comment)

    def answer(self, value: Any, comment: str = "", *, by: str = _OPERATOR) -> None:
        self._decide(Action.ANSWER, by, comment, value=to_jsonable_python(value))

    def _decide(self, action: Action, by: str, comment: str, **given: Any) -> None:
        person = self.console.person(by)
        decisions.decide(
            self.id, action, by=person, comment=comment, revision=self.revision, **given
        )
        self.console.settle()


class Run:
    """A session. Its requests, calls and results include those of its sub-agents."""

    def __init__(self, console: "Console", session_id: UUID) -> None:
        self.id = session_id
        self._console = console

    def __repr__(self) -> str:
        return f"<Run {self.status}: {self.error or self.results}>"

    @property
    def status(self) -> str:
        return Session.objects.get(id=self.id).status

    @property
    def answer(self) -> str | None:
        """The final text of the latest turn, or None if that has not ended."""
        return ending.text if (ending := self._ending()) else None

    @property
    def error(self) -> str | None:
        """Why the latest turn failed or was cut short."""
        ending = self._ending()
        return ending.detail or ending.reason if ending and ending.reason != "completed" else None

    @property
    def requests(self) -> list[Request]:
        """The open requests, the oldest first."""
        found = Interrupt.objects.open().filter(session_id__in=self._family())
        return [self._shown(each) for each in found.order_by("opened_at", "opened_seq")]

    @property
    def request(self) -> Request:
        """The one open request."""
        if len(requests := self.requests) != 1:
            raise AssertionError(f"{len(requests)} requests are open, not one, in {self!r}.")
        return requests[0]

    @property
    def executed(self) -> list[Executed]:
        """Each tool call that started, once, with the JSON arguments that it got."""
        proposed: dict[tuple[UUID, str], Executed | ProposedCall] = {}
        started: dict[tuple[UUID, str], Executed] = {}
        for session_id, payload in self._payloads():
            match payload:
                case AgentReplied(calls=calls):
                    proposed |= {(session_id, each.id): each for each in calls}
                case CallRequested(kind="tool", call_id=call_id, name=name, args=args):
                    proposed[session_id, call_id] = Executed(name, args or {})
                case CallStarted(call_id=call_id, args=args):
                    if call := proposed.get((session_id, call_id)):
                        started[session_id, call_id] = _executed(call, args)
        return list(started.values())

    @property
    def results(self) -> list[Result]:
        """How each tool call ended, and what the model was told."""
        finished = (each for _, each in self._payloads() if isinstance(each, CallFinished))
        return [Result(e.tool, e.outcome, e.result) for e in finished if e.kind == "tool"]

    @property
    def shadow_matches(self) -> list[str]:
        """The name of a shadow rule for each write or request that it matched, oldest first."""
        entries = Details.objects.filter(entry__session_id__in=self._family()).order_by("entry_id")
        return [name for each in entries for name in each.data.get("shadow", ())]

    @property
    def spot_checks(self) -> list[SpotCheck]:
        """The open spot checks of its calls, the oldest first."""
        found = quality.SpotCheck.objects.open().filter(call__session_id__in=self._family())
        return [SpotCheck.of(self._console, each) for each in found.order_by("created_at")]

    @property
    def events(self) -> list[JsonObject]:
        """The session's events, as the API gives them."""
        return [frames.public(event) for event in read_events(self.id)]

    def send(self, text: str, *, if_busy: IfBusy | None = None) -> None:
        actions.send_message(self.id, text, by=self._console.starter, if_busy=if_busy)
        self._console.settle()

    def deliver(self, name: str, value: Any) -> None:
        """Send the callback that `ctx.receive(name)` waits for."""
        actions.deliver_callback(self.id, name, to_jsonable_python(value), by=self._console.starter)
        self._console.settle()

    def cancel(self) -> None:
        actions.cancel(self.id, by=self._console.starter)
        self._console.settle()

    def retry(self) -> None:
        """Go on with a turn that failed."""
        actions.retry(self.id, by=self._console.starter)
        self._console.settle()

    def fork(self, at: int | None = None) -> "Run":
        """Copy the session up to the event with this `seq`, or whole, and let the copy go on."""
        copy = actions.fork(self.id, by=self._console.starter, at=at)
        self._console.settle()
        return Run(self._console, copy.id)

    def _family(self) -> list[UUID]:
        return [self.id, *Session.objects.filter(root_id=self.id).values_list("id", flat=True)]

    def _payloads(self) -> list[tuple[UUID, Payload]]:
        found = [(event, each) for each in self._family() for event in read_events(each)]
        return [(each, event.payload) for event, each in sorted(found, key=lambda p: p[0].at)]

    def _ending(self) -> TurnFinished | None:
        marks = read_events(self.id, types=[TurnStarted, TurnFinished])
        last = marks[-1].payload if marks else None
        return last if isinstance(last, TurnFinished) else None

    def _shown(self, interrupt: Interrupt) -> Request:
        copied = ("id", "kind", "tool", "summary", "code", "reason", "priority", "rule", "facts")
        context, args = request_context.context_of(interrupt), interrupt.shown_args or {}
        checks = request_context.checks_of(interrupt, context, self._console.starter)
        return Request(
            console=self._console,
            args=args,
            checks=[{"code": each.code, "text": each.text} for each in checks],
            records=context.by_argument(args),
            unread_message=interrupt.unread_message,
            budgets=[each.out().model_dump() for each in budgets.of_request(interrupt)],
            revision=interrupt.revision,
            **{name: getattr(interrupt, name) for name in copied},
        )


def _executed(call: Executed | ProposedCall, args: JsonObject | None) -> Executed:
    """Pair a call's tool with its arguments.

    A plain read's start event does not repeat them, so they come from its proposal.
    """
    if args is None:
        args = call.args if isinstance(call, Executed) else json.loads(call.arguments or "{}")
    return Executed(call.tool, args)
