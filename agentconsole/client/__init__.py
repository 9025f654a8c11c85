"""Talk to a console over HTTP. Importing this does not import Django."""

from agentconsole.client.clients import AsyncClient, Client
from agentconsole.client.errors import ApiError, ConsoleError, Unreachable
from agentconsole.client.messages import Message
from agentconsole.client.proposals import Call, Review, conversation
from agentconsole.client.values import Claim, Event, Held, Outcome, Request, Session, StreamToken

__all__ = [
    "ApiError",
    "AsyncClient",
    "Call",
    "Claim",
    "Client",
    "ConsoleError",
    "Event",
    "Held",
    "Message",
    "Outcome",
    "Request",
    "Review",
    "Session",
    "StreamToken",
    "Unreachable",
    "conversation",
]
