"""An MCP server's tools, behind the same gate as any other."""

import logging
import shlex
import time
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from mcp import MCPError, StdioServerParameters, types

from agentconsole.mcp.connection import Connection, OverHttp, Unreachable, over_stdio
from agentconsole.mcp.names import callable_name, distinct_names
from agentconsole.mcp.results import rich_text_of, text_of
from agentconsole.runtime import jsontext, loops
from agentconsole.runtime.jsontext import JsonObject
from agentconsole.sdk.context import Context
from agentconsole.sdk.errors import InvalidArguments, SetupError, ToolError
from agentconsole.sdk.operations import Effect
from agentconsole.sdk.schemas import DefaultedArguments
from agentconsole.sdk.tools import AnyTool, Tool, ToolOptions

logger = logging.getLogger(__name__)

_REFUSALS = (types.METHOD_NOT_FOUND, types.INVALID_PARAMS)


class McpCallFailed(Exception):
    """The call reached the server, so it may have had its effect."""


class McpTools:
    """Put it among an agent's tools. Each tool is a write unless `options` says otherwise.

    `options` has what `@tool` takes, by the server's name for the tool.
    """

    def __init__(
        self,
        *,
        command: str | Sequence[str | Path] = (),
        env: Mapping[str, str] | None = None,
        cwd: str | Path | None = None,
        url: str = "",
        headers: Mapping[str, str] | None = None,
        options: Mapping[str, ToolOptions] | None = None,
        only: Collection[str] | None = None,
        prefix: str = "",
        trust_hints: bool = False,
        trust_errors: bool = False,
        connect_timeout: float = 30.0,
        refresh_seconds: float = 30.0,
    ) -> None:
        words = shlex.split(command) if isinstance(command, str) else [*map(str, command)]
        if bool(words) == bool(url) or (url and not url.startswith(("http://", "https://"))):
            raise SetupError("McpTools needs either command=, or url= with http:// or https://.")
        if words:
            program = StdioServerParameters(
                command=words[0], args=words[1:], env=dict(env or {}), cwd=cwd
            )
            self._connection = Connection(partial(over_stdio, program), connect_timeout)
        else:
            self._connection = Connection(OverHttp(url, headers or {}), connect_timeout)
        # Arguments and paths may hold keys, so messages name only this much.
        self.label = Path(words[0]).name if words else urlsplit(url).netloc.rpartition("@")[2]
        self._identity = jsontext.digest([words, url])
        self._options = options or {}
        self._only = [only] if isinstance(only, str) else only
        self._prefix = prefix
        self._trusts_hints = trust_hints
        self._trusts_errors = trust_errors
        self._refresh_seconds = refresh_seconds
        self._listed: list[types.Tool] | None = None
        self._tools: list[AnyTool] = []
        self._fresh_until = 0.0

    async def __call__(self, ctx: Context) -> Sequence[AnyTool]:
        """Return the server's tools. While it is down, the last list is used and no call runs."""
        if self._listed is None or time.monotonic() >= self._fresh_until:
            try:
                self._adopt((await self._connection.survey())[1])
            except Unreachable as error:
                if self._listed is None:
                    raise SetupError(self._unreachable(error)) from None
                logger.warning("%s", self._unreachable(error))
            self._fresh_until = time.monotonic() + self._refresh_seconds
        return self._tools

    def close(self) -> None:
        """Hang up, which ends a server that `command` started. The next use connects again."""
        loops.resolved(self._connection.close())

    def _adopt(self, listed: list[types.Tool]) -> None:
        if listed == self._listed:
            return
        names = [each.name for each in listed]
        unknown = [name for name in (*self._options, *(self._only or ())) if name not in names]
        if unknown and self._listed is None:
            raise SetupError(
                f"The MCP server {self.label} has no tool {unknown[0]!r}. "
                f"It has: {', '.join(names) or 'none'}."
            )
        offered = {t.name: t for t in listed if self._only is None or t.name in self._only}
        self._listed, self._tools = listed, list(self._wrap_all(offered))

    def _wrap_all(self, offered: Mapping[str, types.Tool]) -> Iterator[AnyTool]:
        wanted = {n: self._options.get(n, {}).get("name", self._prefix + n) for n in offered}
        claims = Counter(map(callable_name, wanted.values()))
        for original, name in distinct_names(wanted).items():
            try:
                tool = self._wrap(offered[original], name)
            except InvalidArguments as error:
                logger.warning("The tool %r of %s is left out: %s", original, self.label, error)
                continue
            if claims[name] > 1:  # the name may have been another tool's when a call was approved
                tool.version = jsontext.digest([tool.version, original])
            yield tool

    def _wrap(self, listed: types.Tool, name: str) -> AnyTool:
        options: ToolOptions = {
            "name": name,
            "description": listed.description or listed.title or listed.name,
            "effect": _hinted_effect(listed) if self._trusts_hints else "write",
        }
        options.update(self._options.get(listed.name, {}))

        async def call(ctx: Context, /, **arguments: Any) -> str:
            return await self._call(ctx, listed, options["effect"], arguments)

        call.__qualname__ = f"server_{self._identity}"
        return Tool(call, arguments=DefaultedArguments(listed.input_schema), **options)

    async def _call(
        self, ctx: Context, listed: types.Tool, effect: Effect, arguments: JsonObject
    ) -> str:
        """Call a tool on the server.

        The tools are listed first. That tells a server that was already dead from one that died
        during the call, and keeps an approval from reaching a tool that has changed since.
        """
        try:
            client, current = await self._connection.survey()
        except Unreachable as error:
            raise ToolError(f"{self._unreachable(error)} Nothing was run.") from None
        self._adopt(current)
        if not any((t.name, t.input_schema) == (listed.name, listed.input_schema) for t in current):
            raise ToolError(f"The server has changed or removed {listed.name}. Nothing was run.")
        meta: Any = {"agentconsole/idempotency_key": ctx.idempotency_key}
        # Servers report a crash halfway through a write just as they report a refusal. The Python
        # SDK answers INVALID_PARAMS for any `ValidationError`, also one raised after the write.
        is_harmless = effect != "write" or self._trusts_errors
        try:
            result = await client.call_tool(listed.name, arguments, meta=meta)
        except Exception as error:
            cause = self._connection.cause_of(error)
            if is_harmless and isinstance(error, MCPError) and error.code in _REFUSALS:
                raise ToolError(cause) from None
            raise McpCallFailed(f"{self.label} gave no result: {cause}") from None
        if result.is_error:
            raise (ToolError if is_harmless else McpCallFailed)(text_of(result))
        return rich_text_of(result)

    def _unreachable(self, error: Unreachable) -> str:
        return f"The MCP server {self.label} cannot be reached ({error})."


def _hinted_effect(listed: types.Tool) -> Effect:
    hints = listed.annotations or types.ToolAnnotations()
    return "read" if hints.read_only_hint else "idempotent" if hints.idempotent_hint else "write"
