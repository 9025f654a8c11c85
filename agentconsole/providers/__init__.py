"""Models that an agent can use."""

from agentconsole.providers.names import resolve
from agentconsole.providers.scripted import ScriptedModel, call
from agentconsole.sdk.model import (
    AssistantMessage,
    ContextOverflow,
    Model,
    ModelError,
    ModelRequest,
    Reply,
    ToolCall,
    ToolResult,
    Usage,
    UserMessage,
)

__all__ = [
    "AssistantMessage",
    "ContextOverflow",
    "Model",
    "ModelError",
    "ModelRequest",
    "Reply",
    "ScriptedModel",
    "ToolCall",
    "ToolResult",
    "Usage",
    "UserMessage",
    "call",
    "resolve",
]
