"""Tracks the work that this process is running for a session, which is not in the log."""

from dataclasses import dataclass, field, replace

from agentconsole.sdk.tools import AnyTool
from sessions.runner.model.model_call import ModelCall
from sessions.runner.reports import Answer, Ended, Preparation
from sessions.runner.tools.execution import ToolExecution


@dataclass(frozen=True)
class Waiter:
    """User code that is waiting for the result of one of its operations."""

    execution: ToolExecution
    scope: str
    slot: str
    answer: Answer
    timeout: float | None = None  # a step's timeout
    tool: AnyTool | None = None  # the tool that was passed to `ctx.call`
    is_same_function: bool = True


@dataclass
class InFlight:
    """The running work of one session. A tick changes a copy, which is kept only on commit."""

    model_call: ModelCall | None = None
    preparing: set[str] = field(default_factory=set)
    prepared: dict[str, Preparation] = field(default_factory=dict)
    executions: dict[str, ToolExecution] = field(
        default_factory=dict
    )  # by the call or step that is running
    waiters: dict[str, Waiter] = field(default_factory=dict)  # by the call that they wait for
    blocked: dict[str, tuple[str, ...]] = field(default_factory=dict)  # what a scope must pause on
    # ended, but work that they started may still be running
    ended: list[Ended] = field(default_factory=list)

    @property
    def is_busy(self) -> bool:
        return bool(self.model_call or self.preparing or self.executions)

    def copy(self) -> "InFlight":
        return replace(
            self,
            preparing=set(self.preparing),
            prepared=dict(self.prepared),
            executions=dict(self.executions),
            waiters=dict(self.waiters),
            blocked=dict(self.blocked),
            ended=list(self.ended),
        )

    def calls_in(self, execution: ToolExecution) -> list[str]:
        return [call_id for call_id, each in self.executions.items() if each is execution]
