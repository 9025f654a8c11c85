"""Turns a call into a proposal. This runs the author's code: hold no lock and no loop."""

import logging
from collections.abc import Mapping
from decimal import Decimal
from typing import Any

from pydantic_core import to_jsonable_python

from agentconsole.sdk import jsontext, secrets
from agentconsole.sdk.errors import ToolError
from agentconsole.sdk.evidence import Evidence, Text
from agentconsole.sdk.jsontext import JsonObject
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
        facts = _as_fact(tool.run_check(ctx, args))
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


def as_text(result: Any) -> str:
    """A `str` as it is, and anything else as JSON."""
    if isinstance(result, str):
        return result
    return jsontext.dumps(_jsonable(result))


def _scrubbed(exhibit: files.Exhibit, tool: AnyTool, args: JsonObject) -> files.Exhibit:
    written = {name: getattr(exhibit, name) for name in ("title", "text", "rows", "url")}
    shown = {name: secrets.scrubbed_value(v, args, tool.secret) for name, v in written.items()}
    return exhibit.model_copy(update=shown)


def _as_fact(value: Any) -> Any:
    """Facts have no schema to say that a string is a decimal, so rules get it as a number."""
    if isinstance(value, Decimal) and value.is_finite():
        return int(value) if value == value.to_integral_value() else float(value)
    if isinstance(value, Mapping):
        return {str(key): _as_fact(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [_as_fact(each) for each in value]
    return _jsonable(value)


def _jsonable(value: Any) -> Any:
    # Walked here because pydantic refuses lone surrogates, which tool output does contain.
    if value is None or type(value) in (str, int, float, bool):
        return value
    if isinstance(value, dict):
        return {as_text(_jsonable(key)): _jsonable(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [_jsonable(each) for each in value]
    try:
        return to_jsonable_python(value, fallback=str, bytes_mode="base64")
    except ValueError:
        return str(value)


def _explain(error: Exception, tool: AnyTool, args: JsonObject) -> str:
    text = secrets.scrubbed(f"{type(error).__name__}: {error}", args, tool.secret)
    logger.warning("A hook of %s raised %s", tool.name, text)
    return text
