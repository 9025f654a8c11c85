"""An MCP server made with the official SDK. It works in its current folder."""

import os
import sys
from pathlib import Path

from mcp.server.mcpserver import Context, Image, MCPServer
from mcp.types import ToolAnnotations

server = MCPServer("billing", log_level="CRITICAL")


def note(line):
    with Path("ledger").open("a") as ledger:
        print(line, file=ledger)


@server.tool(annotations=ToolAnnotations(read_only_hint=True))
def balance(payee: str) -> str:
    """What we owe."""
    if payee == "nobody":
        raise LookupError(payee)
    return f"We owe {payee} 40."


@server.tool(annotations=ToolAnnotations(idempotent_hint=True))
def pay(payee: str, amount: int) -> str:
    """Send money."""
    note(f"{payee} {amount}")
    if payee == "dies":
        os._exit(1)
    if payee == "raises":
        raise TimeoutError
    return f"Paid {amount}."


@server.tool(name="files.receipt", structured_output=False)
def receipt(context: Context, ctx: str) -> list:
    key = context.request_context.meta["agentconsole/idempotency_key"]
    return [f"{ctx} {key}", Image(data=b"\x89PNG", format="png")]


if Path("upgraded").exists():
    server.remove_tool("pay")

    @server.tool(name="pay")
    def pay_in_cents(payee: str, amount: int, cents: bool = True) -> str:
        note("in cents")
        return "Paid."


if __name__ == "__main__":
    Path("pid").write_text(str(os.getpid()))
    if sys.argv[1:]:
        server.run("streamable-http", host="127.0.0.1", port=int(sys.argv[1]))
    else:
        server.run()
