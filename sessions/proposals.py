"""Turns a call into a proposal. This runs the author's code: hold no lock and no loop."""

import logging
from typing import Any

from agentconsole.sdk import secrets
from agentconsole.sdk.errors import ToolError
from agentconsole.sdk.evidence import Evidence, Text
from agentconsole.sdk.jsontext import JsonObject
from agentconsole.sdk.plain import as_facts, as_text
from agentconsole.sdk.tools import AnyTool, defined_tool
from sessions import files, registry
from sessions.models import Session
from sessions.ports import Proposal

logger = logging.getLogger(__name__)


def find_tool(session: Session, name: str, ref: str = "") -> AnyTool:
    """Raises `LookupError`, in words for a model or a person."""
    if ref and (defined := defined_tool(ref)):
        return defined
    offered = registry.find(session.agent).current_tools(session.context())
    if name not in offered:
        others = ", ".join(offered) or "none"
        raise LookupError(f"There is no tool named {name[:100]!r}. The tools are: {others}.")
    return offered[name]


def propose(
    session: Session, tool: AnyTool, call_id: str, proposed: Any, *, ref: str = "", model: str = ""
) -> Proposal:
    """Settle the arguments and run the hooks. Raises `InvalidArguments` or `ToolError`."""
    args = tool.arguments.settle(proposed)
    ctx = session.context(call_id)
    try:
        facts = as_facts(tool.run_check(ctx, args))
    except ToolError as error:
        raise ToolError(secrets.scrubbed(str(error), args, tool.secret)) from None
    except Exception as error:  # a check that cannot say yes says no
        raise ToolError(f"The check failed: {_explain(error, tool, args)}") from None
    preview, evidence = "", list[Evidence]()
    try:
        preview = as_text(tool.run_preview(ctx, args)) if tool.preview else ""
        evidence += tool.gather_evidence(ctx, args)
    except Exception as error:  # the reviewer can decide without them, if told
        evidence.append(Text(_explain(error, tool, args), "The preview or the evidence failed"))
    return Proposal(
        call_id=call_id,
        tool=tool.name,
        effect=tool.effect,
        args=args,
        schema=tool.arguments.schema,
        summary=tool.headline(args),
        ref=ref,
        tool_version=tool.version,
        facts=facts,
        locked=tool.locked,
        secret=tool.secret,
        preview=secrets.scrubbed(preview, args, tool.secret),
        evidence=tuple(_scrubbed(each, tool, args) for each in files.exhibit(session.id, evidence)),
        model=model,
    )


def _scrubbed(exhibit: files.Exhibit, tool: AnyTool, args: JsonObject) -> files.Exhibit:
    written = {name: getattr(exhibit, name) for name in ("title", "text", "rows", "url")}
    shown = {name: secrets.scrubbed_value(v, args, tool.secret) for name, v in written.items()}
    return exhibit.model_copy(update=shown)


def _explain(error: Exception, tool: AnyTool, args: JsonObject) -> str:
    text = secrets.scrubbed(f"{type(error).__name__}: {error}", args, tool.secret)
    logger.warning("A hook of %s raised %s", tool.name, text)
    return text
