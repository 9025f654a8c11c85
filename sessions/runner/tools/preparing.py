"""Gets a call ready for the gate: finds its tool, validates its arguments and runs its check."""

from contextlib import suppress
from dataclasses import replace

from agentconsole.core.db.database import OUTAGES
from agentconsole.runtime import jsontext
from agentconsole.runtime.plain_json import as_facts
from agentconsole.sdk.agent import Agent
from agentconsole.sdk.errors import InvalidArguments, ToolError
from agentconsole.sdk.tools import AnyTool, defined_tool
from sessions.calls import proposals, wording
from sessions.calls.results import Result
from sessions.models import Session
from sessions.ports import Proposal
from sessions.runner.reports import MissingTool, Preparation, Ready
from sessions.state.calls import Call


def known_tool(agent: Agent | None, call: Call) -> AnyTool | None:
    """Return the call's tool, if it can be found without running user code."""
    if call.ref:
        return defined_tool(call.ref)
    return agent.fixed_tools.get(call.name) if agent else None


def is_quick(agent: Agent, tool: AnyTool | None) -> bool:
    """Return True if preparing needs only validation, which saves a thread and a transaction."""
    if tool is None:
        return not agent.toolsets
    return not (tool.looks_things_up or callable(tool.summary))


def prepare(session: Session, call: Call, tool: AnyTool | None) -> Preparation:
    if call.truncated:
        return Result("invalid", wording.TRUNCATED)
    try:
        tool = tool or proposals.find_tool(session, call.name, call.ref)
    except LookupError as error:
        return MissingTool(str(error))
    except Exception as error:
        return Result("error", f"Not run: the tools could not be listed. {error!r}")
    if is_resuming(call, tool):
        return Ready(tool, _resumed(session, call, tool))
    try:
        sent = proposals.sent_arguments(call)
        proposed = sent if call.args is None else call.args
        proposal = proposals.propose(
            session,
            tool,
            call.id,
            proposed,
            sent=sent,
            ref=call.ref,
            model=call.model,
            was_shown=call.args is not None and call.tool_version == tool.version,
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
    """Return True if the call paused in this version of its tool, and was not cut off since."""
    has_paused = call.status != "running" and bool(call.waiting_on) and not call.rerun_approved
    return has_paused and call.tool_version == tool.version and call.args is not None


def _resumed(session: Session, call: Call, tool: AnyTool) -> Proposal:
    """Build the proposal of a resuming call, with the facts from its start.

    Its check is not run again, since the call's own steps may have changed what the check sees.
    """
    proposal, facts = as_started(call, tool), {}
    if call.facts is not None:
        facts = jsontext.loads_exactly(call.facts)
    elif tool.check:  # release 0.1.0 stored none
        with suppress(Exception):
            facts = as_facts(tool.run_check(session.context(call.id), proposal.args))
    locked = tuple({*proposal.args, *proposal.schema.get("properties", ())})
    return replace(proposal, facts=facts, locked=locked, is_resuming=True, allowed_by=call.rule)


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
        seq=call.seq,
        model=call.model,
    )
