"""Turns a call into a proposal.

This runs user code, so do not call it under a lock or on an event loop.
"""

import logging
from typing import Any

from agentconsole.core import clock
from agentconsole.runtime import jsontext, masking
from agentconsole.runtime.jsontext import JsonObject
from agentconsole.runtime.plain_json import as_facts, as_text
from agentconsole.sdk.context import Context
from agentconsole.sdk.errors import FieldError, InvalidArguments, ToolError
from agentconsole.sdk.evidence import Evidence, Text
from agentconsole.sdk.schema_defaults import with_defaults
from agentconsole.sdk.tools import AnyTool, defined_tool
from sessions import files, registry
from sessions.models import Session
from sessions.ports import Proposal
from sessions.state import checkpoint
from sessions.state.calls import Call

logger = logging.getLogger(__name__)


class CheckCrashed(ToolError):
    """A tool's check raised something other than `ToolError`, and so gave no answer."""


def find_tool(session: Session, name: str, ref: str = "") -> AnyTool:
    """Find a tool by its `ref`, or else by its name among the agent's current tools.

    Raises `LookupError`, with a message that suits a model or a person.
    """
    if ref:
        if defined := defined_tool(ref):
            return defined
        raise LookupError(f"The tool {name[:100]!r} is not defined in this process.")
    offered = registry.find(session.agent).current_tools(session.context())
    if name not in offered:
        others = ", ".join(offered) or "none"
        raise LookupError(f"There is no tool named {name[:100]!r}. The tools are: {others}.")
    return offered[name]


def sent_arguments(call: Call) -> Any:
    """Return the arguments as the model or the code wrote them. Raises `InvalidArguments`."""
    try:
        return jsontext.loads_exactly(call.written.strip() or "{}")
    except ValueError as error:
        raise InvalidArguments([FieldError((), f"They are not valid JSON: {error}")]) from None


def sent_for(session: Session, call_id: str) -> Any:
    """Return the arguments that were sent for a waiting call, or None if the call has ended."""
    call = checkpoint.load(session).calls.get(call_id)
    return sent_arguments(call) if call else None


def propose(
    session: Session,
    tool: AnyTool,
    call_id: str,
    proposed: Any,
    *,
    sent: Any = None,
    ref: str = "",
    model: str = "",
    was_shown: bool = False,
) -> Proposal:
    """Validate the arguments, run the tool's hooks, and return the proposal.

    `was_shown` says that these arguments were settled before, for this version of the tool.
    Raises `InvalidArguments` or `ToolError`.
    """
    args = tool.arguments.settle(proposed, sent)
    # Release 0.1.0 showed an MCP call without its defaults. Adding them would void its approval.
    if was_shown and args != proposed and _differ_only_by_defaults(args, proposed, tool):
        args = proposed
    ctx, now = session.context(call_id), clock.now()
    try:
        facts = as_facts(tool.run_check(ctx, args, sent))
    except ToolError as error:
        raise ToolError(masking.mask_in_text(str(error), args, tool.secret)) from None
    except Exception as error:  # a check that crashes refuses the call
        raise CheckCrashed(f"The check failed: {_explain(error, tool, args)}") from None
    preview, evidence = "", list[Evidence]()
    try:
        preview = as_text(tool.run_preview(ctx, args, sent)) if tool.preview else ""
        evidence += tool.gather_evidence(ctx, args, sent)
    except Exception as error:  # the reviewer can still decide, and is told of the failure
        evidence.append(Text(_explain(error, tool, args), "The preview or the evidence failed"))
    warnings, labels = _advice(tool, ctx, args, sent)
    return Proposal(
        call_id=call_id,
        tool=tool.name,
        effect=tool.effect,
        args=args,
        schema=tool.arguments.schema,
        summary=tool.headline(args, sent, ctx),
        ref=ref,
        tool_version=tool.version,
        facts=facts,
        locked=tool.locked,
        secret=tool.secret,
        preview=masking.mask_in_text(preview, args, tool.secret),
        evidence=tuple(
            _masked_evidence(each, tool, args)
            for each in files.store_evidence(session.id, evidence)
        ),
        warnings=tuple(masking.mask_in_value(warnings, args, tool.secret)),
        labels=masking.mask_in_value(labels, args, tool.secret),
        looked_up_at=now if tool.looks_things_up else None,
        model=model,
    )


def _advice(
    tool: AnyTool, ctx: Context, args: JsonObject, sent: Any
) -> tuple[list[str], dict[str, str]]:
    """Return the tool's warnings and labels. A hook that fails must not pass for a silent one."""
    warnings, labels = list[str](), dict[str, str]()
    try:
        warnings += tool.gather_warnings(ctx, args, sent)
    except Exception as error:
        warnings.append(f"The tool's warnings could not be checked. {_explain(error, tool, args)}")
    try:
        labels |= tool.gather_labels(ctx, args, sent)
    except Exception as error:
        warnings.append(f"The tool could not label its ids. {_explain(error, tool, args)}")
    return warnings, labels


def _differ_only_by_defaults(one: JsonObject, other: JsonObject, tool: AnyTool) -> bool:
    schema = tool.arguments.schema
    return with_defaults(one, schema) == with_defaults(other, schema)


def _masked_evidence(
    item: files.StoredEvidence, tool: AnyTool, args: JsonObject
) -> files.StoredEvidence:
    written = {name: getattr(item, name) for name in ("title", "text", "rows", "url")}
    shown = {name: masking.mask_in_value(v, args, tool.secret) for name, v in written.items()}
    return item.model_copy(update=shown)


def _explain(error: Exception, tool: AnyTool, args: JsonObject) -> str:
    text = masking.mask_in_text(f"{type(error).__name__}: {error}", args, tool.secret)
    logger.warning("A hook of %s raised %s", tool.name, text)
    return text
