"""Makes the concurrent branches of a workflow replay in the same way on every run.

Each asyncio task that user code starts is a branch, named by its place in the tree of tasks. A
`Scheduler` lets the branches go on one at a time, in the order in which their results were stored.
"""

import asyncio
import heapq
import itertools
import time
from collections.abc import Coroutine, Iterator
from contextlib import contextmanager
from contextvars import Context, ContextVar, copy_context
from dataclasses import dataclass, field
from enum import IntEnum
from typing import Any
from weakref import WeakKeyDictionary

# Turns of the event loop in which a branch gets from one result to its next operation. Each
# level of `gather` or `wait_for` takes two or three.
_LOOP_TURNS = 10
# How long to wait for a branch that is busy outside any operation, as in a sleep or at a lock.
_BUSY_WAIT_SECONDS = 1.0


class Stage(IntEnum):
    """Why a branch waits. Those at an earlier stage go first."""

    RESULT = 0  # its result is ready
    MATCH = 1  # its operation may be one that another branch is yet to claim
    PAUSE = 2  # it needs a person, and the function unwinds once no branch can go on


@dataclass(eq=False)
class Scope:
    """One run of a workflow, a tool or a step's function, with the branches that it starts."""

    id: str
    is_suspended: bool = False
    branches: set["Branch"] = field(default_factory=set)
    schedulers: WeakKeyDictionary[asyncio.AbstractEventLoop, "Scheduler"] = field(
        default_factory=WeakKeyDictionary
    )

    @property
    def scheduler(self) -> "Scheduler":
        loop = asyncio.get_running_loop()
        if loop not in self.schedulers:
            self.schedulers[loop] = Scheduler(self)
        return self.schedulers[loop]


@dataclass(eq=False)
class Branch:
    scope: Scope
    path: str = ""  # ".1.2" is the second task that the function's first task started
    started: int = 0  # the tasks that it has started
    live_children: int = 0
    waits: int = 0

    @property
    def is_running(self) -> bool:
        """Return True unless the branch waits.

        One with live children counts as waiting for them.
        """
        return not (self.waits or self.live_children)


current_branch: ContextVar[Branch | None] = ContextVar("branch", default=None)


@contextmanager
def entering(scope: Scope) -> Iterator[None]:
    """Run the block as the scope's main branch."""
    main = Branch(scope)
    scope.branches.add(main)
    token = current_branch.set(main)
    try:
        yield
    except GeneratorExit:  # the garbage collector closes it, in another context
        raise
    except BaseException:
        current_branch.reset(token)
        raise
    current_branch.reset(token)


def create_task(
    loop: asyncio.AbstractEventLoop, coroutine: Coroutine[Any, Any, Any], **options: Any
) -> asyncio.Task[Any]:
    """The task factory of the tools' loop. It makes each new task a branch of its creator's."""
    given: Context | None = options.pop("context", None)
    context = copy_context() if given is None else given
    parent = context.get(current_branch)
    if parent is None:
        return asyncio.Task(coroutine, loop=loop, context=context, **options)
    parent.started += 1
    parent.live_children += 1
    scope, branch = parent.scope, Branch(parent.scope, f"{parent.path}.{parent.started}")
    scope.branches.add(branch)

    def end(_: object) -> None:
        parent.live_children -= 1
        scope.branches.remove(branch)
        scope.scheduler.look_again()

    context = context.copy()
    context.run(current_branch.set, branch)
    task = asyncio.Task(coroutine, loop=loop, context=context, **options)
    task.add_done_callback(end)
    return task


class Scheduler:
    """Decides which waiting branch of a scope goes on next, on one event loop."""

    def __init__(self, scope: Scope) -> None:
        self._scope = scope
        self._waiting: list[tuple[Stage, int, int, asyncio.Future[None]]] = []
        self._arrivals = itertools.count()
        self._operations = 0  # how many the runner or a step's function is working on
        self._last_active = time.monotonic()
        self._next_look: asyncio.Handle | None = None

    async def wait(self, branch: Branch, stage: Stage, order: int) -> None:
        turn = asyncio.get_running_loop().create_future()
        heapq.heappush(self._waiting, (stage, order, next(self._arrivals), turn))
        branch.waits += 1
        self._note_activity()
        try:
            await turn
        finally:
            branch.waits -= 1

    @contextmanager
    def working(self) -> Iterator[None]:
        self._operations += 1
        try:
            yield
        finally:
            self._operations -= 1
            self._note_activity()

    def look_again(self) -> None:
        if self._next_look:
            self._next_look.cancel()
        if self._waiting:
            self._look(_LOOP_TURNS)

    def _note_activity(self) -> None:
        self._last_active = time.monotonic()
        self.look_again()

    def _look(self, turns_left: int) -> None:
        if not self._waiting:
            return
        stage, _, _, turn = self._waiting[0]
        loop = turn.get_loop()
        if turns_left:
            self._next_look = loop.call_soon(self._look, turns_left - 1)
        elif turn.cancelled() or stage == Stage.RESULT or self._scope.is_suspended:
            self._release_next()
        elif stage == Stage.PAUSE and self._operations:
            pass  # each operation checks again when it ends
        elif (delay := self._busy_wait_left()) > 0:
            self._next_look = loop.call_later(delay, self._look, 0)
        else:
            self._scope.is_suspended |= stage == Stage.PAUSE
            self._release_next()

    def _busy_wait_left(self) -> float:
        if not any(branch.is_running for branch in self._scope.branches):
            return 0
        return self._last_active + _BUSY_WAIT_SECONDS - time.monotonic()

    def _release_next(self) -> None:
        released = [heapq.heappop(self._waiting)]
        # Branches that started in another order, as in `as_completed`, must find their results
        # together. Otherwise the first to look would win a race that it lost before.
        while self._waiting and released[0][:2] == self._waiting[0][:2] == (Stage.MATCH, 0):
            released.append(heapq.heappop(self._waiting))
        for *_, turn in released:
            if not turn.cancelled():
                turn.set_result(None)
        self.look_again()
