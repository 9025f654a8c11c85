"""Plays an MCP client, which sends one call again and again until it has a result."""

import json
import random
import time
from contextlib import suppress

import httpx

from tests.chaos.traffic import ESCALATES, PLAIN, SMALL, TWO_PEOPLE


def pay_through_gateway(traffic, number):
    key, stack = f"g{number}", traffic.stack
    amount = random.Random(f"{traffic.seed}/{key}").choice([SMALL, PLAIN, TWO_PEOPLE, ESCALATES])
    params = {"name": "pay", "arguments": {"key": key, "amount": amount}}
    body = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}
    # Several calls share a conversation, and so a session.
    headers = {"X-Conversation-Id": f"chat-{number // 3}"}
    traffic.told[key] = None
    while not traffic.is_over.is_set():
        result = _send(stack, body, headers)
        status = result.get("_meta", {}).get("agentconsole/call", {}).get("status")
        if status not in (None, "waiting", "unknown_outcome", "held", "running"):
            traffic.told[key] = status
            return
        time.sleep(0.3)


def _send(stack, body, headers):
    """Return the result, or nothing if the console gave none."""
    url = f"{stack.url}/mcp/till"
    headers = headers | {"Accept": "application/json, text/event-stream"}
    with suppress(httpx.TransportError):
        answer = stack.api("shop").post(url, json=body, headers=headers)
        assert answer.status_code in (200, 503), answer.text
        for line in answer.text.splitlines():
            if line.startswith("data: "):
                return json.loads(line.removeprefix("data: "))["result"]
    return {}
