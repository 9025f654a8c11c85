"""What one process is doing for a session: the part of a run that no log can hold."""

from dataclasses import dataclass, field, replace

from agentconsole.sdk.tools import AnyTool
from sessions.runner.model.model_call import ModelCall
from sessions.runner.reports import Answer, Ended, Preparation
from sessions.runner.tools.execution import ToolExecution


@dataclass(frozen=True)
class Waiter:
    """User code that waits for what comes of one of its operations."""

    execution: ToolExecution
    scope: str
    slot: str
    answer: Answer
    timeout: float | None = None  # of a step
    tool: AnyTool | None = None  # that was passed to `ctx.call`
    is_same_function: bool = True


@dataclass
class InFlight:
    """A tick changes a copy, which replaces this one only if it commits."""

    model_call: ModelCall | None = None
    preparing: set[str] = field(default_factory=set)
    prepared: dict[str, Preparation] = field(default_factory=dict)
    executions: dict[str, ToolExecution] = field(
        default_factory=dict
    )  # by the call or step that is running
    waiters: dict[str, Waiter] = field(default_factory=dict)  # by the call that they wait for
    blocked: dict[str, tuple[str, ...]] = field(default_factory=dict)  # what a scope must pause on
    ended: list[Ended] = field(default_factory=list)  # over, but for work that they started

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
