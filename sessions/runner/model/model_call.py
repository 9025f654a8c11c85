"""One request to the model, or the compaction that must come before it."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Mapping
from concurrent.futures import Future
from dataclasses import replace
from functools import partial
from uuid import UUID

from agentconsole.providers.usage import estimate_tokens
from agentconsole.runtime.loops import BackgroundLoop
from agentconsole.sdk.agent import Agent
from agentconsole.sdk.errors import SetupError
from agentconsole.sdk.model import (
    AttemptFailed,
    ContextOverflow,
    Model,
    ModelError,
    ModelRequest,
    Progress,
    ReasoningDelta,
    TextDelta,
)
from agentconsole.sdk.tools import AnyTool
from sessions import files
from sessions.calls import wording
from sessions.log.events import ContextCompacted, Event, MessageReceived, ModelFailed
from sessions.log.reading import read_events
from sessions.models import Session
from sessions.runner.database import Database, in_thread
from sessions.runner.model import compaction
from sessions.runner.model.stream import Stream
from sessions.runner.reports import FromModel, Replied, Report
from sessions.state.fold import Turn
from sessions.state.history import History

logger = logging.getLogger(__name__)

# A model may be user code, so it gets a loop that it does not share with the runner.
model_loop = BackgroundLoop("agentconsole-models")


class HistoryCache:
    """A run's history, read from the log when first needed and then only added to."""

    def __init__(self, session_id: UUID, database: Database) -> None:
        self._session_id, self._database = session_id, database
        self._history: History | None = None
        self._unfolded: list[Event] | None = None

    def note(self, events: list[Event]) -> None:
        if self._unfolded is not None:
            self._unfolded += events

    def take_news(self) -> list[Event]:
        news, self._unfolded = self._unfolded or [], []
        return news

    async def load_history(self, news: list[Event], start: int, through: int) -> History:
        # Take it out of the cache during the fold, so that a cancelled or failed fold is not
        # reused.
        history, self._history = self._history, None
        has_files = any(isinstance(e.payload, MessageReceived) and e.payload.files for e in news)
        # A model call that was cancelled before it began took its events with it. That leaves a
        # gap, so the history is loaded again.
        if history is None or has_files or history.seq + len(news) != through:
            load = partial(self._load, start, through)
            history = await asyncio.wrap_future(self._database.persist(load))
        else:
            _fold(history, news)
        self._history = history
        return history

    def _load(self, start: int, through: int) -> History:
        history = History(lambda file: files.load(self._session_id, file.key))
        _fold(history, read_events(self._session_id, after=start - 1, through=through))
        return history


class ModelCall:
    def __init__(
        self,
        session: Session,
        agent: Agent,
        model: Model,
        turn: Turn,
        post: Callable[[Report], None],
    ) -> None:
        self.turn = replace(turn)
        self.is_last = turn.steps + 1 >= agent.max_steps
        self.stream = Stream(session.id, session.last_seq)
        self._session, self._agent, self._model, self._post = session, agent, model, post
        self._work: Future[None] | None = None

    def start(self, history_cache: HistoryCache) -> None:
        start, through = self._session.history_from, self._session.last_seq
        load_history = partial(
            history_cache.load_history, history_cache.take_news(), start, through
        )
        self._work = model_loop.submit(self._call_model(load_history))

    def cancel(self) -> None:
        self.stream.close()
        if self._work:
            self._work.cancel()

    def fits(self, turn: Turn) -> bool:
        """Return True if the turn is still at the step that this call was made for.

        It is not once the reply is in the log, which a retried tick may find.
        """
        began = self.turn
        position = (turn.number, turn.steps, turn.compactions)
        return position == (began.number, began.steps, began.compactions)

    async def _call_model(self, load_history: Callable[[], Awaitable[History]]) -> None:
        name = self._model.name
        answer: Replied | ModelFailed | ContextCompacted
        try:
            answer = await self._reply_or_compact(self._model, await load_history())
        except ModelError as error:
            answer = ModelFailed(model=name, error=str(error), transient=error.transient)
        except SetupError as error:
            answer = ModelFailed(model=name, error=str(error), transient=False)
        except Exception as error:
            logger.exception("Asking the model of %s failed", self._agent.name)
            cause = f"{type(error).__name__}: {error}"
            answer = ModelFailed(model=name, error=cause, transient=False)
        self._post(FromModel(self, answer))

    async def _reply_or_compact(self, model: Model, history: History) -> Replied | ContextCompacted:
        limit, settings = self._agent.compact_at, self._agent.settings
        is_long = limit is not None and history.tokens > limit and not self.turn.compactions
        if is_long and (cut := compaction.find_cut(history, limit or 0)):
            return await compaction.compact(history, cut, model, settings, overflowed=False)
        try:
            return await self._reply(model, history)
        except ContextOverflow:
            size = sum(map(estimate_tokens, history.messages))
            cut = compaction.find_cut(history, size)
            if cut is None or self.turn.overflowed:
                raise
            return await compaction.compact(history, cut, model, settings, overflowed=True)

    async def _reply(self, model: Model, history: History) -> Replied:
        if self._agent.is_dynamic:
            instructions, tools = await asyncio.wrap_future(in_thread(self._instructions_and_tools))
        else:
            instructions, tools = self._instructions_and_tools()
        request = ModelRequest(
            f"{instructions}\n\n{wording.LAST_STEP}".strip() if self.is_last else instructions,
            history.for_model(),
            [tool.spec for tool in tools.values()],
            allows_calls=not self.is_last,
            settings=self._agent.settings,
        )
        reply = await model.complete(request, self._on_progress)
        calls = () if self.is_last else reply.calls
        # A misspelt tool's arguments may hold any other tool's secrets.
        hidden = tuple(dict.fromkeys(name for tool in tools.values() for name in tool.secret))
        secrets = {c.name: tools[c.name].secret if c.name in tools else hidden for c in calls}
        return Replied(replace(reply, calls=calls, model=reply.model or model.name), secrets)

    def _instructions_and_tools(self) -> tuple[str, Mapping[str, AnyTool]]:
        ctx = self._session.context()
        return self._agent.current_instructions(ctx), self._agent.current_tools(ctx)

    def _on_progress(self, progress: Progress) -> None:
        match progress:
            case TextDelta():
                self.stream.add("text", progress.text)
            case ReasoningDelta():
                self.stream.add("reasoning", progress.text)
            case AttemptFailed():
                self.stream.discard()
                failed = ModelFailed(
                    model=progress.model,
                    error=progress.error,
                    retry_in=progress.retry_in,
                    transient=progress.transient,
                )
                self._post(FromModel(self, failed))


def _fold(history: History, events: list[Event]) -> None:
    for event in events:
        history.apply(event)
