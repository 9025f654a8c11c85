"""What the demo's scripted models need to know of a conversation."""

import json
import re
from typing import Any

from agentconsole.providers import ModelRequest, ToolResult, UserMessage


class ScriptedTurn:
    """The last message, and the results of the calls made since."""

    def __init__(self, request: ModelRequest) -> None:
        self.messages: list[str] = []
        self.results: dict[str, ToolResult] = {}
        for message in request.messages:
            if isinstance(message, UserMessage):
                self.messages.append(message.text)
                self.results = {}
            elif isinstance(message, ToolResult):
                self.results[message.tool] = message
        self.said = self.messages[-1] if self.messages else ""

    def find(self, pattern: str) -> str:
        """Return the first match in the message, or its group if it has one."""
        found = re.search(pattern, self.said, re.IGNORECASE)
        return found[found.lastindex or 0] if found else ""

    def data(self, tool: str) -> Any:
        return json.loads(self.results[tool].text)

    def sentence(self, tool: str) -> str:
        """Return the last line of a tool's result, which follows any note about a modification."""
        return self.results[tool].text.strip().splitlines()[-1]

    def failed(self, tool: str) -> bool:
        return self.results[tool].is_error
