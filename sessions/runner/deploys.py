"""Leaves a session to another worker when this one lacks its code, as in a rolling deploy."""

from datetime import timedelta

from django.conf import settings

from agentconsole.core import clock
from agentconsole.sdk import tools
from agentconsole.sdk.tools import AnyTool
from sessions.ports import Held
from sessions.runner.tick_context import TickContext
from sessions.state.calls import Call

_OFFER_AFTER = timedelta(seconds=1)


def leave_agent(tick: TickContext) -> bool:
    """Leave the session for a worker that has its agent.

    Return False if it has already waited too long for one.
    """
    return _leave(tick, f"the agent {tick.log.session.agent}")


def leave_call(tick: TickContext, call: Call) -> bool:
    """Leave a call for a worker that has its tool, and return True if it was left.

    This applies only if some worker has had the tool, since a model may also invent one.
    """
    is_left = bool(call.tool_version) and _leave(tick, f"the tool {call.name}")
    if is_left:
        tick.held_calls.add(call.id)
    return is_left


def lacks_tool(call: Call) -> bool:
    """Return True if user code called a top-level tool that is missing or outdated here."""
    ref = call.ref.partition("#")[0]
    if not ref or call.ref.endswith("#local") or ("<locals>" in ref and ref == call.ref):
        return False
    if tool := tools.defined_tool(call.ref):
        return is_outdated(tool, call)
    return all(each.ref != ref for each in tools.defined_tools())


def is_outdated(tool: AnyTool, call: Call) -> bool:
    """Return True if another version of the tool opened the request, after this one loaded."""
    return call.tool_version not in ("", tool.version) and tools.defined_at(tool) < call.asked_at


def _leave(tick: TickContext, needed: str) -> bool:
    now, since = clock.now(), tick.state.lacks_code_since
    if since and now.timestamp() - since >= settings.CONFIG.deploy_wait_seconds:
        return False
    reason = f"Waiting for a worker that has {needed}."
    tick.held = Held(reason, now + _OFFER_AFTER, needs_code=True)
    return True
