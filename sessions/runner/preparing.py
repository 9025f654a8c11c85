"""Gets a call ready for the gate: finds its tool, settles its arguments and runs its check."""

from typing import Any

from agentconsole.core.database import OUTAGES
from agentconsole.sdk import jsontext
from agentconsole.sdk.agent import Agent
from agentconsole.sdk.errors import FieldError, InvalidArguments, ToolError
from agentconsole.sdk.tools import AnyTool, defined_tool
from sessions import proposals
from sessions.models import Session
from sessions.ports import Proposal
from sessions.runner import wording
from sessions.runner.reports import Ready, Result
from sessions.state.calls import Call


def known_tool(agent: Agent | None, call: Call) -> AnyTool | None:
    """The call's tool, if it can be found without running the author's code."""
    return defined_tool(call.ref) or (agent.fixed_tools.get(call.name) if agent else None)


def is_quick(agent: Agent, call: Call) -> bool:
    """Whether only validation is needed, which spares the call a thread and a transaction."""
    tool = known_tool(agent, call)
    if tool is None:
        return not agent.toolsets
    return not (tool.check or tool.preview or tool.evidence or callable(tool.summary))


def prepare(session: Session, call: Call) -> Ready | Result:
    if call.truncated:
        return Result("invalid", wording.TRUNCATED)
    try:
        tool = proposals.find_tool(session, call.name, call.ref)
    except LookupError as error:
        return Result("invalid", str(error))
    except Exception as error:
        return Result("error", f"Not run: the tools could not be listed. {error!r}")
    if is_resuming(call, tool):
        return Ready(tool, as_started(call, tool))  # its own steps may have upset its check
    try:
        proposed = _proposed_arguments(call)
        proposal = proposals.propose(
            session, tool, call.id, proposed, ref=call.ref, model=call.model
        )
    except InvalidArguments as error:
        return Result("invalid", f"Not run: the arguments do not fit. {error}")
    except ToolError as error:
        return Result("error", str(error))
    except OUTAGES:
        raise
    except Exception as error:  # from a validator; its message might repeat a secret
        return Result("invalid", f"Not run: checking the arguments raised {type(error).__name__}.")
    return Ready(tool, proposal)


def is_resuming(call: Call, tool: AnyTool) -> bool:
    return call.status == "paused" and call.tool_version == tool.version and call.args is not None


def as_started(call: Call, tool: AnyTool | None) -> Proposal:
    return Proposal(
        call_id=call.id,
        tool=call.name,
        effect=call.effect,
        args=call.args or {},
        schema=tool.arguments.schema if tool else {},
        summary=call.summary or call.name,
        ref=call.ref,
        tool_version=call.tool_version,
        locked=tool.locked if tool else call.secret,
        secret=call.secret,
        model=call.model,
    )


def _proposed_arguments(call: Call) -> Any:
    if call.args is not None:
        return call.args
    try:
        return jsontext.loads_exactly(call.written.strip() or "{}")
    except ValueError as error:
        raise InvalidArguments([FieldError((), f"They are not valid JSON: {error}")]) from None
