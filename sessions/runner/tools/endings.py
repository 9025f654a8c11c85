"""Turns what user code returned or raised into a result. Runs on that code's own thread."""

import logging
import traceback
from collections.abc import Callable
from dataclasses import dataclass

from agentconsole.core.display.text import shortened
from agentconsole.runtime.plain_json import as_text
from agentconsole.sdk import content
from agentconsole.sdk.errors import Rejected, ToolError, Unstorable
from agentconsole.sdk.operations import Effect, Exit, Raised, Returned, Suspend
from agentconsole.sdk.replay import values
from agentconsole.sdk.replay.scripts import failed_operations
from sessions.calls.results import Result
from sessions.runner.reports import Ending, Suspended, UnknownOutcome

logger = logging.getLogger(__name__)

_PREVIEW_CHARS = 500


@dataclass(frozen=True)
class Subject:
    name: str
    effect: Effect
    feeds_code: bool  # its value goes back to user code, rather than as text to a model
    feeds_client: bool = False  # it goes to a gateway's client, which also takes images and data


def interpret(exit: Exit, subject: Subject, scrub: Callable[[str], str]) -> Ending:
    match exit:
        case Returned(value):
            return _returned(value, subject, scrub)
        case Raised(Suspend()):
            return Suspended()
        case Raised(Rejected() as error):
            return Result("error", scrub(str(error)), comment=error.comment)
        case Raised(ToolError() as error):
            return Result("error", scrub(str(error)), causes=failed_operations(error))
        case Raised(error):
            if isinstance(error, Exception):
                trace = "".join(traceback.format_exception(error))
                logger.warning("%s raised\n%s", subject.name, scrub(trace))
            cause = scrub(f"{type(error).__name__}: {error}".removesuffix(": "))
            if subject.effect == "write":
                return UnknownOutcome(f"It raised {cause}")
            return Result("crashed", cause, causes=failed_operations(error))


def _returned(value: object, subject: Subject, scrub: Callable[[str], str]) -> Result:
    try:
        if subject.feeds_client:
            rich = content.of_value(value)
            whole = None if rich.is_only_text else content.with_texts(rich.whole, scrub)
            return Result("ok", scrub(str(rich)), content=whole)
        value = str(value) if isinstance(value, content.RichText) else value
        text = scrub(as_text(value))
    except Exception as error:  # it did run, so this must not read as a failure
        text = f"It finished, but its result cannot be shown ({type(error).__name__})."
    if not subject.feeds_code:
        return Result("ok", text)
    try:
        stored = values.encode(value)
    except Unstorable as error:
        problem = f"{subject.name!r} ran, but its result cannot be kept: {error}."
        return Result("invalid", problem, "unstorable")
    return Result("ok", shortened(text, _PREVIEW_CHARS), stored)
