"""Guards a computer's actions, each as a tool such as `computer_click`. Looking is a read."""

import inspect
from typing import Any

from agents import AsyncComputer, Button, Computer, Environment, RunContextWrapper

from agentconsole.adapters.approver import ToolCallApprover
from agentconsole.adapters.openai_agents.guards import Guard, awaited
from agentconsole.client.values import Outcome
from agentconsole.runtime.plain_json import jsonable
from agentconsole.sdk.errors import Rejected

Keys = list[str] | None


def guarded(approver: ToolCallApprover, computer: Any) -> Any:
    """Takes a computer, a function that makes one, or a provider."""
    is_ready = isinstance(computer, Computer | AsyncComputer)
    return (_GuardedComputer if is_ready else _GuardedProvider)(approver, computer)


class _GuardedComputer(Guard, AsyncComputer):
    def __init__(self, approver: ToolCallApprover, computer: Computer | AsyncComputer) -> None:
        super().__init__(approver)
        self.own = computer

    @property
    def environment(self) -> Environment | None:
        return self.own.environment

    @property
    def dimensions(self) -> tuple[int, int] | None:
        return self.own.dimensions

    async def screenshot(self) -> str:
        return str(await awaited(self.own.screenshot()))

    async def wait(self) -> None:
        await awaited(self.own.wait())

    async def click(self, x: int, y: int, button: Button, *, keys: Keys = None) -> None:
        await self._act("click", keys, x=x, y=y, button=button)

    async def double_click(self, x: int, y: int, *, keys: Keys = None) -> None:
        await self._act("double_click", keys, x=x, y=y)

    async def scroll(
        self, x: int, y: int, scroll_x: int, scroll_y: int, *, keys: Keys = None
    ) -> None:
        await self._act("scroll", keys, x=x, y=y, scroll_x=scroll_x, scroll_y=scroll_y)

    async def move(self, x: int, y: int, *, keys: Keys = None) -> None:
        await self._act("move", keys, x=x, y=y)

    async def drag(self, path: list[tuple[int, int]], *, keys: Keys = None) -> None:
        await self._act("drag", keys, path=path)

    async def type(self, text: str) -> None:
        await self._act("type", None, text=text)

    async def keypress(self, keys: list[str]) -> None:
        await self._act("keypress", None, keys=keys)

    async def _act(self, action: str, held: Keys, /, **args: Any) -> None:
        """Run an action once it is allowed.

        A refusal ends the run, since the model gets back only a screenshot.
        """
        method = getattr(self.own, action)
        modifiers = {"keys": held} if held and _takes_keys(method) else {}

        def run(approved: object) -> Any:
            return method(*args.values(), **modifiers)

        if not self.approver.guards(tool := f"computer_{action}"):
            await awaited(run(args))
            return
        end = await self.perform(tool, jsonable(args | modifiers), run)
        if isinstance(end, Outcome) and end.status != "ok":
            raise Rejected(end.text, outcome=end.status, comment=end.comment)


class _GuardedProvider(Guard):
    def __init__(self, approver: ToolCallApprover, source: Any) -> None:
        super().__init__(approver)
        self._source = source

    async def create(self, *, run_context: RunContextWrapper[Any]) -> _GuardedComputer:
        create = getattr(self._source, "create", self._source)
        return _GuardedComputer(self.approver, await awaited(create(run_context=run_context)))

    async def dispose(
        self, *, run_context: RunContextWrapper[Any], computer: _GuardedComputer
    ) -> None:
        if dispose := getattr(self._source, "dispose", None):
            await awaited(dispose(run_context=run_context, computer=computer.own))


def _takes_keys(method: Any) -> bool:
    parameters = inspect.signature(method).parameters.values()
    return any(each.name == "keys" or each.kind is each.VAR_KEYWORD for each in parameters)
