"""Models that an agent can use."""

from agentconsole.providers.anthropic.model import AnthropicModel
from agentconsole.providers.names import resolve
from agentconsole.providers.openai.model import OpenAIModel
from agentconsole.providers.scripted import ScriptedModel, call
from agentconsole.providers.transport.retries import Retries
from agentconsole.providers.usage import Price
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
    "AnthropicModel",
    "AssistantMessage",
    "ContextOverflow",
    "Model",
    "ModelError",
    "ModelRequest",
    "OpenAIModel",
    "Price",
    "Reply",
    "Retries",
    "ScriptedModel",
    "ToolCall",
    "ToolResult",
    "Usage",
    "UserMessage",
    "call",
    "resolve",
]
