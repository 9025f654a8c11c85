"""A context for calling one tool or workflow as a plain function, with no database."""

import uuid
from collections.abc import Mapping, Sequence
from concurrent.futures import Future
from typing import Any, TypeVar

from pydantic_core import to_jsonable_python

from agentconsole.sdk import operations
from agentconsole.sdk.context import Approval, Context, Customer, SessionMessage
from agentconsole.sdk.evidence import File
from agentconsole.sdk.model import Model, ModelRequest, Reply
from agentconsole.sdk.operations import Answer, Done, Enter, Exit, Operation, Raised, Slot, Wait
from agentconsole.sdk.replay import values

T = TypeVar("T")


def tool_context(
    *,
    customer: Customer | str | None = None,
    metadata: Mapping[str, Any] | None = None,
    approval: Approval | None = None,
    files: Sequence[File] = (),
    answers: Mapping[str, Any] | None = None,
    cancelled: bool = False,
    messages: Sequence[SessionMessage | str] = (),
) -> Context:
    """Return a context for calling a tool or a workflow directly.

    Steps run at once. Everything else that would pause or reach out is looked up in `answers`. Its
    keys are a question's code, a callback's, a tool's or an agent's name, "hand_over" and
    "generate". An answer that is an exception, such as `Rejected("No")`, is raised.
    Plain text in `messages` is the customer's.
    """
    said = [SessionMessage("customer", e) if isinstance(e, str) else e for e in messages]
    return Context(
        session_id=str(uuid.uuid4()),
        customer=Customer(customer) if isinstance(customer, str) else customer,
        metadata=metadata or {},
        approval=approval,
        call_id="call",
        host=_AnsweringHost(answers or {}, files, cancelled),
        load_messages=said.copy,
    )


class _AnsweringHost:
    def __init__(self, answers: Mapping[str, Any], files: Sequence[File], cancelled: bool) -> None:
        self.cancelled = cancelled
        self._answers = answers
        self._files = files

    def begin(self, slot: Slot, operation: Operation) -> Future[Answer]:
        if isinstance(operation, operations.Step):
            return _done(Enter(slot.name))
        answer = self._answer(slot.name)
        if isinstance(operation, operations.Ask | operations.Receive):
            answer = to_jsonable_python(answer)  # people and callbacks answer in JSON
        return _done(Done("ok", values.encode(answer)))

    def check_finished(self, scope: str) -> None:
        return None

    def leave(self, step_id: str, exit: Exit) -> Future[Done | Wait]:
        if isinstance(exit, Raised):
            return _done(Done("crashed"))
        return _done(Done("ok", values.encode(exit.value)))

    def generate(self, model: str | Model | None, request: ModelRequest) -> Future[Reply]:
        return _done(Reply(self._answer("generate")))

    def files(self) -> Sequence[File]:
        return self._files

    def _answer(self, name: str) -> Any:
        if name not in self._answers:
            raise AssertionError(f"The code waits for {name!r}. Give it in tool_context(answers=).")
        if isinstance(answer := self._answers[name], BaseException):
            raise answer
        return answer


def _done(value: T) -> Future[T]:
    future: Future[T] = Future()
    future.set_result(value)
    return future
